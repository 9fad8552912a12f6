"""Opening an exported folder, and the version of its format."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hmer_pll.core.errors import InputError
from hmer_pll.core.notices import SYNTHETIC
from hmer_pll.core.predictor import Predictor

log = logging.getLogger("hmer_pll")

FORMAT_VERSION = 2
MODEL = "model.json"


def is_export(path: Path) -> bool:
    return os.path.isfile(path / MODEL)  # noqa: PTH113 (Path's own raises on a name too long)


def open_export(folder: Path) -> Predictor[Any, Any]:
    """Make a predictor from `model.json` and the graphs. None of the folder's code is run."""
    try:
        model = json.loads((folder / MODEL).read_bytes())
        if (version := model["format_version"]) < FORMAT_VERSION:
            raise InputError(
                f"{folder} is an export of format {version}, which runs by its own script: see its "
                "README.md. To use it here, export its checkpoint again."
            )
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade hmer_pll."
            )
        if SYNTHETIC in model.get("notices", ()):
            log.warning("%s: %s", folder, SYNTHETIC)
        return _open_predictor(folder, model)
    except (OSError, ValueError, LookupError, TypeError) as error:
        problem = f"is damaged, or is no export's ({type(error).__name__}: {error})"
        raise InputError(f"{folder / MODEL} {problem}. Copy or export it again.") from error
    except ModuleNotFoundError as error:
        remedy = f"python -m pip install {error.name}"
        raise InputError(f"{folder} needs {error.name}: {remedy}") from error


def _open_predictor(folder: Path, model: Mapping[str, Any]) -> Predictor[Any, Any]:
    """Import only what the model's kind needs, since a classifier does without SciPy."""
    if model["kind"] != "classifier":
        from hmer_pll.runtime.inference.onnx.readers import open_can, open_pointer

        return {"can": open_can, "pointer": open_pointer}[model["kind"]](folder, model)
    from hmer_pll.pll.class_predictor import ClassPredictor
    from hmer_pll.runtime.inference.onnx.graph import OnnxGraph

    graph = OnnxGraph(folder, "classifier")
    settings = model["classes"], model["size"], model["calibrated"], model.get("threshold")
    return ClassPredictor(lambda images: graph(images=images)["probabilities"], *settings)
