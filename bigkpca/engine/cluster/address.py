"""How to reach a scheduler. A cluster runs any code that it is sent, so only loopback may go without TLS."""

from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from bigkpca.errors import UserError


@dataclass(frozen=True)
class Access:
    ca_file: Path | None = None
    cert: Path | None = None
    key: Path | None = None
    insecure: bool = False

    def address(self, given: str) -> str:
        """The address in full, if it is well formed and safe. Nothing is looked up or contacted."""
        files = {"--tls-ca-file": self.ca_file, "--tls-cert": self.cert, "--tls-key": self.key}
        encrypted = any(files.values())
        address = given if "://" in given else f"{'tls' if encrypted else 'tcp'}://{given}"
        try:
            parts = urlsplit(address)
            host = parts.hostname if parts.port and parts.scheme in ("tcp", "tls") else None
        except ValueError:
            host = None
        if not host:
            raise UserError(f'--scheduler takes an address such as tls://HOST:8786, not "{given}".')
        if parts.scheme == "tls":
            for option, file in files.items():
                if file is None or not file.is_file():
                    raise UserError(f"{option}: there is no file {file}." if file else f"{address} needs {option}.")
        elif encrypted:
            raise UserError(f"{address} is not encrypted, so the --tls options cannot apply. Write tls:// for tcp://.")
        elif not self.insecure and not _is_loopback(host):
            raise UserError(
                f"{address} is plain TCP beyond this machine, so anyone who can reach it can run code on the cluster. "
                "Use tls:// with --tls-ca-file, --tls-cert and --tls-key, or add --insecure if you trust the network."
            )
        return address


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
