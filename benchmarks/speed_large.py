"""POD of a 4 GB file under a memory limit (Linux), and of Dask arrays."""

import multiprocessing
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from speed_pod import DECAYS, RANK, make_matrix
from timing import TimingTable

from podpce import POD, PODPCE

RUN_COUNT, POINT_COUNT, MAX_BYTES = 500, 1_000_000, 1_500_000_000


def write_fields(path: Path, noise: float) -> np.ndarray:
    """Write fields of rank 12, plus noise, and return their inputs."""
    rng = np.random.default_rng(0)
    X, modes = rng.random((RUN_COUNT, 3)), rng.normal(size=(12, POINT_COUNT))
    Z = np.sin(X @ rng.normal(size=(3, 12))) * 0.5 ** np.arange(12)
    Y = np.lib.format.open_memmap(path, "w+", float, (RUN_COUNT, POINT_COUNT))
    for run, z in enumerate(Z):
        Y[run] = z @ modes + noise * (rng.random(POINT_COUNT) - 0.5)
    Y.flush()
    return X


def fit_with_memory_limit(
    model: POD | PODPCE, X: np.ndarray, path: Path, case: str
) -> None:
    """Fit with RLIMIT_DATA set to `MAX_BYTES`, and print a row."""
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    Y, start, call = np.load(path, mmap_mode="r"), time.perf_counter(), repr(model)
    try:
        pod = model.fit(Y) if isinstance(model, POD) else model.fit(X, Y).pod_
        result = f"{pod.n_modes_} modes"
    except ValueError as error:
        result = f"refused: {error}"
    print(f"| {case} | `{call}` | {time.perf_counter() - start:.1f} | {result} |")


def time_out_of_core() -> None:
    """Fit each file in a fresh process."""
    print("\n| 4 GB file, 1.5 GB of memory | call | seconds | result |")
    print("| --- | --- | --- | --- |", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "Y.npy")
        for case, noise in [("rank 12", 0.0), ("full rank", 0.1)]:
            X = write_fields(path, noise)
            models = [
                POD(),
                POD(RANK, center=True),
                PODPCE(n_modes=RANK if noise else None),
            ]
            for model in models:
                process = multiprocessing.get_context("spawn").Process(
                    target=fit_with_memory_limit, args=(model, X, path, case)
                )
                process.start()
                process.join()


def compute_dask_svd(Y: da.Array, steps: int | None) -> np.ndarray:
    """Compute the leading values and modes by Dask's exact or compressed SVD."""
    if steps is None:
        _, sigma, modes = da.linalg.svd(Y)
    else:
        _, sigma, modes = da.linalg.svd_compressed(
            Y, RANK, "QR", n_power_iter=steps, seed=0
        )
    return dask.compute(sigma[:RANK], modes[:RANK])[0]


def time_cluster() -> None:
    """Time against Dask's SVDs, given the fewest power steps that reach 1e-8."""
    table = TimingTable("Dask, two worker processes")
    cluster = LocalCluster(
        2, threads_per_worker=1, dashboard_address=None, silence_logs=40
    )
    with cluster, Client(cluster) as client:
        for shape, chunks in [
            ((400, 100_000), (-1, 12_500)),
            ((50_000, 1000), (6250, -1)),
        ]:
            for decay in DECAYS:
                local, sigma = make_matrix(shape, decay)
                unchunked = da.from_delayed(client.scatter(local), shape, float)
                Y = unchunked.rechunk(chunks).persist()
                del unchunked
                peers = {"svd": partial(compute_dask_svd, Y, None)}
                for steps in (1, 2, 3, 5, 8, 12):
                    if np.allclose(compute_dask_svd(Y, steps), sigma[:RANK], 1e-8, 0):
                        peers[f"compressed, {steps} steps"] = partial(
                            compute_dask_svd, Y, steps
                        )
                        break
                error = np.abs(
                    POD(RANK).fit(Y).singular_values_ / sigma[:RANK] - 1
                ).max()
                case = "{:,} x {:,}, ".format(*shape) + decay
                table.add_row(
                    case, partial(POD(RANK).fit, Y), peers, f"error {error:.0e}"
                )
    table.print_summary()


if __name__ == "__main__":
    time_out_of_core()
    time_cluster()
