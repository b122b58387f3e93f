"""The automatic solver, and the statistics of a field of a million points."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from podpce import PCE, PODPCE

rng = np.random.default_rng(0)


def time_job[T](
    case: str, job: Callable[[], T], note: Callable[[T], str] = lambda _: ""
) -> T:
    """Run a job once, print its row, and return its result."""
    start = time.perf_counter()
    result = job()
    print(
        f"| {case} | {time.perf_counter() - start:.2f} | {note(result)} |", flush=True
    )
    return result


def time_interaction_fit(
    run_count: int, dim: int, strength: float, noise: float
) -> None:
    """Fit many main effects and one pure interaction, and show its index."""
    X, slopes = rng.uniform(-1, 1, (run_count, dim)), 1 / np.arange(1, dim + 1)
    y = np.sin(2 * X) @ slopes + strength * X[:, -2] * X[:, dim // 2]
    interaction_variance = strength**2 / 9
    exact = interaction_variance / (
        interaction_variance + slopes @ slopes * (1 / 2 - np.sin(4) / 8)
    )
    time_job(
        f"fit, {run_count:,} runs of {dim} inputs, noise {noise}",
        lambda: PCE([(-1, 1)] * dim).fit(X, y + noise * rng.normal(size=run_count)),
        lambda m: (
            f"interaction {m.sobol().index(dim - 2, dim // 2):.5f}, exact {exact:.5f}"
        ),
    )


def make_wave_fields(X: np.ndarray, point_count: int, mode_count: int) -> np.ndarray:
    """Return fields whose modes have different smooth functions as coefficients."""
    field_rng = np.random.default_rng(1)
    slopes = (
        field_rng.normal(size=(X.shape[1], mode_count))
        / np.arange(1, X.shape[1] + 1)[:, None]
    )
    modes = (
        field_rng.normal(size=(mode_count, point_count))
        * 0.85 ** np.arange(mode_count)[:, None]
    )
    return np.sin(X @ slopes + np.arange(mode_count)) @ modes


def time_fits() -> None:
    """Time the automatic solver."""
    X, bounds = rng.uniform(-1, 1, (300, 10)), [(-1, 1)] * 10
    y, Y = make_wave_fields(X, 1, 3)[:, 0], make_wave_fields(X, 5000, 30)
    time_job("fit, 300 runs of 10 inputs", lambda: PCE(bounds).fit(X, y))
    time_job("the same, exponentiated", lambda: PCE(bounds).fit(X, np.exp(2 * y)))
    time_job(
        "the same, a field of 30 modes", lambda: PODPCE(bounds, n_modes=30).fit(X, Y)
    )
    time_job('300 runs, `solver="gp"`', lambda: PCE(bounds, solver="gp").fit(X, y))
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(10), nu=2.5)
    peer = GaussianProcessRegressor(
        kernel + kernels.WhiteKernel(1e-4, (1e-9, 1e2)), normalize_y=True
    )
    time_job("the same by scikit-learn", lambda: peer.fit(X, y))
    for transform in ("log", "box-cox"):
        field_model = PODPCE(bounds, order=2, solver="ols", output_transform=transform)
        time_job(
            f"the field by `ols`, with `{transform}`",
            partial(field_model.fit, X, np.exp(Y / 5)),
        )
    C = 0.7 ** np.abs(np.subtract.outer(range(30), range(30)))
    X_wide = rng.uniform(-1, 1, (300, 30))
    model = PCE([(-1, 1)] * 30, correlation=C).fit(
        X_wide, make_wave_fields(X_wide, 1, 3)[:, 0]
    )
    time_job("Shapley effects of 30 dependent inputs", model.shapley)
    time_interaction_fit(3000, 10, 0.3, 0.1)
    time_interaction_fit(100_000, 10, 0.1, 0.5)
    time_interaction_fit(600, 300, 1.0, 0.0)


def time_statistics(point_count: int) -> None:
    """Time each result of a model of 150 runs, 6 inputs and 20 modes."""
    X = rng.uniform(-1, 1, (150, 6))
    Y = make_wave_fields(X, point_count, 20)
    model = time_job(
        f"**{point_count:,} points**: fit", lambda: PODPCE([(-1, 1)] * 6).fit(X, Y)
    )
    sobol = model.sobol()
    jobs = {
        "mean and variance": lambda: (model.mean_, model.variance_),
        "first-order and total maps": lambda: (sobol.first, sobol.total),
        "second-order maps": lambda: sobol.second,
        "aggregate": lambda: sobol.aggregate().total,
        "`validate()`": model.validate,
        "bands at 10 new runs, first call": lambda: model.predict_interval(X[:10]),
        "intervals on the aggregate": lambda: (
            model.sobol(0.9).aggregate().total_interval
        ),
        "intervals on the maps": lambda: model.sobol(0.9).total_interval,
        "Shapley maps": lambda: model.shapley(by_point=True),
        "`quantile`": lambda: model.quantile(0.95),
        "`exceedance`": lambda: model.exceedance(1.0),
        "`exceedance` with a level": lambda: model.exceedance(1.0, level=0.9),
    }
    for case, job in jobs.items():
        time_job(case, job)


if __name__ == "__main__":
    print("\n| job | seconds | |\n| --- | --- | --- |")
    time_fits()
    time_statistics(1000)
    time_statistics(1_000_000)
