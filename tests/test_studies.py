"""Mixed units, transforms, discrete inputs, what-ifs and failed runs."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from podpce import PCE, PODPCE, Categorical, design, quadrature
from podpce.analysis.failure_regions import FailureRegions

T = np.linspace(0, 1, 60)
SHAPES = {
    "decay": lambda X: 1 / (1 + 3 * X[:, :1] * T + X[:, 1:2] * T**2),
    "pulse": lambda X: (
        np.exp(-(((T - 0.3 - 0.3 * X[:, :1]) / 0.06) ** 2)) * (1 + X[:, 1:2])
    ),
    "wave": lambda X: np.sin(np.pi * T) * np.cos((3 + 5 * X[:, 1:2]) * T + X[:, :1]),
    "kink": lambda X: np.abs(T - X[:, :1]) * (1 + X[:, 1:2]),
}
LAYOUTS = {
    "end to end": lambda a, b: np.hstack([a, b]),
    "first axis": lambda a, b: np.stack([a, b], axis=1),
    "last axis": lambda a, b: np.stack([a, b], axis=2),
}


def sample_uniform(n, d, seed=0):
    return np.random.default_rng(seed).random((n, d))


@pytest.mark.parametrize(
    ("first", "second", "ratio", "layout"),
    [
        ("kink", "decay", 1e-8, "end to end"),
        ("pulse", "wave", 1e-8, "end to end"),
        ("pulse", "pulse", 1e8, "end to end"),
        ("wave", "kink", 1e-3, "end to end"),
        ("wave", "pulse", 1e8, "first axis"),
        ("decay", "kink", 1e-2, "last axis"),
    ],
)
def test_stacked_quantities_are_as_good_as_alone(first, second, ratio, layout):
    X, stack = sample_uniform(240, 2), LAYOUTS[layout]
    parts = SHAPES[first](X), ratio * SHAPES[second](X[:, ::-1])
    Y = stack(*parts)
    model = PODPCE([(0, 1)] * 2).fit(X[:40], Y[:40])
    quantity = stack(np.zeros((1, 60)), np.ones((1, 60)))[0]
    for q, part in enumerate(parts):
        alone = PODPCE([(0, 1)] * 2).fit(X[:40], part[:40])
        assert_array_equal(alone.scale_, 1)
        error = model.validate(X[40:], Y[40:], where=quantity == q).error
        assert error < 2 * alone.validate(X[40:], part[40:]).error + 1e-12
        assert_allclose(
            model.sobol().aggregate(quantity == q).total,
            alone.sobol().aggregate().total,
            atol=0.01,
        )


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("large", ["long", "blob"])
def test_a_short_quantity_beside_a_long_or_fading_one(large, direction):
    X = sample_uniform(20, 2)
    x, y = np.reshape(np.meshgrid(T, T), (2, -1))
    blob = np.exp(-((x - 0.4 - 0.1 * X[:, :1]) ** 2 + (y - 0.5) ** 2) / 0.01)
    field = {"long": X[:, :1] * (1 + x), "blob": blob}[large]
    Y = np.hstack([field, 1e-8 * X[:, 1:] * (1 + T[:10])])[:, ::direction]
    model = PODPCE(order=2).fit(X, Y)
    assert_allclose(
        model.sobol().total[:, ::direction][:, -10:].T, [[0, 1]] * 10, atol=1e-9
    )
    assert_array_equal(model.scale_[::direction][:-10], 1)


@pytest.mark.parametrize("solver", ["auto", "ols", "omp"])
def test_every_method_of_stacked_quantities(solver):
    X = sample_uniform(50, 2)
    Y = np.hstack(
        [1e6 * np.outer(X[:, 0] ** 2, 1 + T), 1e-3 * np.outer(X[:, 0] + X[:, 1], 1 + T)]
    )
    model, small = PODPCE([(0, 1)] * 2, solver=solver).fit(X, Y), np.arange(120) >= 60
    assert_allclose(model.predict(X), Y, rtol=1e-7)
    assert_allclose(model.basis(X) @ model.coef_, Y, rtol=1e-7)
    assert_allclose(
        model.pod_.inverse_transform(model.pce_.predict(X)) * model.scale_, Y, rtol=1e-7
    )
    assert_allclose(model.variance_[[0, 60]], [1e12 * 4 / 45, 1e-6 / 6])
    assert_allclose(
        model.gradient(X)[:, 0, [0, 60]],
        np.column_stack([2e6 * X[:, 0], [1e-3] * 50]),
        rtol=1e-6,
    )
    assert_allclose(
        [model.shapley(where=small), model.shapley(where=~small)],
        [[0.5, 0.5], [1, 0]],
        atol=1e-8,
    )
    assert_allclose(model.main_effect("x1", [0.25])[1][0, [0, 60]], [1e6 / 3, 0.75e-3])
    assert model.validate(where=small).error < 1e-12 and model.mindex_.shape[1] == 2
    if solver != "omp":
        assert_allclose(
            model.sobol(0.9).aggregate(small).first_interval, 0.5, atol=1e-5
        )
        assert model.suggest(3).shape == (3, 2)


@pytest.mark.parametrize("transform", [None, "log"])
def test_select_agrees_with_the_whole(transform):
    X = sample_uniform(40, 2)
    Y = (1 + SHAPES["kink"](X)).reshape(40, 6, 10)
    model = PODPCE(weights=1 + T.reshape(6, 10), output_transform=transform).fit(X, Y)
    mask, sampling = T.reshape(6, 10) > 0.7, 1e-3 if transform else 1e-9
    for index in (mask, np.s_[:, 2], (3, 4)):
        part, selected = model.select(index), np.zeros((6, 10), bool)
        selected[index] = True
        assert_allclose(part.mean_, model.mean_[index], rtol=sampling)
        assert_allclose(
            part.predict_interval(X[:1])[0][0],
            model.predict_interval(X[:1])[0][0][index],
        )
        assert_allclose(part.validate().error, model.validate(where=selected).error)
        assert_allclose(
            part.sobol().aggregate().total,
            model.sobol().aggregate(selected).total,
            atol=sampling,
        )
    with pytest.raises(ValueError, match="Cannot select"):
        model.select([99])


@pytest.mark.parametrize("solver", ["auto", "ols"])
def test_lognormal_field_in_physical_units(solver):
    X, b = (
        np.random.default_rng(0).normal(size=(40, 2)),
        np.array([T, np.full(60, 0.5)]),
    )
    model = PODPCE([stats.norm()] * 2, output_transform="log", solver=solver).fit(
        X, 3 * np.exp(X @ b)
    )
    exact = stats.lognorm(np.hypot(*b), scale=3)
    assert_allclose([model.mean_, model.variance_], exact.stats(), rtol=1e-3)
    assert_allclose(model.quantile(0.9), exact.ppf(0.9), rtol=2e-3)
    assert_allclose(model.exceedance(5), exact.sf(5), atol=1e-3)
    assert_array_equal(model.exceedance(-1), 1)
    assert_allclose(model.gradient(X), model.predict(X)[:, None] * b, atol=1e-9)
    first = np.expm1(b**2) / np.expm1(np.sum(b**2, axis=0))
    sobol = model.sobol(0.9)
    assert_allclose([sobol.first, sobol.total], [first, 1 - first[::-1]], atol=3e-3)
    assert_allclose(sobol.second[0, 1], 1 - first.sum(axis=0), atol=3e-3)
    assert_allclose(
        sobol.aggregate().first, first @ exact.var() / exact.var().sum(), atol=3e-3
    )
    assert (sobol.first_interval[0] <= first + 1e-12).all() and (
        first <= sobol.first_interval[1] + 1e-12
    ).all()
    assert_allclose(
        model.shapley(by_point=True), (first + 1 - first[::-1]) / 2, atol=0.015
    )
    assert_allclose(
        model.main_effect("x0", [1.0])[1][0], 3 * np.exp(T + 0.125), rtol=1e-3
    )


def test_transformed_validation_and_bands_are_physical():
    rng = np.random.default_rng(0)
    X = rng.random((1200, 2))
    Y = np.exp(2 * X[:, :1] * T + X[:, 1:] + rng.normal(0, 0.1, (1200, 1)))
    model = PODPCE([(0, 1)] * 2, output_transform="log").fit(X[:200], Y[:200])
    error = (
        np.mean((model.predict(X[200:]) - Y[200:]) ** 2) / Y[200:].var(axis=0).mean()
    )
    assert_allclose(model.validate(X[200:], Y[200:]).error, error)
    assert_allclose(model.validate().error, error, rtol=0.4)
    last = PCE([(0, 1)] * 2, output_transform="log").fit(X[:200], Y[:200, -1])
    assert_allclose(last.unexplained_variance_, 0.01 * np.mean(Y[:, -1] ** 2), rtol=0.3)
    lower, upper = model.predict_interval(X[200:])
    assert (
        lower.min() > 0
        and 0.85 < np.mean((lower <= Y[200:]) & (upper >= Y[200:])) < 0.95
    )


def test_sqrt_takes_zeros_and_log_names_it():
    X = sample_uniform(20, 1)
    Y = np.outer(X[:, 0] ** 2, T)
    model = PODPCE([(0, 1)], output_transform="sqrt").fit(X, Y)
    assert_allclose([model.mean_, model.variance_], [T / 3, T**2 * 4 / 45], rtol=1e-4)
    assert np.isnan(model.sobol().first[0, 0])
    with pytest.raises(ValueError, match=r"holds 0 in run 0.*'sqrt'"):
        PODPCE(output_transform="log").fit(X, Y)
    with pytest.raises(ValueError, match="Unknown output_transform"):
        PODPCE(output_transform="ln").fit(X, Y)


def test_dependent_lognormal():
    C = [[1, 0.5], [0.5, 1]]
    X = design([stats.norm()] * 2, 20, correlation=C)
    model = PCE([stats.norm()] * 2, correlation=C, output_transform="log").fit(
        X, np.exp(X.sum(axis=1) / 2)
    )
    assert_allclose(
        [model.mean_, model.variance_], stats.lognorm(0.75**0.5).stats(), rtol=1e-3
    )
    assert_allclose(model.shapley(), 0.5, atol=0.01)


def test_negative_predictions_are_named():
    X = sample_uniform(40, 1)
    model = PCE(order=1, solver="ols").fit(X, np.exp(6 * X[:, 0]))
    with pytest.warns(UserWarning, match="negative.*output_transform"):
        model.predict(X)
    assert "output_transform='log'" in str(model)
    with warnings.catch_warnings(action="error"):
        PCE(order=1, solver="ols").fit(X, np.exp(6 * X[:, 0]) - 5).predict(X)


SWITCHES = [
    stats.bernoulli(0.5),
    stats.randint(0, 2),
    stats.rv_discrete(values=([0, 1], [0.5, 0.5])),
    Categorical([0, 1]),
]


@pytest.mark.parametrize("solver", ["auto", "ols", "lars"])
@pytest.mark.parametrize("switch", SWITCHES)
def test_fair_switch(switch, solver):
    X = design([switch, (0, 1)], 30).to_numpy()
    model = PCE([switch, (0, 1)], solver=solver).fit(X, X.sum(axis=1))
    assert_allclose([model.variance_, *model.sobol().first], [1 / 3, 0.75, 0.25])
    assert_allclose(model.exceedance(1.5), 0.25, atol=1e-3)
    assert "x0" in str(model)
    with pytest.raises(ValueError, match="none of its levels"):
        model.predict([[0.5, 0.5]])


@pytest.mark.parametrize(
    "distribution", [stats.binom(12, 0.3), stats.poisson(4), stats.randint(1, 200)]
)
def test_counts(distribution):
    X, k = design([distribution, (0, 1)], 60).to_numpy(), np.arange(400)
    model = PCE([distribution, (0, 1)]).fit(X, np.log1p(X[:, 0]) + X[:, 1])
    assert_allclose(model.mean_, distribution.pmf(k) @ np.log1p(k) + 0.5, rtol=5e-3)
    assert not (model.suggest(5)[:, 0] % 1).any()
    with pytest.raises(ValueError, match="between the levels"):
        quadrature([distribution], 2)


@pytest.mark.parametrize(("solver", "order"), [("auto", None), ("auto", 2), ("ols", 2)])
def test_text_levels_have_no_order(solver, order):
    effect = dict(zip("abcdefgh", [3.0, -2, 5, 0, 1, -4, 2, 7], strict=True))
    inputs = {"metal": Categorical(list(effect)), "x": (0, 1)}
    X, values = design(inputs, 80), np.array(list(effect.values()))
    y = X["metal"].map(effect) * X["x"] + 1e-3 * np.sin(9 * X["x"])
    model = PCE(inputs, solver=solver, order=order).fit(X, y)
    assert_allclose(
        model.variance_, np.mean(values**2) / 3 - values.mean() ** 2 / 4, rtol=1e-3
    )
    assert_allclose(model.predict([["c", 0.5]]), 2.5, atol=5e-3)
    assert model.validate().error < 1e-5 and set(model.suggest(6)["metal"]) <= set(
        effect
    )
    assert_allclose(model.main_effect("metal")[1], values / 2, atol=2e-3)
    only = model.with_inputs({"metal": Categorical(["h", "a"], [0.25, 0.75])})
    assert_allclose(only.mean_, 2, atol=2e-3)
    assert_allclose(PCE(solver=solver, order=order).fit(X, y).predict(X), y, atol=5e-3)
    with pytest.raises(ValueError, match="'z' in row 0"):
        model.predict([["z", 0.5]])
    with pytest.raises(ValueError, match="No run has metal = 'h'"):
        model.fit(X[X["metal"] != "h"], y[X["metal"] != "h"])


def test_text_that_is_no_category_is_refused():
    X = pd.DataFrame({"name": [f"case{i}" for i in range(20)], "x": T[:20]})
    with pytest.raises(ValueError, match="make it the index"):
        PCE().fit(X, T[:20])
    with pytest.raises(ValueError, match="'Tin', 'tin'"):
        PCE().fit(X.assign(name=["Tin"] + ["tin"] * 19), T[:20])
    with pytest.raises(ValueError, match="n/a"):
        PCE().fit(pd.DataFrame({"x": [*T[:19], "n/a"]}), T[:20])


@pytest.mark.parametrize("solver", ["auto", "ols"])
def test_factorial_is_predicted_between_its_levels(solver):
    grid = np.stack(np.meshgrid(*[[0, 0.5, 1]] * 3), axis=-1).reshape(-1, 3)
    model, X = (
        PCE(solver=solver).fit(grid, np.exp(grid @ [0.5, 0.3, 0.2])),
        sample_uniform(50, 3),
    )
    assert_allclose(model.predict(X), np.exp(X @ [0.5, 0.3, 0.2]), rtol=0.01)


@pytest.mark.parametrize("inputs", [None, [stats.norm(0, 1), (0, 2)]])
@pytest.mark.parametrize("solver", ["auto", "ols"])
def test_with_inputs_on_a_polynomial(inputs, solver):
    X = design([stats.norm(0, 1), (0, 2)], 100).to_numpy()
    model = PODPCE(inputs, solver=solver).fit(X, np.outer(X[:, 0] * X[:, 1], 1 + T))
    before, new = (
        model.mean_,
        model.with_inputs({"x0": stats.norm(0.5, 0.2), "x1": (1, 2)}),
    )
    parts = np.array([0.04 * 1.5**2, 0.25 / 12, 0.04 / 12])
    assert_allclose([new.mean_[0], new.variance_[0]], [0.75, parts.sum()])
    assert_allclose(
        new.sobol(0.9).aggregate().first_interval,
        [parts[:2] / parts.sum()] * 2,
        atol=1e-6,
    )
    assert_allclose(new.pod_.inverse_transform([new.pce_.mean_])[0], new.mean_)
    assert_array_equal(new.predict([[0.3, 1.2]]), model.predict([[0.3, 1.2]]))
    assert_array_equal(model.mean_, before)


def test_with_inputs_on_a_learned_map():
    X = design([(0.1, 5)], 30)
    model = PCE([(0.1, 5)]).fit(X, np.log(X["x0"]))
    new = model.with_inputs({"x0": stats.lognorm(0.3)})
    assert_allclose(
        [new.mean_, new.variance_, new.quantile(0.5)], [0, 0.09, 0], atol=1e-4
    )
    for changes, cause in [
        ({"x0": (3, 8)}, "beyond the runs"),
        ({"q": (0, 1)}, "Unknown input"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.with_inputs(changes)


def test_failures_along_a_diagonal_and_at_a_level():
    inputs = {
        "a": (0, 1),
        "b": (0, 1),
        "scheme": Categorical(["up", "central", "quick"]),
    }
    X = design(inputs, 120)
    y = np.sin(3 * X["a"]) + X["b"]
    # Runs locate a boundary only to within their spacing, so none is just inside it.
    total = X["a"] + X["b"]
    is_kept = ~total.between(1.4, 1.5)
    model = PCE(inputs).fit(X[is_kept], y.mask(total > 1.5)[is_kept])
    points = sample_uniform(20_000, 3) * [1, 1, 0]
    regions = FailureRegions.from_record(model.cross_validation_.record)
    assert regions.mask_risky(points)[points.sum(axis=1) > 1.5].all()
    assert (
        "biased" in str(model)
        and (model.suggest(20)[["a", "b"]].sum(axis=1) < 1.5).all()
    )
    assert "scheme = quick" in str(
        PCE(inputs).fit(X, y.mask((X["scheme"] == "quick") & (X["a"] > 0.4)))
    )
    assert "biased" not in str(PCE(inputs).fit(X, y.mask(X.index % 17 == 0)))
