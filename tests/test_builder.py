"""PCEBuilder against NumPy's Legendre series and tensor quadrature."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.polynomial import legendre
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from podpce import DomainScaler, PCEBuilder

rng = np.random.default_rng(0)


def test_terms_are_in_tesuract_order():
    grid = itertools.product(range(7), repeat=3)
    total = sorted((a for a in grid if sum(a) <= 6), key=lambda a: (sum(a), a[::-1]))
    assert_array_equal(PCEBuilder(6).compile(3).mindex, total)
    hyperbolic = [a for a in total if np.sqrt(a).sum() ** 2 <= 6 + 1e-9]
    assert_array_equal(
        PCEBuilder(6, mindex_type="hyperbolic").compile(3).mindex, hyperbolic
    )


def test_values_from_tesuract():
    builder = PCEBuilder(customM=[[0, 0], [2, 0], [2, 1]], coef=[0.759, 0.885, -0.877])
    assert_allclose(builder.polyeval([[0.733, 0.9]]), [0.78827783595])
    assert_allclose(builder.computeMoments(), [0.759, 0.2079202666666667])
    assert_allclose(builder.computeSobol(), [1.0, 0.24661023905317545])


@pytest.mark.parametrize("points", [1, 50, 30_000])
@pytest.mark.parametrize("normalized", [False, True])
def test_matrix(normalized, points):
    X = rng.uniform([0, -2, 1], [5, 10, 2], (points, 3))
    builder = PCEBuilder(5, normalized=normalized, a=[0, -2, 1], b=[5, 10, 2])
    Phi = builder.fit_transform(X)
    t = DomainScaler(3, [(0, 5), (-2, 10), (1, 2)]).fit_transform(X)
    factors = legendre.legvander(t, 5) * (
        np.sqrt(np.arange(6) + 0.5) if normalized else 1
    )
    assert_allclose(Phi, factors[:, np.arange(3), builder.mindex].prod(2), atol=1e-12)
    c = rng.normal(size=56)
    assert_allclose(builder.eval(X, c), Phi @ c, atol=1e-11)


@pytest.mark.parametrize(
    "settings",
    [
        {"order": 3},
        {"order": 3, "normalized": True},
        {"order": 3, "use_sklearn_poly_features": True},
        {"customM": [[1, 0], [0, 0], [2, 3]], "normalized": True},
        {"customM": np.array([[1, 2], [3, 0]], dtype=np.uint8)},
    ],
)
def test_statistics(settings):
    builder = PCEBuilder(**settings).compile(2)
    c, (t, w) = rng.normal(size=builder.nPCTerms), legendre.leggauss(5)
    grid = np.array(list(itertools.product(t, t)))
    assert_allclose(builder.normsq, np.kron(w, w) @ builder.transform(grid) ** 2)
    y, w = builder.polyeval(grid, c).reshape(5, 5), w / 2
    mean = w @ y @ w
    variance = w @ (y - mean) ** 2 @ w
    others = np.array([(w @ y - mean) ** 2 @ w, (y @ w - mean) ** 2 @ w])
    assert_allclose(builder.computeMoments(c), [mean, variance], atol=1e-13)
    assert_allclose(builder.computeSobol(c), 1 - others / variance)


def test_monomials_match_scikit_learn():
    X = rng.uniform(-1, 1, (9, 4))
    builder = PCEBuilder(3, use_sklearn_poly_features=True)
    assert_allclose(builder.fit_transform(X), PolynomialFeatures(3).fit_transform(X))


def test_life_cycle():
    builder = PCEBuilder(2, store_phi=True)
    assert builder.mindex is None
    X = rng.uniform(-1, 1, (4, 2))
    Phi = builder.transform(X)
    assert_allclose(builder.eval(c=np.ones(6)), Phi.sum(axis=1))
    assert np.isnan(builder.computeSobol([1, 0, 0, 0, 0, 0])).all()
    builder.order = 3
    assert pickle.loads(pickle.dumps(builder)).transform(X).shape == (4, 10)
    assert clone(builder).mindex is None
    with pytest.raises(ValueError, match="3 columns"):
        builder.transform(np.zeros((1, 3)))


def test_grid_search():
    x = rng.uniform(-1, 1, (40, 1))
    pipeline = make_pipeline(PCEBuilder(), LinearRegression())
    search = GridSearchCV(pipeline, {"pcebuilder__order": [1, 2, 3]}).fit(
        x, x[:, 0] ** 3
    )
    assert search.best_params_ == {"pcebuilder__order": 3}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"polytype": "Hermite"}, "polytype"),
        ({"mindex_type": "tensor"}, "mindex_type"),
        ({"order": -1}, "at least 0"),
        ({"order": 10**9}, "past the limit"),
        ({"order": 10**9, "mindex_type": "hyperbolic"}, "past the limit"),
        ({"customM": [[0, 0.5]]}, "fractional"),
        ({"customM": [[0, -1]]}, "negative"),
        ({"input_range": (1, 0)}, "low below high"),
        ({"input_range": (1, 2)}, "outside its bounds"),
        ({"a": 0}, "both of a and b"),
    ],
)
def test_invalid_parameters_raise(settings, message):
    with pytest.raises(ValueError, match=message):
        PCEBuilder(**settings).fit_transform(np.zeros((2, 2)))
