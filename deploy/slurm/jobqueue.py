"""One run on workers that are Slurm jobs, under TLS. This process holds the scheduler, and starts the driver."""

import argparse
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import dask
from dask_jobqueue import SLURMCluster
from distributed import Security


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to `bigkpca run`.", allow_abbrev=False
    )
    parser.add_argument("job")
    parser.add_argument("run")
    parser.add_argument("--jobs", type=int, default=4, help="Slurm jobs, with one worker each")
    parser.add_argument("--cores", type=int, default=8, help="of each worker")
    parser.add_argument("--worker-memory", default="16GiB")
    parser.add_argument("--walltime", default="04:00:00")
    parser.add_argument("--partition")
    parser.add_argument("--host", default=socket.gethostname(), help="this machine, as the nodes know it")
    parser.add_argument("--interface", help="where workers listen, such as ib0")
    parser.add_argument("--keys-in", type=Path, default=Path.home(), help="a folder that the nodes share")
    options, others = parser.parse_known_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A preempted worker must not count against its tasks too soon.
    dask.config.set({"distributed.scheduler.allowed-failures": 10})

    with tempfile.TemporaryDirectory(prefix=".bigkpca-keys-", dir=options.keys_in.resolve()) as private:
        made, cert, key = Security.temporary(), Path(private, "cert.pem"), Path(private, "key.pem")
        cert.write_text(made.tls_client_cert)
        key.write_text(made.tls_client_key)
        files = {"cert": str(cert), "key": str(key)}
        roles = {f"tls_{role}_{kind}": files[kind] for role in ("client", "scheduler", "worker") for kind in files}
        interface = ["--interface", options.interface] if options.interface else []
        with SLURMCluster(
            cores=options.cores,
            processes=1,
            memory=options.worker_memory,
            walltime=options.walltime,
            queue=options.partition,
            security=Security(tls_ca_file=str(cert), require_encryption=True, **roles),
            scheduler_options={"host": options.host, "dashboard_address": "127.0.0.1:0"},
            worker_extra_args=["--dashboard-address", "127.0.0.1:0", *interface],
        ) as cluster:
            # Equal bounds keep the number fixed, and replace workers that reach their time limit.
            cluster.adapt(minimum_jobs=options.jobs, maximum_jobs=options.jobs)
            tls = ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key]
            command = [sys.executable, "-m", "bigkpca", "run", options.job, "--out", options.run, "--wait", "604800"]
            with subprocess.Popen([*command, "--scheduler", cluster.scheduler_address, *tls, *others]) as driver:
                try:
                    return driver.wait()
                except KeyboardInterrupt:
                    driver.terminate()
                    return driver.wait()


if __name__ == "__main__":
    sys.exit(main())
