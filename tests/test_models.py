"""PCE and PODPCE against closed forms, on the cases that break other libraries."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from podpce import PCE, PODPCE, grid_weights, quadrature
from podpce.common import parallel
from podpce.examples import Ishigami

REGRESSIONS = ["auto", "ols", "lars", "omp"]
BOX = [(-1, 1)] * 2
t = np.linspace(0, 1, 41)


def sample_uniform(runs, dim, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (runs, dim))


def sample_inputs(distributions, runs, seed=0):
    unit = stats.qmc.LatinHypercube(len(distributions), rng=seed).random(runs)
    return np.column_stack(
        [
            distribution.ppf(u)
            for distribution, u in zip(distributions, unit.T, strict=True)
        ]
    )


def compute_sines(X):
    return X @ [3 * np.sin(np.pi * t), np.sin(2 * np.pi * t)]


@pytest.mark.parametrize("solver", REGRESSIONS)
def test_narrow_normal_input(solver):
    distribution = stats.norm(10, 0.1)
    X = sample_inputs([distribution], 40)
    model = PCE([distribution], order=6, solver=solver).fit(X, X[:, 0])
    assert isinstance(model.mean_, float)
    assert_allclose([model.mean_, model.std_], [10, 0.1], rtol=1e-10)


@pytest.mark.parametrize("solver", REGRESSIONS)
def test_inputs_of_very_different_size(solver):
    distributions = [stats.norm(2e11, 1e10), stats.uniform(1e-3, 1e-3)]
    X, std = (
        sample_inputs(distributions, 40),
        np.array([distribution.std() for distribution in distributions]),
    )
    model = PCE(distributions, solver=solver).fit(
        X, ((X - X.mean(0)) / std).sum(axis=1)
    )
    assert_allclose(model.variance_, 2)
    assert_allclose(model.sobol().first, 0.5)
    assert_allclose(model.gradient(X[:1])[0], 1 / std)


@pytest.mark.parametrize("solver", REGRESSIONS)
@pytest.mark.parametrize(("kind", "shape"), [(PCE, ()), (PCE, (50,)), (PODPCE, (3, 2))])
def test_constant_output(kind, shape, solver):
    model = kind(BOX, solver=solver).fit(
        sample_uniform(21, 2), np.full((21, *shape), 300.1)
    )
    assert_array_equal(model.variance_, np.zeros(shape))
    assert_allclose(
        model.predict(sample_uniform(100, 2)), np.full((100, *shape), 300.1)
    )
    assert np.isnan(model.sobol().total).all()
    assert np.isnan(model.sobol().aggregate().first).all()
    assert "0 of the variance" in str(model)


@pytest.mark.parametrize("solver", REGRESSIONS)
@pytest.mark.parametrize("function", [np.positive, np.cbrt])
def test_input_that_never_varies(function, solver):
    X = np.column_stack([sample_uniform(30, 1), np.full(30, 1.5)])
    assert_allclose(PCE(solver=solver).fit(X, function(X[:, 0])).sobol().total, [1, 0])
    with pytest.raises(ValueError, match=r"x1 is 1.5 in every run"):
        PCE([(-1, 1), (1, 2)], solver=solver).fit(X, X[:, 0])


@pytest.mark.parametrize("solver", REGRESSIONS)
def test_undeclared_inputs_follow_the_runs(solver):
    X = sample_inputs([stats.norm(), stats.uniform(-(3**0.5), 12**0.5)], 300)
    model = PCE(solver=solver).fit(X, X.sum(axis=1))
    assert_allclose(model.sobol().first, X.var(axis=0) / X.var(axis=0).sum())
    refit = PCE(model.inputs_, solver=solver).fit(X[:50], X[:50].sum(axis=1))
    assert_allclose(refit.variance_, model.variance_)


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("function", ["smooth", "product", "kink"])
def test_moments_are_those_of_predict(function, declared):
    distributions = [stats.lognorm(0.5), stats.norm(2, 0.5)]
    f = {
        "smooth": lambda a, b: np.sin(a) + np.tanh(b - 2) * a,
        "product": lambda a, b: np.exp(b) / (1 + a),
        "kink": lambda a, b: abs(a - 1) + np.maximum(b, 2),
    }[function]
    X = sample_inputs(distributions, 50)
    model = PCE(distributions if declared else None).fit(X, f(*X.T))
    z = np.linspace(-6, 6, 601)
    w = stats.norm.pdf(z) / stats.norm.pdf(z).sum() if declared else np.full(50, 0.02)
    axes = (
        [distribution.ppf(stats.norm.cdf(z)) for distribution in distributions]
        if declared
        else X.T
    )
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    y = model.predict(grid).reshape(len(w), -1)
    mean, rtol = w @ y @ w, 1e-4 if declared else 1e-9
    assert_allclose(
        [model.mean_, model.variance_], [mean, w @ (y - mean) ** 2 @ w], rtol
    )
    assert_allclose(
        model.sobol().first[0], (y @ w - mean) ** 2 @ w / model.variance_, rtol
    )
    assert_allclose(model.basis(X) @ model.coef_, model.predict(X), atol=1e-10)
    for j, step in enumerate(1e-6 * np.eye(2)):
        slope = (model.predict(X + step) - model.predict(X - step)) / 2e-6
        assert_allclose(model.gradient(X)[:, j], slope, atol=1e-5)


LAWS = [
    stats.beta(2, 5, 1, 3),
    stats.gamma(2.5, scale=3),
    stats.expon(1, 2),
    stats.chi2(4),
    stats.gumbel_r(1, 2),
    stats.lognorm(0.8),
    stats.loguniform(1e-3, 10),
    stats.triang(0.3),
    stats.truncnorm(-1, np.inf),
    stats.weibull_min(1.5),
    stats.laplace(),
    stats.t(12),
]


@pytest.mark.parametrize("solver", [*REGRESSIONS, "quadrature"])
@pytest.mark.parametrize(
    "distribution", LAWS, ids=lambda distribution: distribution.dist.name
)
def test_square_of_any_marginal(distribution, solver):
    X, w = (
        quadrature([distribution], 2)
        if solver == "quadrature"
        else (sample_inputs([distribution], 30), None)
    )
    model = PCE([distribution], order=2, solver=solver).fit(X, X[:, 0] ** 2, w)
    exact = distribution.moment(2), distribution.moment(4) - distribution.moment(2) ** 2
    assert_allclose([model.mean_, model.variance_], exact, rtol=1e-4)


@pytest.mark.parametrize("solver", REGRESSIONS)
@pytest.mark.parametrize(
    "distribution", [stats.cauchy(), stats.t(2), stats.pareto(1.2), stats.lognorm(3)]
)
def test_heavy_tails(distribution, solver):
    X = sample_inputs([distribution, stats.uniform()], 150)
    model = PCE([distribution, (0, 1)], solver=solver).fit(
        X, distribution.cdf(X[:, 0]) + X[:, 1]
    )
    assert_allclose([model.mean_, model.variance_], [1, 1 / 6], rtol=0.02)
    assert_allclose(model.sobol().first, 0.5, atol=0.01)


@pytest.mark.parametrize(
    ("dim", "degree", "runs"), [(1, 4, 10), (4, 3, 40), (30, 2, 150)]
)
def test_polynomials_are_recovered(dim, degree, runs):
    def f(X):
        return 1e3 + (1 + X[:, :4].sum(axis=1)) ** degree

    X, X_new = sample_uniform(runs, dim), sample_uniform(50, dim, seed=1)
    assert_allclose(PCE().fit(X, f(X)).predict(X_new), f(X_new), rtol=1e-11)


@pytest.mark.parametrize(("runs", "dim"), [(50, 10), (60, 15), (200, 3), (1000, 4)])
def test_pure_noise_gives_a_constant(runs, dim):
    y = np.random.default_rng(runs).normal(size=runs)
    model = PCE([(-1, 1)] * dim).fit(sample_uniform(runs, dim), y)
    assert model.variance_ == 0
    assert_allclose(
        [model.mean_, model.unexplained_variance_], [y.mean(), y.var()], rtol=0.2
    )


def test_twelve_runs_seldom_mistake_noise_for_a_trend():
    def count_trends(slope):
        count = 0
        for seed in range(30):
            X, noise = (
                sample_uniform(12, 2, seed),
                np.random.default_rng([seed, 1]).normal(size=12),
            )
            count += PCE(BOX).fit(X, slope * X[:, 0] + noise).variance_ > 0
        return count

    assert count_trends(slope=0) <= 4 and count_trends(slope=4) >= 26


def test_round_off_modes_do_not_disturb_the_others():
    def simulate(X):
        return (2 + X[:, :1] + np.sin(1.5 * X[:, 1:] * t + X[:, :1])) ** 2

    X, X_new = sample_uniform(60, 2), sample_uniform(300, 2, seed=1)
    expected = PODPCE(BOX).fit(X, simulate(X)).validate(X_new, simulate(X_new)).error
    for model in (PCE(BOX), PODPCE(BOX, n_modes=20)):  # more runs than points
        assert (
            model.fit(X, simulate(X)).validate(X_new, simulate(X_new)).error
            < 30 * expected
        )


def test_noise_is_smoothed_and_reported():
    X = sample_uniform(300, 3)
    y = np.sin(3 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.3, 300)
    model = PCE([(-1, 1)] * 3).fit(X, y)
    assert_allclose(model.unexplained_variance_, 0.09, rtol=0.2)
    assert_allclose(model.variance_, 1 / 2 - np.sin(6) / 12, rtol=0.15)


def test_many_runs_reveal_a_weak_interaction():
    X = sample_uniform(20_000, 6)
    y = (
        np.exp(X[:, 0])
        + 0.15 * X[:, 2] * X[:, 5]
        + np.random.default_rng(1).normal(0, 0.5, 20_000)
    )
    model = PCE([(-1, 1)] * 6).fit(X, y)
    assert_allclose(model.sobol().index("x2", "x5") * model.variance_, 0.0025, rtol=0.4)


@pytest.mark.parametrize("solver", ["auto", "lars", "omp"])
def test_order_is_a_ceiling(solver):
    f, X = Ishigami(), np.pi * sample_uniform(200, 3)
    model = PCE(f.inputs, order=4, solver=solver).fit(X, f(X))
    full = PCE(f.inputs, order=4, solver="ols").fit(X, f(X))
    assert model.mindex_.sum(axis=1).max() == 4
    X_new = np.pi * sample_uniform(2000, 3, seed=1)
    assert model.score(X_new, f(X_new)) > full.score(X_new, f(X_new)) - 0.03


def test_extrapolation():
    X = sample_uniform(40, 2)
    y = np.exp(X[:, 0]) + X[:, 1] ** 3
    for inputs in (None, BOX):
        model = PCE(inputs).fit(X, y)
        assert_allclose(
            model.predict([[1.1, -1.1]], extrapolate=True), np.e**1.1 - 1.331, 1e-3
        )
    with pytest.raises(ValueError, match=r"x1 is -1.1 in row 0"):
        model.predict([[1, -1.1]])
    x = sample_inputs([stats.norm()], 40)
    tails = (
        PCE([stats.norm()])
        .fit(x, np.tanh(3 * x[:, 0]))
        .predict([-1e3, -6, -4, 4, 6, 1e3])
    )
    assert np.abs(tails).max() < 3


@pytest.mark.parametrize("solver", REGRESSIONS)
def test_field_indices(solver):
    X = sample_uniform(30, 2)
    sobol = (
        PODPCE(BOX, weights=grid_weights(t), solver=solver)
        .fit(X, compute_sines(X))
        .sobol()
    )
    assert_allclose(sobol.aggregate().first, [0.9, 0.1])
    assert_allclose(sobol.aggregate(where=t == 0.25).total, [4.5 / 5.5, 1 / 5.5])
    assert np.isnan(sobol.first[:, 0]).all()
    assert sobol.second.shape == (2, 2, 41)
    assert sobol.to_frame().loc[("x0", 20), "total"] == pytest.approx(1)


@pytest.mark.parametrize(
    "settings", [{}, {"n_modes": 2}, {"energy": 0.999}, {"solver": "lars"}]
)
@pytest.mark.parametrize("noise", [0, 1e-2])
def test_a_faint_point_never_inherits_indices(noise, settings):
    X = sample_uniform(80, 3)
    Y = np.exp(X[:, :1] * (1 + t) + 0.3 * X[:, 1:2] * t)
    Y += noise * np.random.default_rng(0).normal(size=Y.shape)
    Y[:, 7] = 1e-6 * np.sin(2 * X[:, 2])
    total = PODPCE([(-1, 1)] * 3, **settings).fit(X, Y).sobol().total
    assert np.isnan(total[:, 7]).all() or np.allclose(total[:, 7], [0, 0, 1], atol=0.02)
    assert (np.delete(total[0], 7) > 0.9).all()


def test_truncation_does_not_dominate():
    def f(X):
        return 1 / (2.5 + X[:, :1] * t + X[:, 1:] * t**3)

    X, X_new = sample_uniform(80, 2), sample_uniform(500, 2, seed=1)
    model = PODPCE(BOX).fit(X, f(X))
    projected = model.pod_.inverse_transform(model.pod_.transform(f(X_new)))
    errors = [np.mean((Y - f(X_new)) ** 2) for Y in (projected, model.predict(X_new))]
    assert errors[0] < 0.2 * errors[1] < 1e-9


@pytest.mark.parametrize("kind", [PCE, PODPCE])
def test_failed_runs_and_masked_points(kind):
    X = sample_uniform(30, 2)
    Y = compute_sines(X)[:, 1:].reshape(30, 5, 8)
    Y[[3, 11]], Y[:, 2, 4], X[3] = np.nan, np.nan, np.nan
    model = kind(BOX).fit(X, Y)
    assert model.dropped_runs_ == [3, 11]
    assert_allclose(model.predict(X[:2]), Y[:2], atol=1e-12)
    sobol = model.sobol()
    for field in (
        model.mean_,
        model.std_,
        model.coef_,
        model.gradient(X[:1]),
        sobol.second,
    ):
        assert np.isnan(field[..., 2, 4]).all() and np.isfinite(field[..., 0, 0]).all()
    assert np.isfinite(sobol.aggregate().first).all()
    Y[5, 1, 2] = np.nan
    with pytest.raises(ValueError, match=r"NaN in run 5, point \(1, 2\)"):
        model.fit(X, Y)
    assert model.dropped_runs_ == [3, 11]


@pytest.mark.parametrize("outputs", [3, 60])
def test_several_outputs_are_separate_least_squares(outputs):
    X, w = sample_uniform(40, 2), np.arange(40) % 3
    Y = sample_uniform(40, outputs, seed=1) * np.geomspace(1e-5, 1e5, outputs)
    model = PCE(BOX, order=3, solver="ols").fit(X, Y, sample_weight=w)
    repeated = model.basis(X.repeat(w, axis=0)), Y.repeat(w, axis=0)
    assert_allclose(model.coef_, np.linalg.lstsq(*repeated)[0], rtol=1e-8)


def test_outputs_in_different_units_are_each_accurate():
    def f(X):
        return np.column_stack([1e8 * np.exp(X[:, 0]), 1e-3 * np.sin(3 * X[:, 1])])

    X, X_new = sample_uniform(40, 2), sample_uniform(200, 2, seed=1)
    error = PCE(BOX).fit(X, f(X)).predict(X_new) - f(X_new)
    assert (error.std(axis=0) < 1e-3 * f(X_new).std(axis=0)).all()


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("order", [None, 2])
def test_quadrature_of_a_field(order, sparse):
    inputs = {"a": (-1, 1), "b": stats.norm(1, 2), "c": (0, 2)}
    X, w = quadrature(inputs, 2, sparse)
    Y = np.outer(X[:, 0] * X[:, 1], t) + np.outer(X[:, 2] ** 2, 1 - t)
    model = PODPCE(inputs, order=order, solver="quadrature").fit(X, Y, sample_weight=w)
    assert_allclose(model.mean_, 4 / 3 * (1 - t), atol=1e-12)
    assert_allclose(model.variance_, 5 / 3 * t**2 + 64 / 45 * (1 - t) ** 2)


def test_data_frames_pair_by_name_and_label():
    X = pd.DataFrame(sample_uniform(20, 2), columns=["b", "a"])
    y = (X["a"] + 10 * X["b"]).sample(frac=1, random_state=0)
    model = PCE({"a": (-1, 1), "b": (-1, 1)}).fit(X, y)
    assert_allclose(model.predict(pd.DataFrame({"b": [1.0], "a": [0.5]})), [10.5])
    assert list(model.terms().index) == ["1", "a", "b"]
    assert PCE().fit(X, y).names_ == ["b", "a"]


def test_repeatable_picklable_and_free_of_the_callers_arrays():
    X = sample_uniform(30, 2)
    Y, X_new = np.sin(compute_sines(X)), sample_uniform(5, 2, seed=1)
    model, expected = PODPCE().fit(X, Y), PODPCE().fit(X, Y).predict(X_new)
    reference = weakref.ref(Y)
    X[:] = 0
    del Y
    gc.collect()
    assert reference() is None
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X_new), expected)


def test_pipeline_and_grid_search():
    X = sample_uniform(30, 2)
    pipeline = make_pipeline(StandardScaler(), PODPCE(solver="ols"))
    search = GridSearchCV(pipeline, {"podpce__order": [1, 2]}).fit(
        X, compute_sines(X) ** 2
    )
    assert search.best_params_ == {"podpce__order": 2}
    assert search.best_score_ == pytest.approx(1)


def test_long_fits_show_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(parallel, "PROGRESS_DELAY", 0)
    X = sample_uniform(20, 1)
    PCE().fit(X, np.sin(5 * X[:, 0]))
    assert "Fitting" in capsys.readouterr().err


def test_runs_in_the_wrong_units_draw_a_warning():
    X = sample_uniform(30, 1) + 2
    with pytest.warns(UserWarning, match="cover only 0%"):
        PCE([stats.norm(4000, 400)]).fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("model", "X", "Y", "message"),
    [
        (PCE(), sample_uniform(9, 2), np.ones(8), "9 runs, but Y has 8"),
        (PODPCE(), sample_uniform(9, 2), np.ones((30, 9)), "Transpose Y"),
        (PCE(BOX), sample_uniform(9, 3), np.ones(9), "3 features"),
        (PCE(), [[1, 2], [np.nan, 3]], [1, 2], "NaN in row 1, column x0"),
        (PCE(), sample_uniform(3, 1), [1, np.inf, 2], "infinity in run 1"),
        (PCE(), sample_uniform(1, 2), [1], "only 1 sample"),
        (PCE([(0, 1)]), [[0.5], [0.1], [2]], [1, 2, 3], "2 in row 2, outside"),
        (PCE([(1, 0)]), sample_uniform(9, 1), np.ones(9), "low below high"),
        (
            PCE([stats.norm(0, -1)]),
            sample_uniform(9, 1),
            np.ones(9),
            "invalid parameters",
        ),
        (PCE([stats.norm]), sample_uniform(9, 1), np.ones(9), "frozen"),
        (PCE(solver="ridge"), sample_uniform(9, 1), np.ones(9), "Unknown solver"),
        (PCE(order=2.5), sample_uniform(9, 1), np.ones(9), "an integer"),
        (
            PCE(order=3, solver="ols"),
            sample_uniform(250, 12),
            np.ones(250),
            "455 terms.*250",
        ),
        (
            PCE(order=10, solver="ols"),
            sample_uniform(9, 100),
            np.ones(9),
            "46,897,636,623,981",
        ),
        (
            PCE(order=1, solver="ols"),
            sample_uniform(9, 1) * [1, 2],
            sample_uniform(9, 1),
            "only 2 of",
        ),
        (PCE(solver="quadrature"), sample_uniform(9, 1), np.ones(9), "declared inputs"),
        (
            PCE(BOX, solver="quadrature"),
            sample_uniform(9, 2),
            np.ones(9),
            "no quadrature rule",
        ),
        (PODPCE(n_modes=2, energy=0.9), sample_uniform(9, 1), np.eye(9), "not both"),
        (PODPCE(scale="std"), sample_uniform(9, 1), np.eye(9), "scale must be"),
    ],
)
def test_bad_arguments_are_refused(model, X, Y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, Y)
