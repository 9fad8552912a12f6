"""Each notebook runs from a copy of its folder, in a kernel of its own."""

import json
import shutil

import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import EXAMPLE, ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, tmp_path, monkeypatch):
    for folder in ("docs", "notebooks"):
        (tmp_path / folder).mkdir()
    shutil.copy(EXAMPLE, tmp_path / "docs")
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in notebook.cells:  # a shorter training draws the same figures
        cell.source = cell.source.replace("train_size=1200", "train_size=96")
        cell.source = cell.source.replace("max_epochs=7", "max_epochs=2")
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path / "notebooks")
    nbformat.write(notebook, path.name)
    assert "image/png" in json.dumps(notebook)
