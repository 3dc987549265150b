"""Kernel PCA beside scikit-learn, and one pass over stored tiles beside its products alone."""

import time

import numpy as np
from accuracy import PEERS
from harness import Measured, bigkpca, measure, scratch, write_job
from lexicons import bundled, nouns

from bigkpca import open_run
from bigkpca.engine.gram.routes import open_gram
from bigkpca.engine.stages.execute import blas_threads
from bigkpca.engine.stages.stage import on_request_part


def against_sparse_pca() -> tuple[Measured, Measured]:
    return _race(nouns(300_000).select("singular"), [("sparse_pca",)])


def against_kernel_pca() -> tuple[Measured, Measured]:
    """The quicker of its two partial solvers, though the randomized one is less exact than ours."""
    words = bundled("de_nouns").select("singular").sample(20_000, seed=0)
    return _race(words, [("kernel_pca", "arpack"), ("kernel_pca", "randomized")])


def stored_pass(size: int = 24_576, columns: int = 64) -> tuple[float, float]:
    """On all cores. The other side multiplies one float32 tile, already in memory, as often and in both directions."""
    with scratch() as folder:
        model = {"components": 1, "route": "stored"}
        bigkpca(
            "run",
            write_job(folder / "job.toml", "embed", nouns(size), {"input": "singular"}, model=model),
            "--out",
            folder / "run",
        )
        run = open_run(folder / "run")
        gram, part = run.task.gram, on_request_part(run.store)
        block, tile = np.ones((size, columns), np.float32), np.ones((gram.tile, gram.tile), np.float32)

        def alone() -> None:
            sides = [tile] * gram.tiles + [tile.T] * (gram.tiles - gram.panels)
            with blas_threads(1):
                list(part.threads.map(lambda side: (side @ block[: gram.tile])[0, 0], sides))

        return _best_time(lambda: open_gram(gram, part).matmat(block)), _best_time(alone)


def _best_time(work) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def _race(words, peers: list[tuple[str, ...]]) -> tuple[Measured, Measured]:
    """Whole processes, from the file to 200 stored components. The first peer must give our eigenvalues."""
    with scratch() as folder:
        job = write_job(folder / "job.toml", "embed", words, {"input": "singular"}, model={"components": 200})
        ours = [bigkpca("run", job, "--out", folder / attempt) for attempt in ("compiling", "measured")][-1]
        theirs = [measure(*PEERS, name, job.with_suffix(".tsv"), folder / "peer", *rest) for name, *rest in peers]
        values = open_run(folder / "measured").export("eigenvalues")["eigenvalue"]
        np.testing.assert_allclose(values, np.array(theirs[0].output.split(), float), rtol=1e-4)
        return ours, min(theirs, key=lambda peer: peer.seconds)
