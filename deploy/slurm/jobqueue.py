"""One run on workers that are Slurm jobs, under TLS. This process holds the scheduler, and starts the driver."""

import argparse
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

import dask
from dask_jobqueue import SLURMCluster
from dask_jobqueue.slurm import SLURMJob
from distributed import Security, Status

# Slurm's reasons for holding a job that no wait will start.
HOPELESS = re.compile(r"Partition(Config|\w+Limit)|PerJob|Invalid|BadConstraints")


class Job(SLURMJob):
    """Tells what `sbatch` said when it refused, in place of a traceback."""

    refusal: ClassVar[str | None] = None
    any_accepted: ClassVar[bool] = False

    async def start(self) -> None:
        try:
            await super().start()
            Job.any_accepted = True
        except (OSError, RuntimeError) as error:
            said = str(error).rpartition("stderr:")[2].strip()
            if said != Job.refusal:
                print(f"A worker's job was refused. {said}", file=sys.stderr, flush=True)
            # Dask cannot close a cluster that holds a job in any other state.
            Job.refusal, self.status = said, Status.running


def queue(name: str) -> list[str]:
    """The state of each job of this name, and the reason for it."""
    with suppress(OSError):
        command = ["squeue", "--noheader", "--name", name, "--format", "%T %r"]
        return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return []


def watch(driver: subprocess.Popen, cluster: SLURMCluster, name: str, patience: float) -> str | None:
    """Wait for the driver's end, or return why no worker will come. Time in Slurm's queue does not count."""
    hopeful = time.monotonic()
    while True:
        with suppress(subprocess.TimeoutExpired):
            driver.wait(min(patience, 5))
            return None
        if cluster.scheduler.workers:
            hopeful = time.monotonic()
            continue
        jobs = queue(name)
        if Job.refusal is not None and not Job.any_accepted:
            return "Slurm accepted no worker's job. Check --account, --partition and the sizes, and run this again."
        if any(job.startswith(("PENDING", "CONFIGURING")) and not HOPELESS.search(job) for job in jobs):
            hopeful = time.monotonic()
        elif time.monotonic() - hopeful > patience:
            return (
                f"No worker has connected to {cluster.scheduler_address} for {patience:g} s. "
                f"Slurm shows: {', '.join(sorted(set(jobs))) or 'no job left'}. "
                "Read the workers' slurm-*.out, and check --host, --interface and --keys-in, or raise --connect-wait."
            )


def main() -> int | str:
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
    parser.add_argument("--account")
    parser.add_argument("--connect-wait", type=float, default=90, help="seconds for a started job to bring a worker")
    parser.add_argument("--host", default=socket.gethostname(), help="this machine, as the nodes know it")
    parser.add_argument("--interface", help="where workers listen, such as ib0")
    parser.add_argument("--keys-in", type=Path, default=Path.home(), help="a folder that the nodes share")
    options, others = parser.parse_known_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A preempted worker must not count against its tasks too soon.
    dask.config.set({"distributed.scheduler.allowed-failures": 10})
    name = f"bigkpca-{uuid4().hex[:8]}"

    with tempfile.TemporaryDirectory(prefix=".bigkpca-keys-", dir=options.keys_in.resolve()) as private:
        made, cert, key = Security.temporary(), Path(private, "cert.pem"), Path(private, "key.pem")
        cert.write_text(made.tls_client_cert)
        key.write_text(made.tls_client_key)
        files = {"cert": str(cert), "key": str(key)}
        roles = {f"tls_{role}_{kind}": files[kind] for role in ("client", "scheduler", "worker") for kind in files}
        interface = ["--interface", options.interface] if options.interface else []
        with SLURMCluster(
            job_cls=Job,
            job_name=name,
            account=options.account,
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
            command = [sys.executable, "-m", "bigkpca", "run", options.job, "--out", options.run, "--wait", "inf"]
            with subprocess.Popen([*command, "--scheduler", cluster.scheduler_address, *tls, *others]) as driver:
                trouble = None
                with suppress(KeyboardInterrupt):
                    trouble = watch(driver, cluster, name, options.connect_wait)
                driver.terminate()
    return trouble or driver.returncode


if __name__ == "__main__":
    sys.exit(main())
