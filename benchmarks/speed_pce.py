"""The basis, prediction and least squares, beside PyTUQ, tesuract and OpenTURNS."""

import numpy as np
import openturns as ot
import tesuract
from pytuq.rv.pcrv import PCRV
from timing import TimingTable, measure_peak_bytes

from podpce import PCE, PCEBuilder
from podpce.pce.multi_indices import list_total_order

# inputs, order, points
LARGE = [
    (2, 20, 100_000),
    (4, 8, 50_000),
    (8, 4, 100_000),
    (20, 3, 20_000),
    (50, 2, 20_000),
]
SMALL = [(2, 2, 1), (3, 4, 1), (8, 4, 1), (2, 2, 10), (3, 4, 100), (5, 3, 1000)]
LARGE_FITS = [
    (2, 15, 20_000),
    (5, 6, 5000),
    (8, 4, 20_000),
    (20, 3, 5000),
    (50, 2, 5000),
]
SMALL_FITS = [(1, 3, 10), (2, 2, 20), (3, 4, 100), (5, 3, 300)]

rng = np.random.default_rng(0)


def format_case(dim: int, order: int, point_count: int) -> str:
    """Describe a shape."""
    return f"{dim} inputs, order {order}, {point_count:,} points"


def time_basis(table: TimingTable, dim: int, order: int, point_count: int) -> None:
    """Time the basis matrix."""
    X = rng.uniform(-1, 1, (point_count, dim))
    builder, peer_builder = PCEBuilder(order).fit(X), tesuract.PCEBuilder(order)
    pytuq = PCRV(1, dim, "LU", mi=builder.mindex)
    np.testing.assert_allclose(
        builder.transform(X[:9]), peer_builder.fit_transform(X[:9]), 0, 1e-9
    )
    peers = {
        "tesuract": lambda: peer_builder.fit_transform(X),
        "PyTUQ": lambda: pytuq.evalBases(X, 0),
    }
    table.add_row(
        format_case(dim, order, point_count), lambda: builder.fit_transform(X), peers
    )


def time_prediction(table: TimingTable, dim: int, order: int, point_count: int) -> None:
    """Time prediction."""
    term_count = len(list_total_order(dim, order))
    X_train = np.cos(rng.uniform(0, np.pi, (3 * term_count, dim)))
    y, X = rng.normal(size=len(X_train)), rng.uniform(-1, 1, (point_count, dim))
    model = PCE([(-1, 1)] * dim, order=order, solver="ols").fit(X_train, y)
    norms = np.sqrt(2 * model.mindex_ + 1).prod(axis=1)
    pytuq = PCRV(1, dim, "LU", mi=model.mindex_, cfs=model.coef_ * norms)
    distributions = [ot.Uniform()] * dim
    family = ot.OrthogonalProductPolynomialFactory(distributions)
    algorithm = ot.LeastSquaresExpansion(
        X_train, y[:, None], ot.JointDistribution(distributions), family, term_count
    )
    algorithm.run()
    openturns = algorithm.getResult().getMetaModel()
    np.testing.assert_allclose(model.predict(X[:9]), pytuq.evalPC(X[:9])[:, 0], 0, 1e-8)
    peers = {"PyTUQ": lambda: pytuq.evalPC(X), "OpenTURNS": lambda: openturns(X)}
    note = (
        f"{measure_peak_bytes(lambda: model.predict(X)) / 1e6:.0f} MB"
        if point_count > 1000
        else ""
    )
    table.add_row(
        format_case(dim, order, point_count), lambda: model.predict(X), peers, note
    )


def time_fit(table: TimingTable, dim: int, order: int, point_count: int) -> None:
    """Time least squares."""
    X, y = rng.uniform(-1, 1, (point_count, dim)), rng.normal(size=point_count)
    table.add_row(
        format_case(dim, order, point_count),
        lambda: PCE([(-1, 1)] * dim, order=order, solver="ols").fit(X, y),
        {"tesuract": lambda: tesuract.PCEReg(order=order, fit_type="linear").fit(X, y)},
    )


if __name__ == "__main__":
    for operation, benchmark, *suites in [
        ("basis", time_basis, LARGE, SMALL),
        ("predict", time_prediction, LARGE, SMALL),
        ("fit", time_fit, LARGE_FITS, SMALL_FITS),
    ]:
        for name, shapes, budget in zip(
            ("large", "small"), suites, (0.7, 0.1), strict=True
        ):
            table = TimingTable(f"{operation}, {name}", budget)
            for shape in shapes:
                benchmark(table, *shape)
            table.print_summary()
