"""The peers' predictions for a trial, under each setting that they are allowed."""

import warnings
from collections.abc import Iterator

import numpy as np
import openturns as ot
from openturns.experimental import SparseExpansion
from problems import Trial
from scipy.interpolate import RBFInterpolator
from scipy.stats.distributions import rv_frozen
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

MAX_TERMS = 3000
MAX_MODES = 20
BASES = [(1.0, p) for p in (1, 2, 3, 4, 6, 8, 11, 15)] + [(0.6, p) for p in (4, 7, 10)]

# (peer, *setting), and the predicted test outputs
type PeerPrediction = tuple[tuple[str, *tuple[float, ...]], np.ndarray]

ot.Log.Show(ot.Log.NONE)


def convert_distribution(distribution: rv_frozen) -> ot.Distribution:
    """Translate a frozen SciPy distribution."""
    low, high = map(float, distribution.support())
    factories = {
        "uniform": lambda: ot.Uniform(low, high),
        "norm": lambda: ot.Normal(distribution.mean(), distribution.std()),
        "lognorm": lambda: ot.LogNormal(
            np.log(distribution.median()), distribution.args[0]
        ),
        "gumbel_r": lambda: ot.Gumbel(distribution.args[1], distribution.args[0]),
        "truncnorm": lambda: ot.TruncatedNormal(*distribution.args[2:], low, high),
    }
    return factories[distribution.dist.name]()


def predict_sparse_chaos(
    distributions: list[ot.Distribution], trial: Trial
) -> Iterator[PeerPrediction]:
    """Fit OpenTURNS' LARS and OMP on total-degree and hyperbolic bases."""
    joint = ot.JointDistribution(distributions)
    data = ot.Sample(trial.X), ot.Sample(trial.Y.reshape(len(trial.X), -1)), joint
    for q, degree in BASES:
        order = ot.HyperbolicAnisotropicEnumerateFunction(len(distributions), q)
        if q == 1:
            order = ot.LinearEnumerateFunction(len(distributions))
        is_included = (
            np.sum(np.power(order(i), q)) <= degree**q + 1e-9
            for i in range(MAX_TERMS + 1)
        )
        size = sum(is_included)
        if size > MAX_TERMS:
            continue
        basis = ot.OrthogonalProductPolynomialFactory(distributions, order)
        lars = ot.LeastSquaresStrategy(ot.LeastSquaresMetaModelSelectionFactory())
        for name, fit in [
            (
                "lars",
                ot.FunctionalChaosAlgorithm(
                    *data, ot.FixedStrategy(basis, int(size)), lars
                ),
            ),
            ("omp", SparseExpansion(*data, basis, int(size))),
        ]:
            try:
                fit.run()
            except RuntimeError, TypeError:
                continue  # a failed setting cannot be the best one
            predicted = np.array(fit.getResult().getMetaModel()(trial.X_test))
            yield (name, q, degree), predicted.reshape(trial.Y_test.shape)


def predict_gaussian_processes(trial: Trial) -> np.ndarray:
    """Fit an anisotropic Matern 5/2 process to each output."""
    scales = np.ones(trial.X.shape[1])
    kernel = 1.0 * Matern(scales, (1e-2, 1e3), nu=2.5) + WhiteKernel(1e-4, (1e-10, 1))
    process = GaussianProcessRegressor(kernel, normalize_y=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        columns = [process.fit(trial.X, y).predict(trial.X_test) for y in trial.Y.T]
    return np.column_stack(columns)


def predict_peers(trial: Trial) -> Iterator[PeerPrediction]:
    """Yield every peer's predictions. Fields are first reduced by POD."""
    if trial.distributions is not None:
        yield from predict_sparse_chaos(
            [
                convert_distribution(distribution)
                for distribution in trial.distributions
            ],
            trial,
        )
        return
    X_all = np.vstack([trial.X, trial.X_test])
    center, half_range = (
        (X_all.max(0) + X_all.min(0)) / 2,
        np.ptp(X_all, axis=0) / 1.999999,
    )
    X, X_test = (trial.X - center) / half_range, (trial.X_test - center) / half_range
    yield ("rbf",), RBFInterpolator(X, trial.Y)(X_test)
    mean = trial.Y.mean(axis=0)
    modes = np.linalg.svd(trial.Y - mean, full_matrices=False).Vh[:MAX_MODES]
    Z, Z_test = (trial.Y - mean) @ modes.T, (trial.Y_test - mean) @ modes.T
    reduced = Trial(None, X, Z, X_test, Z_test)
    yield ("gp",), mean + predict_gaussian_processes(reduced) @ modes
    for setting, predicted in predict_sparse_chaos(
        [ot.Uniform()] * X.shape[1], reduced
    ):
        yield setting, mean + predicted @ modes
