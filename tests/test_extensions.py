"""Every pair of a regressor and an output transform, through every interface."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from podpce import PCE, PODPCE, Categorical, design, load
from podpce.surrogate.fitting import OUTPUT_TRANSFORMS, SOLVERS
from podpce.viz import write_report

INPUTS = {"a": (1, 2), "b": (0, 1)}
T = np.linspace(0, 1, 12)
X = design(INPUTS, 40)
HAS_NO_POSTERIOR = {"lars", "omp"}


def simulate(X):
    a, b = np.asarray(X, dtype=float).T[:, :, None]
    return (a + b * T) ** 2


def integrate_indices():
    """Return the mean, the variance and the first-order indices, by Gauss's rule."""
    nodes, w = np.polynomial.legendre.leggauss(5)
    unit, w = (nodes + 1) / 2, w / 2
    y = (1 + unit[:, None, None] + unit[:, None] * T) ** 2
    mean = w @ (w @ y)
    variance = w @ (w @ y**2) - mean**2
    effects = np.array([w @ y, np.tensordot(w, y, 1)]) - mean
    return mean, variance, w @ effects**2 / variance


@pytest.mark.parametrize("transform", [None, *OUTPUT_TRANSFORMS])
@pytest.mark.parametrize("solver", sorted(set(SOLVERS) - {"quadrature"}))
def test_pair_works_through_every_interface(tmp_path, solver, transform):
    model = PODPCE(INPUTS, solver=solver, output_transform=transform)
    model.fit(X, simulate(X)).save(tmp_path / "model.podpce")
    loaded, X_test = load(tmp_path / "model.podpce"), design(INPUTS, 200, seed=1)
    assert_array_equal(loaded.predict(X_test), model.predict(X_test))
    assert loaded.validate(X_test, simulate(X_test)).error < 1e-5
    assert loaded.validate().error < 1e-4

    mean, variance, first = integrate_indices()
    assert_allclose([loaded.mean_, loaded.variance_], [mean, variance], rtol=5e-3)
    assert_allclose(loaded.sobol().first, first, atol=5e-3)
    assert_allclose(
        loaded.gradient([[1.5, 0.5]])[0],
        np.outer([1, 0], 3 + T) + np.outer([0, 1], (3 + T) * T),
        atol=0.01,
    )

    if solver in HAS_NO_POSTERIOR:
        with pytest.raises(ValueError, match="need a posterior"):
            loaded.predict_interval(X_test)
    else:
        lower, upper = loaded.predict_interval(X_test)
        assert np.mean((lower <= simulate(X_test)) & (simulate(X_test) <= upper)) > 0.75
        assert (upper - lower).mean() < 0.01 * np.sqrt(variance.mean())
    explorer = loaded.explore()
    before = bytes(explorer.image.value)
    explorer.controls["a"].value = 1.1
    assert bytes(explorer.image.value) != before and not explorer.message.value


def test_gaussian_process_with_levels_quantities_and_noise(tmp_path):
    inputs = INPUTS | {"metal": Categorical(["tin", "lead", "zinc"])}
    runs, rng = design(inputs, 1090), np.random.default_rng(0)
    shift = (
        runs["metal"].map({"tin": 0.0, "lead": 2.0, "zinc": 1.0}).to_numpy()[:, None]
    )
    Y = np.hstack(
        [simulate(runs[["a", "b"]]) + shift, 1e-8 * runs[["b"]].to_numpy() * (1 + T)]
    )
    Y[:, :12] += rng.normal(0, 0.05, (len(Y), 1))
    model = PODPCE(inputs, solver="gp").fit(runs[:90], Y[:90])
    is_small = np.arange(24) >= 12

    assert_allclose(model.sobol().aggregate(is_small).total, [0, 1, 0], atol=5e-3)
    assert_allclose(model.unexplained_variance_[0], 0.05**2, rtol=0.7)
    lower, upper = model.predict_interval(runs[90:])
    assert 0.8 < np.mean(((lower <= Y[90:]) & (upper >= Y[90:]))[:, :12]) < 0.98
    assert np.isnan(model.gradient(runs[:1])[0, 2]).all()
    assert len(model.suggest(3)) == 3
    assert_allclose(model.with_inputs({"b": (0, 0.5)}).mean_[12], 0.25e-8, rtol=1e-3)
    write_report(model, tmp_path / "report.html")
    assert "figure is left out" not in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "settings", [{"solver": "gp"}, {"output_transform": "box-cox"}]
)
@pytest.mark.parametrize("estimator", [PCE, PODPCE])
def test_constant_output(estimator, settings):
    model = estimator(INPUTS, **settings).fit(X, np.full((40, 3), 2.0))
    assert_allclose(model.predict_interval(X[:1]), 2)
    assert not model.variance_.any() and model.validate().error == 0


def test_gaussian_process_fits_separate_outputs_as_if_alone():
    noisy = X["a"] + np.random.default_rng(0).normal(0, 0.3, len(X))
    both = PCE(INPUTS, solver="gp").fit(X, np.column_stack([X.sum(axis=1), noisy]))
    assert_allclose(
        both.predict(X)[:, 1],
        PCE(INPUTS, solver="gp").fit(X, noisy).predict(X),
        rtol=1e-3,
    )


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="order=2 has no meaning"):
        PCE(solver="gp", order=2).fit(X, X["a"])
    with pytest.raises(ValueError, match="limit of 5,000"):
        PCE(solver="gp").fit(np.arange(5001.0)[:, None], np.arange(5001.0))
    with pytest.raises(ValueError, match=r"holds -1 in run 3.*'box-cox'"):
        PCE(output_transform="box-cox").fit(X, X["a"].mask(X.index == 3, -1))
