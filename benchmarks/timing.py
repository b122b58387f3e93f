"""Time podpce beside its peers, and print the ratios."""

import time
import tracemalloc
from collections.abc import Callable

from scipy.stats import gmean

type Job = Callable[[], object]


def measure_seconds(job: Job, budget: float = 1.0) -> float:
    """Return the minimum time of `job`, repeated for about `budget` seconds."""
    time.sleep(0.15)  # lets the previous job's BLAS threads become idle
    times: list[float] = []
    while (len(times) < 2 and sum(times) < 4 * budget) or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_peak_bytes(job: Job) -> int:
    """Return the peak memory that `job` allocates."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class TimingTable:
    """A Markdown table of podpce's time beside the fastest peer's."""

    def __init__(self, title: str, budget: float = 1.0) -> None:
        self.ratios: list[float] = []
        self.budget = budget
        print(f"\n| {title} | podpce, ms | fastest peer, ms | ratio | |")
        print("| --- | --- | --- | --- | --- |")

    def add_row(
        self, case: str, job: Job, peers: dict[str, Job], note: str = ""
    ) -> None:
        """Time podpce's `job` and those of its `peers`, and print a row."""
        seconds = measure_seconds(job, self.budget)
        peer_seconds, name = min(
            (measure_seconds(peer, self.budget), name) for name, peer in peers.items()
        )
        ratio = peer_seconds / seconds
        self.ratios.append(ratio)
        cells = f"{1e3 * seconds:.4g} | {1e3 * peer_seconds:.4g} ({name}) | {ratio:.1f}"
        print(f"| {case} | {cells} | {note} |", flush=True)

    def print_summary(self) -> None:
        """Print the geometric mean and the minimum ratio."""
        print(f"\nMean ratio {gmean(self.ratios):.1f}, minimum {min(self.ratios):.2f}.")
