"""How often podpce's error estimates, bands and intervals are right.

Usage: trust.py [DESIGNS]
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from problems import SUITES, Trial, sample_function_trial
from scipy import stats
from scipy.stats import gmean, qmc

from podpce import PCE, PODPCE
from podpce.examples import Ishigami, SobolG
from podpce.inputs.dependence import compute_rank_tests


def sample_noisy_study(name: str, seed: int) -> Trial:
    """Draw a study whose test runs are as noisy as its training runs."""
    study = sample_function_trial(name, seed, noise=0.2)
    noise = np.random.default_rng([seed, 1]).normal(size=len(study.Y_test))
    return study._replace(Y_test=study.Y_test + 0.2 * study.Y_test.std() * noise)


def sample_pure_noise(seed: int) -> Trial:
    """Draw 50 runs of 10 inputs that have no effect."""
    rng = np.random.default_rng(seed)
    X, y = rng.random((2050, 10)), rng.normal(size=2050)
    return Trial(None, X[:50], y[:50], X[50:], y[50:])


STUDIES = {
    **SUITES["fields"],
    **{
        n: SUITES["functions"][n] for n in ("Borehole", "Franke1", "Piston", "RobotArm")
    },
    "Ishigami + 20% noise": partial(sample_noisy_study, "Ishigami"),
    "pure noise": sample_pure_noise,
}


def measure_calibration(study: Trial) -> list[float]:
    """Return the estimated and true errors, and both bands' coverage."""
    model = (PCE if study.Y.ndim == 1 else PODPCE)(study.distributions).fit(
        study.X, study.Y
    )
    covered = []
    for whole_field in (False, True):
        lower, upper = model.predict_interval(study.X_test, whole_field=whole_field)
        inside = (lower <= study.Y_test) & (study.Y_test <= upper)
        inside = inside.reshape(len(inside), -1)[
            :, np.ravel(model.variance_ > 0) | (study.Y.ndim == 1)
        ]
        covered.append(np.mean(inside.all(axis=1) if whole_field else inside))
    return [
        model.validate().error,
        study.compute_error(model.predict(study.X_test)),
        *covered,
    ]


def map_seeds(job: Callable[[int], object], design_count: int) -> np.ndarray:
    """Run a job for each seed, on all cores."""
    return np.array(Parallel(-1)(delayed(job)(seed) for seed in range(design_count)))


def report_bands(studies: dict[str, Callable[[int], Trial]], design_count: int) -> None:
    """Print the table of error estimates and bands."""
    print("\n| study | `validate()` | unseen | ratio | 90% band | whole field |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, sample in studies.items():
        results = map_seeds(
            lambda seed, sample=sample: measure_calibration(sample(seed)), design_count
        )
        estimate, true = gmean(results[:, :2])
        pointwise, simultaneous = results[:, 2:].mean(0)
        errors = f"{estimate:.2g} | {true:.2g} | {estimate / true:.1f}"
        print(
            f"| {name} | {errors} | {pointwise:.0%} | {simultaneous:.0%} |", flush=True
        )


class Sines:
    """Two sines, an interaction, and two inputs with no effect."""

    inputs = ((-1, 1),) * 5
    _partial_variances = np.array([1 / 2, 1 / 8, 1 / 9])
    variance = _partial_variances.sum()
    first = np.array([1 / 2, 1 / 8, 0, 0, 0]) / variance
    total = first + np.array([0, 1, 1, 0, 0]) / 9 / variance

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Evaluate."""
        return (
            np.sin(np.pi * X[:, :2]) @ [1, 0.5]
            + np.cos(np.pi * X[:, 1]) * X[:, 2] * (2 / 3) ** 0.5
        )


def measure_index_coverage(
    f: Ishigami, run_count: int, noise: float, seed: int
) -> list[float]:
    """Return the fraction of exact indices that are covered, and the mean width."""
    rng = np.random.default_rng([seed, run_count])
    X = qmc.scale(
        qmc.LatinHypercube(len(f.inputs), rng=rng).random(run_count),
        *np.transpose(f.inputs),
    )
    y = f(X) + noise * np.sqrt(f.variance) * rng.normal(size=run_count)
    sobol = PCE(list(f.inputs)).fit(X, y).sobol(level=0.9)
    lower, upper = np.hstack([sobol.first_interval, sobol.total_interval])
    exact = np.append(f.first, f.total)
    return [np.mean((lower <= exact) & (exact <= upper)), np.mean(upper - lower)]


def report_index_intervals(design_count: int) -> None:
    """Print the table of Sobol intervals."""
    print("\n| function | noise | covered, 50 runs | 150 | width, 50 runs | 150 |")
    print("| --- | --- | --- | --- | --- | --- |")
    functions = {
        "Ishigami": Ishigami(),
        "g-function": SobolG((0, 1, 4.5, 99)),
        "sines": Sines(),
    }
    for name, f in functions.items():
        for noise in (0, 0.2):
            small, large = (
                map_seeds(
                    partial(measure_index_coverage, f, n, noise), design_count
                ).mean(0)
                for n in (50, 150)
            )
            cells = f"{small[0]:.0%} | {large[0]:.0%} | {small[1]:.2g} | {large[1]:.2g}"
            print(f"| {name} | {noise:.0%} | {cells} |", flush=True)


def report_false_positives(trial_count: int = 1000) -> None:
    """Print the maximum false positive rate of the test for dependence."""
    rng, rates = np.random.default_rng(0), {}
    for n in (5, 12, 30, 100, 1000):
        for d in (2, 5, 15, 50):
            flags = [
                compute_rank_tests(rng.random((n, d))).max() > 1
                for _ in range(trial_count)
            ]
            rates[n, d] = np.mean(flags)
    worst = max(rates, key=rates.get)
    print(f"\nFalse alarms: at most {rates[worst]:.1%}, at (runs, inputs) = {worst}.")


def report_tail_errors() -> None:
    """Print the errors in the tails of a normal and of a chi-squared output."""
    q = np.array([0.05, 0.5, 0.95])
    print("\n| output | inputs | `quantile`, over the spread | `exceedance` |")
    print("| --- | --- | --- | --- |")
    for dim in (1, 3, 10):
        X = np.random.default_rng(0).normal(size=(200, dim))
        cases = [(X, stats.norm(0, dim**0.5)), (X**2, stats.chi2(dim))]
        for terms, distribution in cases:
            model = PCE([stats.norm()] * dim).fit(X, terms.sum(axis=1))
            deviations = np.abs(model.quantile(q) - distribution.ppf(q))
            quantile_error = deviations.max() / distribution.std()
            exceedance_error = max(
                abs(model.exceedance(distribution.isf(p)) - p) for p in q
            )
            cells = f"{quantile_error:.0e} | {exceedance_error:.0e}"
            print(f"| {distribution.dist.name} | {dim} | {cells} |")


if __name__ == "__main__":
    design_count = int(sys.argv[1]) if sys.argv[1:] else 10
    report_bands(STUDIES, design_count)
    report_index_intervals(design_count)
    report_false_positives()
    report_tail_errors()
