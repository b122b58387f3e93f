"""POD of arrays in memory, beside pyMOR, modred and scikit-learn."""

from functools import partial

import modred
import numpy as np
from pymor.algorithms.pod import pod
from pymor.core.logger import set_log_levels
from pymor.vectorarrays.numpy import NumpyVectorSpace
from sklearn.decomposition import PCA
from timing import Job, TimingTable, measure_peak_bytes

from podpce import POD

RANK = 20
SHAPES = [(400, 100_000), (2000, 20_000), (4000, 4000), (20_000, 2000), (100_000, 400)]
SMALL = [(30, 200), (100, 5000), (500, 500), (3000, 100)]
DECAYS = {"fast": lambda k: 0.7**k, "slow": lambda k: 1 / k}

set_log_levels({"pymor": "ERROR"})


def make_matrix(shape: tuple[int, int], decay: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a matrix of rank up to 400, and its singular values."""
    rng, rank = np.random.default_rng(0), min(*shape, 400)
    U, V = (np.linalg.qr(rng.normal(size=(size, rank))).Q for size in shape)
    sigma = DECAYS[decay](np.arange(1.0, rank + 1))
    return U * sigma @ V.T, sigma


def make_peer_jobs(Y: np.ndarray) -> dict[str, Job]:
    """Return each peer's job, oriented so that its Gram matrix is the smaller one."""
    tall = Y.T if len(Y) <= Y.shape[1] else Y
    vectors = NumpyVectorSpace.from_numpy(tall)
    return {
        "pyMOR": lambda: pod(vectors, modes=RANK),
        "modred": lambda: modred.compute_POD_arrays_snaps_method(tall, range(RANK)),
        "scikit-learn": lambda: PCA(RANK).fit(Y),
    }


def compare_shapes(title: str, shapes: list[tuple[int, int]], budget: float) -> None:
    """Time each shape and decay, and check podpce's accuracy and memory."""
    table = TimingTable(title, budget)
    for shape in shapes:
        for decay in DECAYS:
            Y, sigma = make_matrix(shape, decay)
            singular_values = POD(RANK).fit(Y).singular_values_
            note = f"error {np.abs(singular_values / sigma[:RANK] - 1).max():.0e}"
            if shapes is SHAPES:
                weighted = POD(RANK, center=True, weights=np.linspace(1, 2, shape[1]))
                peak = max(
                    measure_peak_bytes(partial(m.fit, Y)) for m in (POD(RANK), weighted)
                )
                note += f", memory {peak / Y.nbytes:.0%}"
            case = "{:,} x {:,}, ".format(*shape) + decay
            table.add_row(case, partial(POD(RANK).fit, Y), make_peer_jobs(Y), note)
    table.print_summary()


if __name__ == "__main__":
    compare_shapes("POD, large", SHAPES, 0.7)
    compare_shapes("POD, small", SMALL, 0.1)
