"""Saved models: bit for bit, every method, damage, and released files."""

import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone

from podpce import PCE, PODPCE, Categorical, design, load, quadrature
from podpce.serialization.schema import KINDS

DATA = Path(__file__).parent / "data"
VERSION_1, VERSION_2 = DATA / "version1.podpce", DATA / "version2.podpce"
T = np.linspace(0, 1, 40)
X = design({"a": (1, 2), "b": (0, 1)}, 30)
A, B = X.to_numpy().T[:, :, None]
Y = A * np.exp(-B * T)
DISTRIBUTIONS = {
    "a": stats.rv_histogram(([1, 3], [1, 1.4, 2]), density=False),
    "b": stats.t(3, 0.5, 0.2),
    "n": stats.rv_discrete(values=([1, 2, 5], [0.5, 0.25, 0.25])),
    "m": Categorical(["x", "y", "z"]),
}


def with_distributions():
    runs = design(DISTRIBUTIONS, 40)
    return PCE(DISTRIBUTIONS).fit(
        runs, np.exp(runs["a"]) * runs["n"] + np.tanh(runs["b"]) * (runs["m"] == "y")
    ), runs


def fit_quadrature():
    nodes, w = quadrature([(1, 2), (0, 1)], 3)
    return PCE([(1, 2), (0, 1)], solver="quadrature").fit(
        nodes, np.exp(nodes), w
    ), nodes


def fit_labelled():
    field = xr.DataArray(Y, {"day": pd.date_range("2020", periods=40)}, ("run", "day"))
    return PODPCE(output_transform="log").fit(
        X, xr.Dataset({"u": field, "v": 1e-8 * (1 + field**2)})
    ), X


MODELS = {
    "field": lambda: (PODPCE().fit(X, Y), X),
    "masks and failures": lambda: (
        PODPCE(scale=1 + T).fit(X, np.where((T > 0.8) | (A > 1.9), np.nan, Y)),
        X[:9],
    ),
    "mass matrix": lambda: (
        PODPCE(
            weights=sparse.diags_array([1.0, 4, 1], offsets=[-1, 0, 1], shape=(40, 40)),
            order=2,
        ).fit(X, Y),
        X,
    ),
    "dependent": lambda: (
        PCE(
            [(1, 2), (0, 1)],
            correlation=pd.DataFrame([[1, 0.5], [0.5, 1]]),
            solver="omp",
        ).fit(X, Y[:, :3]),
        X,
    ),
    "constant": lambda: (PODPCE().fit(X, 0 * Y), X),
    "selected what-if": lambda: (
        PODPCE(order=3)
        .fit(X, Y)
        .with_inputs({"a": stats.norm(1.5, 0.1)})
        .select([3, 30]),
        X,
    ),
    "distributions": with_distributions,
    "quadrature": fit_quadrature,
    "labelled": fit_labelled,
}
METHODS = [
    lambda m, x: m.predict(x),
    lambda m, x: m.predict(x[:1]),
    lambda m, x: m.gradient(x),
    lambda m, x: [m.mean_, m.variance_, m.unexplained_variance_],
    lambda m, x: m.terms(),
    lambda m, x: m.validate().by_run,
    lambda m, x: m.predict_interval(x),
    lambda m, x: m.sobol(0.9).aggregate().total_interval,
    lambda m, x: m.shapley(),
    lambda m, x: m.quantile(0.9),
    lambda m, x: m.suggest(2),
    lambda m, x: (
        m.label(m.predict(x)).to_dict()
        if hasattr(m, "pod_") and m.output_transform
        else 0
    ),
    lambda m, x: repr(m),
]


def call_method(method, model, x):
    try:
        return method(model, x)
    except ValueError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore:Inputs .* take their distribution")
@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same(tmp_path, name):
    model, x = MODELS[name]()
    if name != "field":  # which must validate after loading
        call_method(METHODS[6], model, x)
    model.save(path := tmp_path / "model.podpce")
    loaded = load(path)
    assert (
        type(loaded) is type(model)
        and clone(loaded).get_params().keys() == model.get_params().keys()
    )
    for method in METHODS:
        expected, actual = (call_method(method, m, x) for m in (model, loaded))
        assert (
            expected == actual
            if isinstance(expected, dict)
            else assert_array_equal(expected, actual) is None
        )
    assert_array_equal(pickle.loads(pickle.dumps(loaded)).predict(x), model.predict(x))
    if hasattr(model, "pod_"):
        assert_allclose(loaded.pod_.modes_, model.pod_.modes_)


def create_fixture_study():
    """Return the runs of the committed file, whose outputs are polynomials."""
    inputs = {"a": (1, 2), "b": stats.norm(0, 1), "m": Categorical(["x", "y"])}
    runs = design(inputs, 16)
    a, b, m = runs["a"], runs["b"], runs["m"] == "y"
    u = xr.DataArray(
        np.outer(a, T[:4]) + np.outer(b, [1] * 4), {"t": T[:4]}, ("run", "t")
    )
    return inputs, runs, xr.Dataset({"u": u, "v": ("run", 1e-6 * (a + m))})


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2], ids=lambda path: path.stem)
def test_a_file_of_each_version_matches_closed_forms(path):
    model, (_, runs, outputs) = load(path), create_fixture_study()
    assert_allclose(model.predict([[1.5, 2, "y"]])[0], [*(1.5 * T[:4] + 2), 2.5e-6])
    assert_allclose(model.label(model.variance_)["u"], T[:4] ** 2 / 12 + 1)
    assert_allclose(model.sobol().aggregate("v").first, [0.25, 0, 0.75], atol=1e-9)
    assert (
        model.validate().error < 1e-12 and model.validate(runs, outputs).error < 1e-12
    )
    assert_allclose(model.predict_interval(runs), [model.predict(runs)] * 2, atol=1e-6)
    assert_allclose(model.with_inputs({"a": (1, 1.5)}).mean_[-1], 1.75e-6)
    assert len(model.suggest(2)) == 2


@pytest.mark.filterwarnings("ignore:Inputs .* take their distribution")
@pytest.mark.parametrize(
    "path", sorted(DATA.glob("format1/*.podpce")), ids=lambda path: path.stem
)
def test_a_format_1_file_gives_its_stored_results(tmp_path, path):
    model, x = load(path), pd.read_csv(path.with_suffix(".csv"))
    with np.load(path.with_suffix(".npz")) as expected:
        assert_allclose(model.predict(x), expected["predict"], rtol=1e-8)
        assert_allclose(model.mean_, expected["mean"], rtol=1e-8)
        assert_allclose(model.variance_, expected["variance"], rtol=1e-8)
        if "total" in expected:
            assert_allclose(model.sobol().total, expected["total"], atol=1e-8)
    lower, upper = model.predict_interval(x)
    assert (lower <= model.predict(x)).all() and (model.predict(x) <= upper).all()
    model.save(tmp_path / "migrated.podpce")
    migrated = load(tmp_path / "migrated.podpce")
    for method in METHODS:
        expected, actual = (call_method(method, m, x) for m in (model, migrated))
        np.testing.assert_equal(np.asarray(actual), np.asarray(expected))
        if isinstance(expected, str) and method is not METHODS[-1]:
            assert "need independent inputs" in expected


def test_the_written_schema_lists_every_kind_and_key():
    notebook = json.loads(
        (DATA.parents[1] / "nbs/serialization/01_schema.ipynb").read_text("utf-8")
    )
    text = "".join(line for cell in notebook["cells"] for line in cell["source"])
    rows = re.findall(r"^\| `([\w-]+)` \|(?: `([\w ]+)`)? \|", text, re.MULTILINE)
    documented = {kind: set(keys.split()) for kind, keys in rows}
    for name, kind in KINDS.items():
        assert documented[name] == set(kind.attributes) - {"posterior"}, name


def test_kinds_keep_their_version_2_keys():
    expected = json.loads(VERSION_2.with_suffix(".json").read_text())
    actual = {name: sorted(KINDS[name].attributes) for name in expected}
    assert actual == expected, "Raise FORMAT_VERSION, and add a migration."


def rewrite_document(source, path, old, new):
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(path, "w") as changed:
        assert old in original.read("model.json")
        for name in original.namelist():
            content = original.read(name)
            changed.writestr(
                name, content.replace(old, new) if name == "model.json" else content
            )
    return path


@pytest.mark.parametrize(
    ("source", "old", "new", "cause"),
    [
        (VERSION_1, b'"podpce"', b'"other"', "no podpce model"),
        (VERSION_1, b'"version": 1', b'"version": 0', "no podpce model"),
        (VERSION_1, b'"ScipyLaw"', b'"eval"', "damaged"),
        (VERSION_1, b'"name": "norm"', b'"name": "test"', "damaged"),
        (VERSION_2, b'"version": 2', b'"version": 3', "newer"),
        (VERSION_2, b'"scipy"', b'"eval"', "damaged"),
        (VERSION_2, b'"name": "norm"', b'"name": "test"', "damaged"),
    ],
)
def test_newer_and_foreign_files(tmp_path, source, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        load(rewrite_document(source, tmp_path / "changed", old, new))


def test_damage_is_detected_or_harmless(tmp_path):
    original, rng, path = (
        VERSION_1.read_bytes(),
        np.random.default_rng(0),
        tmp_path / "damaged",
    )
    expected = load(VERSION_1).coef_
    for content in [b"", original[: len(original) // 2], pickle.dumps(PCE())]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            load(path)
    for index in rng.integers(len(original), size=60):
        path.write_bytes(
            original[:index] + bytes([original[index] ^ 4]) + original[index + 1 :]
        )
        actual = call_method(lambda *_: load(path).coef_, None, None)
        assert (
            "damaged" in actual
            if isinstance(actual, str)
            else np.array_equal(actual, expected)
        )


def test_a_refused_save_leaves_the_old_file(tmp_path):
    class Custom(stats.rv_continuous):
        def _cdf(self, x):
            return x - 1

        def _ppf(self, q):
            return q + 1

    (path := tmp_path / "model.podpce").write_text("old")
    with pytest.raises(ValueError, match="rv_histogram"):
        PCE([Custom(a=1, b=2)(), None], order=1, solver="ols").fit(X, Y[:, 0]).save(
            path
        )
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
