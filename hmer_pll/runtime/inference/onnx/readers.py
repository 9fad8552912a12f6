"""Both designs of formula reader, around their exported graphs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.reading.can.engine import Batch, FeatureMaps
from hmer_pll.hmer.reading.can.reader import CanReader
from hmer_pll.hmer.reading.decoding import Floats, Ids
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.pointer.engine import CellGrid, StepInputs
from hmer_pll.hmer.reading.pointer.reader import PointerReader
from hmer_pll.runtime.inference.onnx.graph import OnnxGraph

State = dict[str, NDArray[Any]]


class OnnxPointerEngine:
    def __init__(self, folder: Path) -> None:
        self._encoder, self._decoder = OnnxGraph(folder, "encoder"), OnnxGraph(folder, "decoder")

    def encode(self, image: Floats) -> CellGrid:
        return CellGrid(**self._encoder(image=image))

    def step(self, inputs: StepInputs, past: Floats | None) -> tuple[Floats, Floats, Floats]:
        if past is None:
            layers, both, _, heads, _, size = self._decoder.inputs["past"]
            past = np.zeros((layers, both, inputs.tokens.size, heads, 0, size), np.float32)
        found = self._decoder(**inputs._asdict(), past=past)
        return found["logits"], found["pointers"], found["next_past"]


class OnnxCanEngine:
    def __init__(self, folder: Path, stride: int, backwards: int) -> None:
        self.stride, self.backwards = stride, backwards
        graphs = (OnnxGraph(folder, name) for name in ("encoder", "start", "decoder"))
        self._encoder, self._start, self._decoder = graphs

    def encode(self, image: Floats) -> FeatureMaps:
        return FeatureMaps(**self._encoder(image=image))

    def start(self, batch: Batch) -> State:
        return self._start(**batch._asdict())

    def step(self, state: State, parents: Ids, tokens: Ids) -> tuple[Floats, State]:
        found = self._decoder(parents=parents, tokens=tokens, **state)
        return found["logits"], state | {k.removeprefix("next_"): v for k, v in found.items()}

    def force(self, batch: Batch, fed: Ids, lengths: Ids) -> tuple[Floats, Floats]:
        state, rows = self.start(batch), np.arange(len(fed))
        logits, attention = [], np.zeros((*fed.shape, *batch.mask.shape[1:]), np.float32)
        for step, tokens in enumerate(fed.T.copy()):
            scores, state = self.step(state, rows, tokens)
            logits.append(scores)
            if "attention" in state:
                attention[:, step] = state["attention"].reshape(batch.mask.shape)
        return np.stack(logits, axis=1), attention


def open_pointer(folder: Path, model: Mapping[str, Any]) -> FormulaPredictor:
    engine, syntax = OnnxPointerEngine(folder), Syntax(model["vocabulary"], model["arguments"])
    reader = PointerReader(engine=engine, syntax=syntax, **_shared(model))
    return FormulaPredictor(reader, model["calibration"])


def open_can(folder: Path, model: Mapping[str, Any]) -> FormulaPredictor:
    engine = OnnxCanEngine(folder, model["stride"], model["backwards"])
    reader = CanReader(engine=engine, ink=model["ink"], zooms=model["zooms"], **_shared(model))
    return FormulaPredictor(reader, model["calibration"])


def _shared(model: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that every `Reader` has. One that is absent keeps its default."""
    keys = "vocabulary", "max_tokens", "scale", "height"
    return {key: model[key] for key in keys if key in model}
