"""What `suggest`, `calibrate` and `fill` achieve. Usage: next_steps.py [designs]."""

import sys
import time
import warnings
from functools import partial

import numpy as np
from problems import (
    FUNCTIONS,
    Trial,
    build_function,
    sample_function_trial,
    sample_trial,
    split_graetz_trial,
)
from scipy.stats import gmean
from trust import map_seeds

from podpce import PCE, POD, PODPCE, design

NONSMOOTH = ("Ackley", "FourBranch", "GenzContinuous", "GenzDiscontinuous", "SobolG")
POLYNOMIAL = ("Alemazkoor20D", "Rosenbrock")
MIN_ERROR = 1e-12


def compare_designs(name: str, seed: int) -> list[float]:
    """Return the errors of 90 runs: with `suggest`, a Latin hypercube, and `design`."""
    f, problem = build_function(name), sample_function_trial(name, seed)
    distributions = problem.distributions
    X = design(distributions, 30, seed=seed).to_numpy()
    for _ in range(3):
        X = np.vstack([X, PCE(distributions).fit(X, f(X)).suggest(20)])
    designs = (
        X,
        sample_trial(f, distributions, 90, seed).X,
        design(distributions, 90, seed=seed).to_numpy(),
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        predictions = [
            PCE(distributions).fit(X, f(X)).predict(problem.X_test) for X in designs
        ]
    return [max(problem.error(predicted), MIN_ERROR) for predicted in predictions]


def report_suggestions(design_count: int) -> None:
    """Print the gain of `suggest` on each function that is not a polynomial."""
    smooth = [name for name in FUNCTIONS if name not in (*NONSMOOTH, *POLYNOMIAL)]
    for title, names in {"smooth": smooth, "rough": NONSMOOTH}.items():
        print(f"\n| {title} | error | gain on a Latin hypercube | on `design` |")
        print("| --- | --- | --- | --- |")
        gains = []
        for name in names:
            error, *baselines = gmean(
                map_seeds(partial(compare_designs, name), design_count)
            )
            gains.append(np.divide(baselines, error))
            cells = " | ".join(f"{gain:.2f}" for gain in gains[-1])
            print(f"| {name} | {error:.1e} | {cells} |", flush=True)
        print("\nMean gains {:.2f} and {:.2f}.".format(*gmean(gains)))


def report_calibration(name: str, data: Trial, case_count: int = 30) -> None:
    """Print how often 90% intervals contain the inputs of held-out runs."""
    model, rng = PODPCE().fit(data.X, data.Y), np.random.default_rng(0)
    model.validate()
    varying_points = np.flatnonzero(model.std_ > 0.01 * model.std_.max())
    for sensor_count, noise_level in [(10, 0.1), (200, 0.01)]:
        noise, rows = noise_level * np.sqrt(model.variance_.mean()), []
        for x, y in zip(data.X_test[:case_count], data.Y_test, strict=False):
            sensors, observed = (
                rng.permutation(varying_points)[:sensor_count],
                np.full(y.shape, np.nan),
            )
            observed[sensors] = y[sensors] + rng.normal(0, noise, len(sensors))
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                result = model.calibrate(observed, noise)
            lower, upper = result.interval()
            covered = np.mean((lower <= x) & (x <= upper))
            rows.append([covered, result.converged, time.perf_counter() - start])
        covered, converged, seconds = np.mean(rows, axis=0)
        cells = f"{covered:.0%} | {converged:.0%} | {seconds:.1f}"
        print(f"| {name} | {len(sensors)} | {noise_level:.0%} | {cells} |", flush=True)


def report_gappy_errors(name: str, Y: np.ndarray, Y_test: np.ndarray) -> None:
    """Print the error from 1.5 sensors a mode, over that of the projection."""
    ratios = []
    for r in (4, 6, 8, 12, 16):
        pod = POD(r, center=True).fit(Y)
        sensors, readings = pod.sensors(3 * r // 2), np.full_like(Y_test, np.nan)
        readings[:, sensors] = Y_test[:, sensors]
        fields = pod.fill(readings), pod.inverse_transform(pod.transform(Y_test))
        error, projection_error = (np.mean((field - Y_test) ** 2) for field in fields)
        ratios.append(f"{error / projection_error:.2f}")
    print(f"| {name} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    graetz = split_graetz_trial(0)
    print("\n| modes | 4 | 6 | 8 | 12 | 16 |\n|" + " --- |" * 6)
    report_gappy_errors("graetz", graetz.Y, graetz.Y_test)
    print(
        "\n| study | gauges | noise | covered | converged | seconds |\n|" + " --- |" * 6
    )
    report_calibration("graetz", graetz)
    report_suggestions(int(sys.argv[1]) if sys.argv[1:] else 4)
