"""Designs, suggestions, calibration and sensors."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from podpce import PCE, POD, PODPCE, Categorical, design
from podpce.analysis import sampling

T = np.linspace(0, 1, 40)


def test_design_is_latin_and_seeded():
    runs = design({"a": (2, 4), "b": stats.norm(1, 3)}, 25)
    slices = np.floor(
        25 * np.array([(runs["a"] - 2) / 2, stats.norm(1, 3).cdf(runs["b"])])
    )
    assert_array_equal(np.sort(slices), [np.arange(25)] * 2)
    assert runs.equals(design({"a": (2, 4), "b": stats.norm(1, 3)}, 25))
    for inputs, n, cause in [
        ([None], 5, "declared"),
        ([(0, 1)], 0, "at least"),
        ([(0, 1)], 10**9, "limit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            design(inputs, n)


def test_refit_keeps_an_undeclared_distribution():
    X = design([stats.norm()] * 2, 60, correlation=[[1, 0.8], [0.8, 1]])
    model = PCE().fit(X, X.sum(axis=1))
    with pytest.warns(UserWarning, match=r"inputs=model\.inputs_"):
        more = pd.concat([X, model.suggest(30)])
    assert more.index.is_unique and not more.duplicated().any()
    refit = PCE(model.inputs_).fit(more, more.sum(axis=1))
    assert_allclose(refit.variance_, X.sum(axis=1).var(ddof=0))
    with warnings.catch_warnings(action="error"):
        refit.suggest(1)


def test_suggest_fills_a_hole_and_refuses_clearly():
    x = np.append(np.linspace(0, 0.35, 12), np.linspace(0.65, 1, 12))
    model = PCE([(0, 1)]).fit(x, np.abs(np.sin(9 * x)))
    assert 0.4 < model.suggest(1)[0, 0] < 0.6
    assert_array_equal(model.suggest(4), model.suggest(4))
    assert PCE([(0, 1)]).fit(x, 0 * x).suggest(2).shape == (2, 1)
    with pytest.raises(ValueError, match="solver='auto'"):
        PCE([(0, 1)], solver="lars").fit(x, x).suggest(2)
    with pytest.raises(ValueError, match="limited"):
        model.suggest(10**6)


@pytest.fixture(scope="module")
def linear_study():
    A, X = (
        np.array([1 + T, np.sin(5 * T), T**2]),
        np.random.default_rng(0).normal(size=(30, 3)),
    )
    C = 0.5 + 0.5 * np.eye(3)
    return A, C, PODPCE([stats.norm()] * 3, correlation=C).fit(X, X @ A)


@pytest.mark.parametrize("size", [1.0, 1e-4])
def test_linear_gaussian_posterior(linear_study, size):
    (A, C, model), noise = linear_study, size * (0.1 + T)
    observed = np.where(np.arange(40) % 3, np.nan, [1, -1, 0.5] @ A)
    B = (A / noise)[:, ::3]
    covariance = np.linalg.inv(np.linalg.inv(C) + B @ B.T)
    result = model.calibrate(observed, noise)
    white = np.linalg.solve(
        np.linalg.cholesky(covariance),
        (result.samples - covariance @ B @ (observed / noise)[::3]).T,
    )
    assert result.converged and result.samples.shape == (4000, 3)
    assert_allclose(white.mean(axis=1), 0, atol=0.08)
    assert_allclose(np.cov(white), np.eye(3), atol=0.1)
    assert_array_equal(result.samples, model.calibrate(observed, noise[::3]).samples)


def test_calibration_says_when_it_failed(linear_study, monkeypatch):
    A, _, model = linear_study
    with pytest.warns(UserWarning, match="No inputs explain"):
        model.calibrate(np.cos(30 * T), 0.01)
    monkeypatch.setattr(sampling, "_LENGTHS", (4,))
    with pytest.warns(UserWarning, match="NOT converge"):
        result = model.calibrate(A[0], 0.1, draws=100)
    assert not result.converged and "NOT" in repr(result)


@pytest.mark.parametrize(
    ("observed", "noise", "cause"),
    [
        (T * np.nan, 1, "nothing"),
        (T[:3], 1, "one field"),
        (T, 0, "above zero"),
        (T + np.inf, 1, "infinite"),
    ],
)
def test_bad_measurements(linear_study, observed, noise, cause):
    with pytest.raises(ValueError, match=cause):
        linear_study[2].calibrate(observed, noise)


def test_many_gauges_do_not_average_away_the_surrogates_error():
    X, t = np.linspace(0, 1, 60), np.linspace(1, 2, 2000)
    ripple = 0.05 * np.sin(997 * X)
    model = PODPCE([(0, 1)], order=1, solver="ols").fit(X, np.outer(X + ripple, t))
    assert_allclose(
        model.calibrate(0.5 * t, 1e-3).samples.std(), ripple.std(), rtol=0.15
    )


def test_calibrating_levels_under_a_transform():
    inputs = {"metal": Categorical(["tin", "lead", "zinc"]), "x": (0, 1)}
    X = design(inputs, 30)
    rate = X["metal"].map({"tin": 1.0, "lead": 3.0, "zinc": 2.0})
    model = PODPCE(inputs, output_transform="log").fit(
        X, np.exp(np.outer(rate, T) + X[["x"]].to_numpy())
    )
    result = model.calibrate(np.exp(3 * T + 0.4), 0.05)
    assert (result.to_frame()["metal"] == "lead").all() and "lead (100%)" in repr(
        result
    )
    assert_allclose(
        result.samples[:, 1].std(), 0.05 / np.linalg.norm(np.exp(3 * T + 0.4)), rtol=0.1
    )


@pytest.mark.parametrize("unit", [1, 1j])
def test_fill_with_masks_and_scattered_gaps(unit):
    rng = np.random.default_rng(0)
    Y = (
        rng.normal(size=(30, 4))
        @ (rng.normal(size=(4, 60)) + unit * rng.normal(size=(4, 60)))
    ).reshape(30, 6, 10)
    Y[:, 0, :4] = np.nan
    pod = POD(center=True).fit(Y[:20])
    assert_allclose(
        pod.fill(np.where(rng.random((10, 6, 10)) < 0.7, np.nan, Y[20:])), Y[20:]
    )
    sensors, one = pod.sensors(6), np.full_like(Y[25], np.nan)
    one.flat[sensors] = Y[25].flat[sensors]
    assert len(set(sensors)) == 6 and sensors.min() >= 4 and len(pod.sensors(2)) == 2
    assert_allclose(pod.fill(one), Y[25])
    with pytest.raises(ValueError, match="no measurement"):
        pod.fill(np.nan * Y[:2])
    with pytest.raises(ValueError, match="Cannot place"):
        pod.sensors(57)
