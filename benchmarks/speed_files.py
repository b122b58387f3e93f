"""Reading run files, beside a bare loop over the same library, and the command."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
from timing import measure_seconds

import podpce
from podpce.examples import Heat

rng, heat = np.random.default_rng(0), Heat(18)
POINTS, CELLS = np.pad(heat.points, [(0, 0), (0, 1)]), [("triangle", heat.triangles)]


def write_series(path: Path) -> None:
    """Write a time series with a random number of steps."""
    t = np.linspace(0, 1, rng.integers(400, 600))
    np.savetxt(path, np.column_stack([t, rng.random() * t]), header="time u")


def write_mesh(path: Path, values: np.ndarray | None = None) -> None:
    """Write a field on the mesh."""
    values = rng.random(len(POINTS)) if values is None else values
    meshio.Mesh(POINTS, CELLS, {"u": values}).write(path)


FORMATS: dict[str, tuple[Callable, Callable]] = {
    "npy": (lambda path: np.save(path, rng.random(2000)), np.load),
    "txt": (write_series, lambda path: pd.read_csv(path, sep=" ", skiprows=1)),
    "vtu": (write_mesh, meshio.read),
}


def time_reading(kind: str, directory: Path) -> None:
    """Print the times for 1,000 files and for 10,000, pairing included."""
    (write, read), times = FORMATS[kind], []
    for start, stop in [(0, 1000), (1000, 10_000)]:
        for run in range(start, stop):
            write(directory / f"run{run}.{kind}")
        design = pd.DataFrame(index=range(stop))
        times.append(
            measure_seconds(lambda X=design: podpce.read_fields(directory).pair(X))
        )
    baseline = measure_seconds(lambda: [read(path) for path in directory.iterdir()])
    cells = f"{times[0]:.2f} | {times[1]:.2f} | {times[1] / times[0]:.1f}"
    print(f"| `.{kind}` | {cells} | {baseline:.2f} |", flush=True)


def time_commands(directory: Path) -> None:
    """Print the times of the commands, and of saving and loading."""
    X, model = podpce.design(heat.inputs, 150), directory / "model.podpce"
    X.to_csv(design := directory / "design.csv")
    for run, values in enumerate(heat(X)):
        write_mesh(directory / f"run{run}.vtu", values)

    def run_command(*arguments: object) -> None:
        program = Path(sys.executable).with_name("podpce")
        subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)

    jobs = {
        "`podpce fit`": lambda: run_command(
            "fit", design, directory, "--out", directory
        ),
        "`podpce predict`": lambda: run_command(
            "predict", model, design, "--level", 0.9
        ),
        "`load`": lambda: podpce.load(model),
        "`load` and `save`": lambda: podpce.load(model).save(directory / "copy"),
    }
    for name, job in jobs.items():
        print(f"| {name} | {measure_seconds(job):.2f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    print("\n| files | 1,000 | 10,000 | ratio | bare loop, 10,000 |\n|" + " --- |" * 5)
    for kind in FORMATS:
        with tempfile.TemporaryDirectory() as name:
            time_reading(kind, Path(name))
    print("\n| 150 runs of the plate | seconds |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        time_commands(Path(name))
