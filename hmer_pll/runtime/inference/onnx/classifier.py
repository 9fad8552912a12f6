"""An image classifier, around its exported graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hmer_pll.pll.predictor import ClassPredictor
from hmer_pll.runtime.inference.onnx.graph import OnnxGraph


def open_classifier(folder: Path, model: Mapping[str, Any]) -> ClassPredictor:
    graph, settings = OnnxGraph(folder, "classifier"), ("classes", "size", "calibrated")
    return ClassPredictor(
        lambda images: graph(images=images)["probabilities"], *(model[key] for key in settings)
    )
