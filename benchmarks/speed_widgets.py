"""How long `explore` takes to redraw a field of 100,000 points, PNG included."""

import time

import numpy as np
from matplotlib.tri import Triangulation

from podpce import PODPCE, design

rng, inputs = np.random.default_rng(0), [(0, 1)] * 6
points = np.stack(np.meshgrid(*map(np.arange, (400, 250))), -1).reshape(-1, 2) / 250
X = design(inputs, 100).to_numpy()
modes = np.sin(rng.normal(0, 4, (30, 2)) @ points.T) * 0.8 ** np.arange(30)[:, None]
Y = np.sin(X @ rng.normal(0, 0.6, (6, 30))) @ modes
flat_model, image_model = (
    PODPCE(inputs).fit(X, Y),
    PODPCE(inputs).fit(X, Y.reshape(-1, 250, 400)),
)
triangles = Triangulation(*points.T).triangles
for model in (flat_model, image_model):
    model.predict_interval(X[:1])

EXPLORER_FACTORIES = {
    "curve": flat_model.explore,
    "image": image_model.explore,
    "scattered points": lambda: flat_model.explore(points),
    "triangle mesh": lambda: flat_model.explore(points, triangles),
}
print(
    "\n| drawn as | opening, s | median redraw, ms | slowest of 40 |\n|" + " --- |" * 4
)
for name, create_explorer in EXPLORER_FACTORIES.items():
    times = [time.perf_counter()]
    explorer = create_explorer()
    times.append(time.perf_counter())
    for value in rng.random(40):
        explorer.controls["x0"].value = value
        times.append(time.perf_counter())
    assert not explorer.message.value
    open_time, *redraw_times = np.diff(times)
    median_ms, max_ms = 1e3 * np.median(redraw_times), 1e3 * max(redraw_times)
    cells = f"{open_time:.1f} | {median_ms:.0f} | {max_ms:.0f}"
    print(f"| {name}, {flat_model.pod_.n_modes_} modes | {cells} |", flush=True)
