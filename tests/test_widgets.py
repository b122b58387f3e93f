"""The widgets: their drawing in Python, and their controls in a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from io import BytesIO

import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from ipywidgets import Checkbox, Dropdown, FloatSlider, IntSlider
from numpy.testing import assert_array_equal
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy import stats

from podpce import PCE, PODPCE, Categorical, design
from podpce.examples import Heat
from podpce.viz import lessons

INPUTS = {"$a": (1, 2), "n": stats.randint(1, 4), "metal": Categorical(["tin", "zinc"])}
X, HEAT = design(INPUTS, 24), Heat(6)
AMPLITUDE = (X["$a"] ** 2 + X["n"] + (X["metal"] == "tin")).to_numpy()
COORDS = {"day": pd.date_range("2020", periods=5), "depth": [9, 4, 2, 1]}


def make_fields(*shape):
    return np.multiply.outer(
        AMPLITUDE, np.linspace(1, 2, np.prod(shape)).reshape(shape)
    )


EXPLORER_FACTORIES = {
    "number": lambda: PCE(INPUTS).fit(X, AMPLITUDE).explore(),
    "columns": lambda: (
        PCE().fit(X, pd.DataFrame({"lift": AMPLITUDE, "drag": -AMPLITUDE})).explore()
    ),
    "long curve": lambda: (
        PODPCE(INPUTS, solver="omp").fit(X, make_fields(5000)).explore()
    ),
    "dated curve": lambda: (
        PODPCE(INPUTS)
        .fit(X, xr.DataArray(make_fields(5), {"day": COORDS["day"]}, ("run", "day")))
        .explore()
    ),
    "image": lambda: (
        PODPCE(INPUTS)
        .fit(X, xr.DataArray(make_fields(5, 4), COORDS, ("run", *COORDS)))
        .explore()
    ),
    "masked block": lambda: (
        PODPCE(INPUTS)
        .fit(X, make_fields(5, 6, 7) * np.append(np.nan, [1] * 6))
        .explore()
    ),
    "mesh": lambda: (
        PODPCE(INPUTS, output_transform="sqrt")
        .fit(X, make_fields(49))
        .explore(HEAT.points, HEAT.triangles)
    ),
    "points": lambda: PODPCE(INPUTS).fit(X, make_fields(49)).explore(HEAT.points),
}


def read_pixels(panel):
    assert not panel.message.value
    return np.asarray(Image.open(BytesIO(panel.image.value)))


@pytest.mark.parametrize("kind", EXPLORER_FACTORIES)
def test_any_model_can_be_explored(kind):
    explorer = EXPLORER_FACTORIES[kind]()
    assert [label for label, _ in explorer.controls["n"].options] == ["1", "2", "3"]
    before, initial_label = read_pixels(explorer), explorer.controls["metal"].label
    explorer.controls["metal"].label = {"tin": "zinc", "zinc": "tin"}[initial_label]
    after = read_pixels(explorer)
    assert (after != before).any()
    assert_array_equal(after[:, -70:], before[:, -70:])  # the scales are fixed
    for _, option in explorer.shown.options[1:]:
        explorer.shown.value = option
        assert not np.array_equal(read_pixels(explorer), after)
    explorer.shown.value, explorer.controls["metal"].label = "prediction", initial_label
    assert_array_equal(read_pixels(explorer), before)
    explorer.part.index = len(explorer.part.options) - 1
    assert read_pixels(explorer).shape == before.shape


@pytest.mark.parametrize("lesson", ["rebuild", "basis", "fit", "indices"])
def test_each_control_of_a_lesson_changes_its_image(lesson):
    panel = getattr(lessons, f"{lesson}_lesson")()
    for control in panel.controls.values():
        before = read_pixels(panel)
        match control:
            case Dropdown():
                control.value = "omp"
            case Checkbox():
                control.value = False
            case _:
                control.value = control.max
        assert (read_pixels(panel) != before).any()
    for control in panel.controls.values():
        if isinstance(control, IntSlider | FloatSlider):
            control.value = control.min
    assert read_pixels(panel).any()


CELLS = [
    "import numpy as np, podpce\nfrom podpce.viz.lessons import *",
    (
        "x = np.linspace(0, 1, 12)\npodpce.PODPCE({'load': (0, 1)}).fit(x, "
        "np.outer(x, x)).explore()"
    ),
    *(f"{name}_lesson()" for name in ("rebuild", "basis", "fit", "indices")),
]


def find_chromium():
    """Return the path of Chromium, or skip the test if no browser is required."""
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    message = "Install Chromium to test the widgets."
    if os.environ.get("PODPCE_NEEDS_BROWSER"):
        pytest.fail(message)
    pytest.skip(message)


def wait_for_port(port, timeout=60):
    """Wait until `port` accepts a connection, for at most `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with socket.socket() as client:
            if not client.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.1)


@pytest.fixture
def served_page(tmp_path):
    """Serve the widgets with Voila on this machine, and open them in Chromium."""
    chromium = find_chromium()
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, CELLS))
    )
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python",
        "language": "python",
    }
    nbformat.write(notebook, tmp_path / "widgets.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "voila",
        "widgets.ipynb",
        "--no-browser",
        f"--port={port}",
        "--Voila.ip=127.0.0.1",
    ]
    server = subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}
    )
    try:
        wait_for_port(port)
        with sync_playwright() as driver:
            flags = ["--disable-background-networking", "--disable-component-update"]
            browser = driver.chromium.launch(executable_path=chromium, args=flags)
            page = browser.new_page()
            page.route(
                lambda url: url.startswith("http") and "//127.0.0.1" not in url,
                lambda route: route.abort(),
            )
            page.goto(f"http://127.0.0.1:{port}", timeout=120_000)
            yield page
    finally:
        server.terminate()
        server.wait()


def test_sliders_in_a_browser(served_page):
    panels = served_page.locator(".widget-vbox")
    expect(panels).to_have_count(5, timeout=120_000)
    for panel in panels.all():
        image = panel.locator("img")
        expect(image).to_be_visible(timeout=60_000)
        before, source = image.screenshot(), image.get_attribute("src")
        panel.locator(".noUi-base").first.click(position={"x": 20, "y": 1})
        expect(image).not_to_have_attribute("src", source, timeout=60_000)
        assert image.screenshot() != before
    source = panels.first.locator("img").get_attribute("src")
    panels.first.get_by_text("Sobol maps").click()
    expect(panels.first.locator("img")).not_to_have_attribute(
        "src", source, timeout=60_000
    )
