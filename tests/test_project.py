"""The modules that an import loads, and installs outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from podpce.cli.command import main

ROOT = Path(__file__).parent.parent


def run_command(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_import_loads_no_plotting_or_optional_library():
    loaded = run_command(
        sys.executable, "-c", "import sys, podpce; print(*sys.modules)"
    ).split()
    assert not {
        "matplotlib",
        "ipywidgets",
        "dask",
        "h5py",
        "xarray",
        "meshio",
        "emcee",
        "nbdev",
        "fastcore",
    } & set(loaded)


def test_command_reports_an_unusable_directory(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", "--out", str(tmp_path / "file")]) == 1
    assert capsys.readouterr().err.startswith("podpce: ")


@pytest.mark.parametrize("route", ["wheel from the sdist", "git"])
def test_installed_demo(route, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    ignored = shutil.ignore_patterns(
        ".*", "_docs", "_proc", "build", "*.egg-info", "__pycache__"
    )
    shutil.copytree(ROOT, source, ignore=ignored)
    if route == "git":
        git = [
            "git",
            "-C",
            source,
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
        ]
        for command in (
            ["init"],
            ["add", "."],
            ["commit", "--no-gpg-sign", "-m", "Copy"],
        ):
            run_command(*git, *command)
        package = f"git+{source.as_uri()}"
    else:
        run_command(sys.executable, "-m", "build", "--outdir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    run_command(
        sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, package
    )
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    location = run_command(
        sys.executable, "-c", "import podpce; print(podpce.__file__)", **outside
    )
    assert location.startswith(str(site)) and (site / "podpce" / "py.typed").exists()
    assert "unseen runs" in run_command(
        site / "bin" / "podpce", "demo", "--out", "figures", **outside
    )
    assert len(list((tmp_path / "figures").glob("*.png"))) == 3


def test_every_notebook_is_in_the_reading_order():
    order = re.findall(
        r"\S+\.ipynb", (ROOT / "nbs" / "_quarto.yml").read_text(encoding="utf-8")
    )
    notebooks = [*ROOT.glob("nbs/*.ipynb"), *ROOT.glob("nbs/[a-z]*/*.ipynb")]
    assert sorted(order) == sorted(
        p.relative_to(ROOT / "nbs").as_posix() for p in notebooks
    )
