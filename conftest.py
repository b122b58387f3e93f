"""Collect each notebook as a test: its check cells run against the exported module."""

import importlib
import json
import linecache
import re
import traceback
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

plt.switch_backend("agg")


def pytest_collect_file(file_path: Path, parent: pytest.Collector):
    """Collect every notebook as a test."""
    if file_path.suffix == ".ipynb":
        return Notebook.from_parent(parent, path=file_path)
    return None


class Notebook(pytest.File):
    """A notebook, which is one test because its cells share their variables."""

    def collect(self):
        """Yield the notebook's test."""
        yield NotebookTest.from_parent(self, name="check_cells")


class NotebookTest(pytest.Item):
    """The cells of a notebook that are not exported."""

    def runtest(self):
        """Run the cells in order, with the exported names in scope."""
        cells = json.loads(self.path.read_text(encoding="utf-8"))["cells"]
        namespace = {}
        try:
            for index, cell in enumerate(cells):
                source = "".join(cell["source"])
                if cell["cell_type"] != "code" or re.match(r"# ?\| export", source):
                    continue
                if target := re.match(r"# ?\| default_exp (\S+)", source):
                    module = f"podpce.{target[1]}".removesuffix(".__init__")
                    namespace |= vars(importlib.import_module(module))
                label = f"{self.path.name}, cell {index}"
                linecache.cache[label] = 0, None, source.splitlines(True), label
                exec(compile(source, label, "exec"), namespace)
        finally:
            plt.close("all")

    def repr_failure(self, excinfo):
        """Return the traceback, starting at the failing cell."""
        text = "".join(traceback.format_exception(excinfo.value))
        return text[max(text.find(f'  File "{self.path.name}'), 0) :]
