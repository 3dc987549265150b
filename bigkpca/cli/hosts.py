"""The options that say where a command's work runs."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from bigkpca.cli.options import option_group
from bigkpca.engine.cluster.address import Access
from bigkpca.engine.cluster.limits import usable_cores, usable_memory
from bigkpca.engine.cluster.workers import Threads, Workers
from bigkpca.errors import UserError

Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]


@dataclass(frozen=True)
class Hosts:
    """The options that choose between local threads and a Dask cluster."""

    memory: Annotated[str | None, Option(metavar="SIZE", help="The most memory to use, such as 1.5GB.")] = None
    workers: Annotated[int | None, Option(min=1, metavar="N", help="Threads to use. The default is one a core.")] = None
    dashboard: Annotated[bool, Option("--dashboard", help="Serve Dask's dashboard on loopback.")] = False
    scheduler: Scheduler = None
    tls_ca_file: Annotated[Path | None, Option(metavar="FILE", help="The cluster's certificate authority.")] = None
    tls_cert: Annotated[Path | None, Option(metavar="FILE", help="This driver's certificate.")] = None
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="This driver's private key.")] = None
    insecure: Annotated[bool, Option("--insecure", help="Allow plain TCP to a scheduler on another machine.")] = False
    wait: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="How long a cluster may be without workers: 60, or no end if detached."),
    ] = None

    def arguments(self) -> list[str]:
        """Spell these options for a detached driver's command line."""
        given = asdict(self) | ({"wait": math.inf} if self.scheduler and self.wait is None else {})
        flags = {f"--{name.replace('_', '-')}": value for name, value in given.items()}
        return [f if v is True else f"{f}={v}" for f, v in flags.items() if v is not None and v is not False]

    @contextmanager
    def open(self) -> Iterator[Workers]:
        """Start the local workers, or connect to the cluster, for the length of the block."""
        from bigkpca.job.file import parse_size

        limit = None if self.memory is None else parse_size(self.memory)
        if self.scheduler is not None:
            if self.dashboard or self.workers:
                raise UserError("--dashboard and --workers are for local runs. A cluster has its own of both.")
            from bigkpca.engine.cluster.scheduler import PATIENCE, connect

            access = Access(self.tls_ca_file, self.tls_cert, self.tls_key, self.insecure)
            patience = PATIENCE if self.wait is None else self.wait
            with connect(self.scheduler, limit, access, patience) as cluster:
                yield cluster
            return
        if self.tls_ca_file or self.tls_cert or self.tls_key or self.insecure or self.wait is not None:
            raise UserError("--tls-*, --insecure and --wait are for a cluster. Give its address with --scheduler.")
        threads = Threads(self.workers or usable_cores(), usable_memory() if limit is None else limit)
        if self.dashboard:
            from bigkpca.engine.cluster.dashboard import with_dashboard

            with with_dashboard(threads) as cluster:
                print(f"Dashboard: {cluster.client.dashboard_link}", file=sys.stderr, flush=True)
                yield cluster
        else:
            yield threads


with_hosts = option_group(Hosts, "hosts")
