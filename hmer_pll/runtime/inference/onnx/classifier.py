"""An image classifier, around its exported graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hmer_pll.pll.class_predictor import ClassPredictor
from hmer_pll.runtime.inference.onnx.graph import OnnxGraph


def open_classifier(folder: Path, model: Mapping[str, Any]) -> ClassPredictor:
    graph = OnnxGraph(folder, "classifier")
    settings = model["classes"], model["size"], model["calibrated"], model.get("threshold")
    return ClassPredictor(lambda images: graph(images=images)["probabilities"], *settings)
