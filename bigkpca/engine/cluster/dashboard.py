"""A cluster inside this process, for the sake of Dask's dashboard."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from dask.distributed import Client, LocalCluster, Security

from bigkpca.engine.cluster.scheduler import Cluster, quiet_dask
from bigkpca.engine.cluster.workers import Threads
from bigkpca.errors import UserError

_LOOPBACK = "127.0.0.1"


@contextmanager
def with_dashboard(threads: Threads) -> Iterator[Cluster]:
    """Everything listens on loopback. The scheduler's key is made for the occasion, so other users cannot send code."""
    if not (find_spec("bokeh") and find_spec("cryptography")):
        raise UserError('--dashboard needs more packages. Install them with `pip install "bigkpca[dashboard]"`.')
    with (
        quiet_dask(),
        LocalCluster(
            n_workers=1,
            threads_per_worker=threads.slots,
            processes=False,
            # Dask would count the driver's memory as the worker's, and pause it for good.
            memory_limit=None,
            protocol="tls://",
            security=Security.temporary(),
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            silence_logs=False,
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield Cluster(client, threads.memory)
