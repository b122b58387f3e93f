"""POD against LAPACK and closed forms, with every solver and from every source."""

import subprocess
import sys

import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from podpce import POD, PODPCE, grid_weights, mesh_weights

# These select LAPACK, then the Gram matrix and sketching in both orientations.
SHAPES = [(16, 30), (60, 900), (900, 60), (700, 800), (800, 700)]
SPECTRA = {
    "fast": lambda k: 0.3**k,
    "slow": lambda k: 1 / k,
    "nearly flat": lambda k: 1 - 1e-4 * k,
    "offset over flat": lambda k: np.where(k == 1, 1e7, 1 - 1e-3 * k),
    "rank just above the block size": lambda k: np.where(k <= 25, 1 / k, 0),
}


def build_matrix(shape, sigma, seed=0, kind=float):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(size=(size, len(sigma), 2)) for size in shape]
    mix = [1, 1j] if kind is complex else [1, 0]
    U, V = (np.linalg.qr(part @ mix).Q for part in parts)
    return U * sigma @ V.conj().T


def compute_reference_pod(Y, r, W=None, counts=None, center=False):
    counts = np.ones(len(Y)) if counts is None else counts
    mean = np.average(Y, 0, counts) if center else 0
    A = (Y - mean) * np.sqrt(counts)[:, None]
    L = np.eye(Y.shape[1]) if W is None else np.linalg.cholesky(W)
    _, sigma, Vh = np.linalg.svd(A @ L, full_matrices=False)
    return sigma[:r], Vh[:r] @ np.linalg.inv(L)


def assert_same_fit(pod, other, atol=1e-9):
    assert_allclose(pod.singular_values_, other.singular_values_, rtol=1e-8)
    assert_allclose(pod.modes_, other.modes_, atol=atol)
    assert_allclose(pod.mean_, other.mean_, atol=1e-12)


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("shape", SHAPES)
def test_values_and_orthonormality(shape, spectrum):
    sigma = SPECTRA[spectrum](np.arange(1.0, min(shape) + 1))
    pod = POD(15).fit(build_matrix(shape, sigma))
    assert_allclose(pod.singular_values_, sigma[:15], rtol=1e-8, atol=1e-15 * sigma[0])
    assert_allclose(pod.modes_ @ pod.modes_.T, np.eye(15), atol=1e-10)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("shape", SHAPES)
def test_thirteen_decades_in_any_unit(shape, unit):
    sigma = unit * 10.0 ** -np.arange(13)
    pod = POD().fit(build_matrix(shape, sigma))
    assert_allclose(pod.singular_values_, sigma, rtol=1e-8, atol=3e-16 * unit)
    assert_allclose(pod.modes_ @ pod.modes_.T, np.eye(13), atol=1e-10)


@pytest.mark.parametrize("rank", [30, 31, 32, 33, 140])
def test_rank_detection_near_the_block_size(rank):
    assert (
        POD().fit(build_matrix((700, 800), 1 / np.arange(1, rank + 1))).n_modes_ == rank
    )


def test_round_off_in_the_block_keeps_accuracy():
    sigma = 1 / np.arange(1, 42)
    assert_allclose(
        POD(37).fit(build_matrix((1200, 1200), sigma)).singular_values_,
        sigma[:37],
        1e-9,
    )


def test_large_offset():
    Y = 1e8 + np.random.default_rng(0).normal(size=(1000, 3)) * [1, 0.1, 0.01]
    exact = np.linalg.eigvalsh(np.cov((Y - 1e8).T, bias=True))[::-1]
    assert_allclose(POD(center=True).fit(Y).eigenvalues_, exact, rtol=1e-8)


@pytest.mark.parametrize("shape", [(200, 50), *SHAPES])
def test_complex_rank_three(shape):
    Y = build_matrix(shape, [3, 2, 1], kind=complex)
    pod = POD().fit(Y)
    assert_allclose(pod.singular_values_, [3, 2, 1])
    assert_allclose(pod.inverse_transform(pod.transform(Y)), Y, atol=1e-13)
    assert_same_fit(pod, POD().fit(1j * Y[::-1]))


@pytest.mark.parametrize("runs", [10, 120, 900])
def test_signs_ignore_row_order_and_solver(runs):
    t = np.linspace(0, 1, 801)
    shapes = np.sin(2 * np.pi * np.outer([1, 2, 3], t)) / 20
    U = np.linalg.qr(np.random.default_rng(runs).normal(size=(runs, 3))).Q
    assert_same_fit(
        POD(3).fit(-U[::-1] * [3, 2, 1] @ shapes),
        POD(3).fit(np.diag([3, 2, 1]) @ shapes),
    )


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("kind", ["diagonal", "sparse", "dense"])
@pytest.mark.parametrize("shape", SHAPES)
def test_inner_products(shape, kind, center):
    rng = np.random.default_rng(1)
    Y = 0.1 + build_matrix(shape, 0.6 ** np.arange(min(shape)))
    w, counts = rng.uniform(1, 3, shape[1]), rng.integers(0, 4, shape[0]) + 0.0
    W = np.diag(w)
    if kind != "diagonal":
        W += 0.4 * (np.eye(len(w), k=1) + np.eye(len(w), k=-1))
    weights = {"diagonal": w, "sparse": sparse.csr_matrix(W), "dense": W}[kind]
    pod = POD(6, weights=weights, center=center).fit(Y, sample_weight=counts)
    sigma, modes = compute_reference_pod(Y, 6, W, counts, center)
    assert_allclose(pod.singular_values_, sigma, rtol=1e-8)
    assert_allclose(pod.eigenvalues_, sigma**2 / counts.sum(), rtol=2e-8)
    assert_allclose(pod.modes_ @ W @ pod.modes_.T, np.eye(6), atol=1e-10)
    assert_allclose(abs(pod.modes_ @ W @ modes.T), np.eye(6), atol=1e-4)
    assert_allclose(pod.transform(Y), (Y - pod.mean_) @ W @ pod.modes_.T, atol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_zero_weight_points_are_reconstructed(shape):
    Y, w = build_matrix(shape, [3, 2, 1]), np.arange(shape[1]) % 3
    pod = POD(weights=w).fit(Y)
    assert_allclose(pod.inverse_transform(pod.transform(Y)), Y, atol=1e-12)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_masked_points(shape, center):
    Y = build_matrix(shape, 0.5 ** np.arange(10))
    is_masked = np.random.default_rng(0).random(shape[1]) < 0.3
    expected = POD(4, center=center).fit(Y[:, ~is_masked])
    for masked_Y in (
        np.where(is_masked, np.nan, Y),
        np.ma.array(Y, mask=np.tile(is_masked, (len(Y), 1))),
    ):
        pod = POD(4, center=center).fit(masked_Y)
        assert_allclose(pod.modes_[:, ~is_masked], expected.modes_, atol=1e-7)
        reconstructed = pod.inverse_transform(pod.transform(masked_Y))
        for field in (pod.modes_[0], pod.mean_, reconstructed[0]):
            assert_array_equal(np.isnan(field), is_masked)


@pytest.mark.parametrize(("value", "label"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("shape", SHAPES)
def test_non_finite_values_are_located(shape, value, label):
    Y = build_matrix(shape, [1.0])
    pod = POD().fit(Y)
    Y[[9, 4], [2, 17]] = value
    for call in (POD(2).fit, POD(center=True).fit, pod.transform, pod.partial_fit):
        with pytest.raises(ValueError, match=f"{label} in snapshot 4, point 17"):
            call(Y)


@pytest.mark.parametrize("shape", SHAPES)
def test_energy(shape):
    Y = build_matrix(shape, 0.5 ** (np.arange(min(shape)) / 2))  # r modes leave 2**-r
    assert POD(energy=0.99).fit(Y).n_modes_ == 7


def test_single_precision():
    Y = (300 + build_matrix((60, 900), [30, 20, 10])).astype(np.float32)
    pod = POD(center=True).fit(Y)
    assert pod.modes_.dtype == np.float64
    assert_same_fit(pod, POD(3, center=True).fit(Y.astype(float)))


def test_constant_snapshots_have_no_modes():
    pod = POD(center=True).fit(np.full((7, 4, 3), 300.1))
    assert pod.modes_.shape == (0, 4, 3)
    assert_allclose(pod.inverse_transform(np.zeros((2, 0))), 300.1)


@pytest.mark.parametrize(
    ("settings", "Y", "message"),
    [
        ({"n_modes": 9}, np.eye(4), "n_modes is 9"),
        ({"n_modes": 0.9}, np.eye(4), "an integer"),
        ({"energy": 99}, np.eye(4), "a fraction"),
        ({"weights": [1, 2]}, np.eye(4), "neither broadcasts"),
        ({"weights": [1, -1, 1, 1]}, np.eye(4), "at point 1"),
        ({"weights": np.triu(np.ones((4, 4)))}, np.eye(4), "symmetric"),
        ({"weights": 1.5 - np.eye(4)}, np.eye(4), "positive definite"),
        ({}, np.ones(4), "Reshape"),
        ({}, [[1, 2], [3]], "differ in shape"),
        ({}, [["a", "b"]], "numbers"),
        ({}, np.full((2, 2), np.nan), "NaN everywhere"),
        ({}, 1e200 * np.eye(40), "units"),
        ({}, 1e-200 * np.eye(40), "units"),
    ],
)
def test_invalid_input_raises(settings, Y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        POD(**settings).fit(Y)


def test_flat_tetrahedra_are_rejected():
    with pytest.raises(ValueError, match="quadrilaterals"):
        mesh_weights([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2, 3]])


def test_even_and_graded_meshes_agree():
    Z = np.random.default_rng(0).normal(size=(30, 3))
    exact = np.linalg.eigvalsh(Z.T @ Z / 60)[::-1]
    for x in (np.linspace(0, 1, 500), np.linspace(0, 1, 500) ** 2):
        pod = POD(weights=grid_weights(x)).fit(
            Z @ np.sin(np.pi * np.outer([1, 2, 3], x))
        )
        assert_allclose(pod.eigenvalues_, exact, rtol=1e-4)


@pytest.fixture(scope="module")
def dataset():
    X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    shapes = np.random.default_rng(1).normal(size=(3, 2, 250, 450))
    Y = np.tensordot(np.column_stack([3 * X[:, 0], 2 * X[:, 1], X.prod(1)]), shapes, 1)
    Y[:, 1, :5] = np.nan
    return X, Y, POD(center=True).fit(Y)


def check_source(source, dataset):
    X, Y, expected = dataset
    pod = POD(center=True).fit(source)
    assert_same_fit(pod, expected)
    assert_allclose(pod.transform(source), expected.transform(Y), atol=1e-8)
    assert_allclose(
        PODPCE([(-1, 1)] * 2).fit(X, source).predict(X[:2]), Y[:2], atol=1e-10
    )


def test_memory_map_and_strided_array(dataset, tmp_path):
    np.save(tmp_path / "Y.npy", dataset[1])
    check_source(np.load(tmp_path / "Y.npy", mmap_mode="r"), dataset)
    check_source(np.asfortranarray(dataset[1]), dataset)


@pytest.mark.parametrize("chunks", [None, (1, 2, 250, 450), (40, 1, 50, 450)])
def test_hdf5(dataset, tmp_path, chunks):
    with h5py.File(tmp_path / "Y.h5", "w") as file:
        check_source(file.create_dataset("Y", data=dataset[1], chunks=chunks), dataset)


def test_zarr(dataset, tmp_path):
    array = zarr.create_array(
        tmp_path / "Y.zarr", data=dataset[1], chunks=(8, 2, 250, 450)
    )
    check_source(array, dataset)


def test_dask_on_worker_processes(dataset):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        Y = da.from_delayed(client.scatter(dataset[1]), dataset[1].shape, float)
        check_source(Y.rechunk((10, 2, 250, 450)).persist(), dataset)
        tall = build_matrix((1500, 700), 1 / np.arange(1, 101))
        scattered = da.from_delayed(client.scatter(tall), tall.shape, float)
        pod = POD(5).fit(scattered.rechunk((500, -1)))
        assert_allclose(pod.singular_values_, 1 / np.arange(1, 6), rtol=1e-8)
        task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(task_counts) == 2 and min(task_counts.values()) > 0


def test_a_file_is_read_in_blocks_and_few_passes(dataset):
    class File:
        shape, dtype, reads = dataset[1].shape, dataset[1].dtype, []

        def __getitem__(self, index):
            self.reads.append(dataset[1][index].size)
            return dataset[1][index]

    POD(3, center=True).fit(File())
    assert max(File.reads) <= dataset[1].size / 2
    assert sum(File.reads) <= 5 * dataset[1].size


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_modes_exceeding_memory_are_rejected():
    script = """
import resource, numpy as np, podpce
class Noise:
    shape, dtype = (500, 10**7), np.dtype(float)
    def __getitem__(self, index):
        return np.random.default_rng(0).random([s.stop - s.start for s in index])
resource.setrlimit(resource.RLIMIT_DATA, (4 * 10**9,) * 2)
podpce.POD().fit(Noise())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Set a lower n_modes" in run.stderr


@pytest.mark.parametrize("settings", [{}, {"n_modes": 3}, {"energy": 0.99}])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("batch", [1, 7])
def test_streaming_matches_fit(batch, center, settings):
    Y = 2 + build_matrix((35, 200), 30 * 0.5 ** np.arange(6))
    Y[:, 5] = np.nan
    stream = POD(**settings, center=center, weights=np.linspace(1, 2, 200))
    for start in range(0, 35, batch):
        stream.partial_fit(Y[start : start + batch])
    assert_same_fit(stream, POD(**stream.get_params()).fit(Y))
    assert stream.error_bound_ == 0


def test_streaming_bound_holds_on_noise_and_after_fit():
    Y = np.random.default_rng(0).normal(size=(150, 120))
    exact = np.linalg.svdvals(Y)[:4]
    for first in ("fit", "partial_fit"):
        stream = getattr(POD(4), first)(Y[:60])
        for batch in np.split(Y[60:], 9):
            stream.partial_fit(batch)
        assert (stream.singular_values_ <= exact).all()
        assert (exact <= np.hypot(stream.singular_values_, stream.error_bound_)).all()


def test_rejected_batch_leaves_state_unchanged():
    Y = build_matrix((8, 20), [2, 1])
    stream = POD().partial_fit(Y[:4])
    with pytest.raises(ValueError, match="Point 3 is NaN in some batches"):
        stream.partial_fit(np.where(np.arange(20) == 3, np.nan, Y[4:]))
    assert_same_fit(stream.partial_fit(Y[4:]), POD().fit(Y))
