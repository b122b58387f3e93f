"""Validation, intervals, dependence and risk."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from test_models import BOX, compute_sines, sample_uniform, t

from podpce import PCE, PODPCE, quadrature
from podpce.examples import Ishigami
from podpce.surrogate import cross_validation


def sample_noisy_fields(runs, seed):
    X, rng = sample_uniform(runs, 3, seed), np.random.default_rng([seed, 1])
    Y = compute_sines(X[:, :2]) + np.outer(np.exp(X[:, 0] * X[:, 1]), t)
    return X, Y + 0.1 * rng.normal(size=Y.shape)


@pytest.fixture(scope="module")
def model():
    return PODPCE([(-1, 1)] * 3).fit(*sample_noisy_fields(100, 0))


@pytest.mark.parametrize("solver", ["auto", "lars", "omp", "ols"])
def test_pure_noise_is_not_explained(solver):
    y = np.random.default_rng(1).normal(size=50)
    result = PCE(solver=solver).fit(sample_uniform(50, 10), y).validate()
    assert result.error > 0.9 and result.truncation_error < 1e-20
    assert "do not trust" in result.advice


@pytest.mark.parametrize(
    "settings",
    [
        {"n_modes": 2},
        {
            "weights": sparse.eye(41)
            + 0.3 * sparse.eye(41, k=1)
            + 0.3 * sparse.eye(41, k=-1)
        },
        {},
    ],
)
def test_cross_validation_matches_real_refits(settings):
    X, Y = sample_noisy_fields(40, 0)
    model = PODPCE([(-1, 1)] * 3, order=2, solver="ols", **settings).fit(X, Y)
    W = settings.get("weights", sparse.eye(41))
    residuals = np.empty_like(Y)
    for rows, _ in model.cross_validation_.folds:
        refit = PODPCE(**model.get_params()).fit(X[~rows], Y[~rows])
        residuals[rows] = Y[rows] - refit.predict(X[rows])
    squares, spread = (
        np.sum(A @ W * A, axis=1) for A in (residuals, Y - Y.mean(axis=0))
    )
    result = model.validate()
    assert_allclose(result.by_run, squares / spread.mean(), rtol=1e-6)
    assert_allclose(result.error, result.by_run.mean())


def test_validation_is_computed_once(model, monkeypatch):
    first = model.validate().error
    monkeypatch.delattr(cross_validation, "fit_surrogate")
    assert model.validate().error == first
    assert model.validate(where=t < 0.5).error != first


def test_held_out_runs(model):
    X, Y = sample_noisy_fields(500, 1)
    squares, region = (model.predict(X) - Y) ** 2, t > 0.5
    result = model.validate(X, Y)
    assert_allclose(result.error, squares.mean() / Y.var(axis=0).mean())
    assert_allclose(result.by_point, squares.mean(axis=0) / Y.var(axis=0))
    assert_allclose(model.score(X, Y), 1 - result.error)
    assert_allclose(model.validate().error, result.error, rtol=0.25)
    part = model.validate(X, Y, where=region).error
    assert_allclose(part, squares[:, region].mean() / Y[:, region].var(axis=0).mean())
    Y[3] = np.nan
    assert np.isnan(model.validate(X, Y).by_run[3])
    Y[4, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 4"):
        model.validate(X, Y)


def test_replicates_do_not_leak_across_folds():
    X, y = (
        sample_uniform(25, 2).repeat(3, axis=0),
        np.random.default_rng(0).normal(size=25).repeat(3),
    )
    assert PCE().fit(X, y + 1e-3 * sample_uniform(75, 1)[:, 0]).validate().error > 0.9


def test_bands_cover(model):
    X, Y = sample_noisy_fields(2000, 1)
    lower, upper = model.predict_interval(X)
    assert 0.87 < np.mean((lower < Y) & (upper > Y)) < 0.95
    lower, upper = model.predict_interval(X, whole_field=True)
    assert 0.82 < np.mean(((lower < Y) & (upper > Y)).all(axis=1)) < 0.98


def test_bands_widen_away_from_the_runs():
    x = sample_uniform(40, 1)
    model = PCE().fit(
        x, np.sin(3 * x[:, 0]) + 0.01 * sample_uniform(40, 1, seed=1)[:, 0]
    )
    lower, upper = model.predict_interval([0, 1.2, 2, 50])
    assert (np.diff(upper - lower) > 0).all()


def test_interval_maps(model):
    sobol = model.sobol(level=0.9)
    lower, upper = sobol.total_interval
    assert sobol.first_interval.shape == (2, 3, 41)
    inner = slice(5, -5)
    assert (lower <= sobol.total)[:, inner].all() and (sobol.total <= upper)[
        :, inner
    ].all()
    assert not lower[2, inner].any() and (upper - lower)[:, inner].max() < 0.1
    one_point = sobol.aggregate(where=t == t[10]).total_interval
    assert_allclose(one_point, sobol.total_interval[..., 10], atol=1e-9)


@pytest.mark.parametrize("solver", ["auto", "ols"])
def test_forced_low_order_covers_the_truth(solver):
    f, X = Ishigami(), np.pi * sample_uniform(1000, 3)
    sobol = PCE(f.inputs, order=3, solver=solver).fit(X, f(X)).sobol(level=0.9)
    assert sobol.first_interval[0, 1] < 0.4424 < sobol.first_interval[1, 1]


@pytest.mark.parametrize("declared", [False, True])
def test_correlated_sum(declared):
    C = np.array([[1, 0.8], [0.8, 1]])
    X = stats.qmc.MultivariateNormalQMC([0, 0], C, rng=0).random(512)
    settings = {"inputs": [stats.norm()] * 2, "correlation": C} if declared else {}
    model = PODPCE(**settings).fit(X, np.outer(X.sum(axis=1), [1, 2]))
    assert_allclose(model.variance_, [3.6, 14.4], rtol=0.02)
    assert_allclose(model.shapley(), 0.5, atol=0.01)
    assert_allclose(model.shapley(by_point=True), 0.5, atol=0.01)
    assert_allclose(model.exceedance(2)[0], stats.norm.sf(2 / 3.6**0.5), atol=0.01)
    with pytest.raises(ValueError, match=r"shapley\(\)"):
        model.sobol()


def test_shapley_effects_of_thirty_inputs():
    C = np.kron(np.eye(15), [[1, 0.6], [0.6, 1]])
    X, slopes = np.random.default_rng(0).normal(size=(80, 30)), 1 / np.arange(1, 31)
    model = PCE([stats.norm()] * 30, correlation=C).fit(X, X @ slopes)
    credit = (C @ slopes) ** 2 + 0.64 * slopes**2  # learned first or last of its pair
    assert_allclose(model.shapley(), credit / credit.sum(), atol=0.01)


def test_shapley_effects_of_independent_inputs():
    f, (X, w) = Ishigami(), quadrature(Ishigami().inputs, 12)
    model = PCE(f.inputs, solver="quadrature").fit(X, f(X), w)
    assert_allclose(model.shapley(), (f.first + f.total) / 2, atol=1e-5)
    for call in (model.validate, lambda: model.sobol(level=0.9)):
        with pytest.raises(ValueError, match="auto"):
            call()


def test_curved_dependence():
    x = sample_uniform(200, 1)[:, 0]
    X = np.column_stack([x, x**2 + 0.1 * sample_uniform(200, 1, seed=1)[:, 0]])
    model = PCE().fit(X, X[:, 0] * X[:, 1])
    assert_allclose(model.variance_, np.var(X[:, 0] * X[:, 1]))
    with pytest.warns(UserWarning, match="only approximate"):
        model.shapley()


def test_factorial_designs_are_independent():
    X = np.stack(np.meshgrid([0, 1], [0, 1, 2], np.arange(20)), -1).reshape(-1, 3)
    assert_allclose(
        PCE().fit(X, X @ [1, 1, 0]).sobol().first, [3 / 11, 8 / 11, 0], atol=1e-12
    )


def test_risk_of_a_triangular_output():
    X = sample_uniform(20, 2)
    Y = np.column_stack([X.sum(axis=1), np.full(20, 7.0), np.full(20, np.nan)])
    model = PODPCE(BOX).fit(X, Y)
    assert_allclose(
        model.quantile([0.125, 0.98]), [[-1, 7, np.nan], [1.6, 7, np.nan]], atol=1e-3
    )
    assert_allclose(model.exceedance([1, 6, np.nan]), [0.125, 1, np.nan], atol=1e-4)
    assert_allclose(model.exceedance(1, level=0.9), [[0.125, 1, np.nan]] * 2, atol=5e-3)


@pytest.mark.parametrize("kind", [PCE, PODPCE])
@pytest.mark.parametrize("shape", [(), (3,), (40,)])
@pytest.mark.parametrize("size", [0, 1])
def test_every_result_has_the_fields_shape(size, shape, kind):
    X = sample_uniform(24, 2)
    Y = 5 + size * np.multiply.outer(X[:, 0] + X[:, 1] ** 2, np.ones(shape))
    Y[7] = np.nan
    model = pickle.loads(pickle.dumps(kind(BOX).fit(X, Y)))
    result, sobol = model.validate(), model.sobol(level=0.9)
    assert result.error < 1e-20 and np.isnan(result.by_run[7])
    for band in model.predict_interval(X[:2]):
        assert_allclose(band, Y[:2])
    maps = (
        result.by_point,
        model.quantile(0.5),
        *model.exceedance(5, 0.9),
        model.shapley(True)[0],
    )
    assert {np.shape(m) for m in (*maps, sobol.first_interval[0, 0])} == {shape}
    expected = [15 / 19, 4 / 19] if size else [np.nan] * 2
    assert_allclose(sobol.aggregate().total_interval, [expected] * 2)
    assert_array_equal(model.main_effect("x0", [0, 1])[1].shape, (2, *shape))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict_interval([[0, 0, 0]], 90), "between 0 and 1"),
        (lambda m: m.predict_interval([[0, 0, 0]], 0.999), "needs 999 runs"),
        (lambda m: m.sobol().first_interval, "need a level"),
        (lambda m: m.sobol().index("x0", "x9"), "Name different inputs"),
        (lambda m: m.validate(where=[1, 2]), "True or False"),
        (lambda m: m.validate(sample_uniform(5, 3)), "both X and Y"),
        (lambda m: m.validate(sample_uniform(5, 3), np.ones((5, 7))), "shape"),
        (lambda m: m.quantile(95), "between 0 and 1"),
        (lambda m: m.exceedance([1, 2]), "threshold has shape"),
        (
            lambda m: PCE(correlation=np.ones((2, 2))).fit(sample_uniform(9, 2), t[:9]),
            "definite",
        ),
        (lambda m: PCE(solver="lars").fit(t[:, None], t).predict_interval([0]), "auto"),
    ],
)
def test_bad_arguments_are_refused(model, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(model)


@pytest.mark.parametrize("transform", [None, "box-cox"])
def test_a_fold_learns_nothing_from_its_own_runs(transform):
    X = sample_uniform(30, 2)
    Y = np.hstack(
        [np.exp(X[:, :1] * (1 + t)), 1e-6 * (2 + X[:, 1:] * (1 + t) / 2) ** 3]
    )
    model = PODPCE(order=2, solver="ols", output_transform=transform)
    rows = model.fit(X, Y).cross_validation_.folds[0].rows
    expected = model.cross_validation_.get_fields()[1, rows]
    Y[rows] *= 1 + 50 * np.random.default_rng(0).random(Y[rows].shape)
    assert_array_equal(
        model.fit(X, Y).cross_validation_.get_fields()[1, rows], expected
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_validation_of_outputs_larger_than_memory():
    script = """
import resource, numpy as np, podpce
X, t = np.random.default_rng(0).uniform(-1, 1, (400, 2)), np.linspace(0, 1, 500_000)
shapes = np.array([3 * np.sin(np.pi * t), np.sin(2 * np.pi * t)])
class Outputs:  # 1.6 GB
    shape, dtype = (len(X), len(t)), np.dtype(float)
    def __getitem__(self, index):
        return X[index[0]] @ shapes[:, index[1]]
resource.setrlimit(resource.RLIMIT_DATA, (12 * 10**8,) * 2)
model = podpce.PODPCE(n_modes=1, order=1, solver="ols").fit(X, Outputs())
print(model.validate().error, X[:, 1].var() / (9 * X[:, 0].var() + X[:, 1].var()))
"""
    result = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "2"},
    )
    assert result.returncode == 0, result.stderr
    assert_allclose(*map(float, result.stdout.split()), rtol=0.05)
