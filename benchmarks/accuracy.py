"""Test error of podpce's defaults beside the peers at their best settings.

Usage: accuracy.py [auto|gp|lars|omp] [DESIGNS]

With `lars` or `omp`, both sides use that method. The peers take about ten minutes
on three designs; their errors are cached in `.cache/`, which is safe to delete.
"""

import sys
import time
from collections import defaultdict

import numpy as np
import rivals
from joblib import Memory
from problems import SUITES
from scipy.stats import gmean

import podpce

FLOOR, CAP = 1e-9, 100.0  # so that no single easy problem carries the mean
PEER_DESIGNS = 3


@Memory(".cache", verbose=0).cache
def compute_peer_errors(suite: str, problem: str) -> dict[str, float]:
    """Return each peer's error at its best setting, chosen on the test set."""
    errors = defaultdict(list)
    for seed in range(PEER_DESIGNS):
        trial = SUITES[suite][problem](seed)
        for setting, predicted in rivals.predict_peers(trial):
            errors[setting].append(max(trial.compute_error(predicted), FLOOR))
    best: dict[str, float] = defaultdict(lambda: np.inf)
    for (peer, *_), values in errors.items():
        if len(values) == PEER_DESIGNS:
            best[peer] = min(best[peer], float(gmean(values)))
    return dict(best)


def measure_podpce(
    suite: str, problem: str, solver: str, designs: int
) -> tuple[list[float], float]:
    """Fit podpce with no setting but the solver; return the errors and mean time."""
    estimator = podpce.PODPCE if suite == "fields" else podpce.PCE
    errors, seconds = [], 0.0
    for trial in map(SUITES[suite][problem], range(designs)):
        start = time.perf_counter()
        model = estimator(trial.distributions, solver=solver).fit(trial.X, trial.Y)
        seconds += time.perf_counter() - start
        errors.append(max(trial.compute_error(model.predict(trial.X_test)), FLOOR))
    return errors, seconds / designs


def main(solver: str = "auto", designs: str = "3") -> None:
    """Print one Markdown table a suite."""
    for suite, problems in SUITES.items():
        print(f"\n| {suite} | best peer | podpce | gain | worst design | seconds |")
        print("| --- | --- | --- | --- | --- | --- |")
        gains = []
        for problem in problems:
            peers = compute_peer_errors(suite, problem)
            peer = peers.get(solver, min(peers.values()))
            errors, seconds = measure_podpce(suite, problem, solver, int(designs))
            error = gmean(errors[:PEER_DESIGNS])
            gains.append(min(CAP, peer / error))
            print(
                f"| {problem} | {peer:.1e} | {error:.1e} | {gains[-1]:.3g} "
                f"| {max(errors):.1e} | {seconds:.1f} |",
                flush=True,
            )
        print(f"\nMean gain {gmean(gains):.2f}, minimum {min(gains):.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
