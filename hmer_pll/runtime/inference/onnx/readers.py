"""Both designs of formula reader, around their exported graphs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.reading.can import engine as can
from hmer_pll.hmer.reading.can.reader import CanReader, can_predictor
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.pointer.engine import Encoded, Floats, Ids
from hmer_pll.hmer.reading.pointer.reader import PointerReader, pointer_predictor
from hmer_pll.runtime.inference.onnx.graph import OnnxGraph

State = dict[str, NDArray[Any]]


class PointerEngine:
    def __init__(self, folder: Path) -> None:
        self._encoder, self._decoder = OnnxGraph(folder, "encoder"), OnnxGraph(folder, "decoder")

    def encode(self, image: Floats) -> Encoded:
        return Encoded(**self._encoder(image=image))

    def step(
        self,
        memory: Floats,
        blocked: Floats,
        tokens: Ids,
        contexts: Ids,
        anchors: Floats,
        visited: Floats,
        past: Floats | None,
    ) -> tuple[Floats, Floats, Floats]:
        if past is None:
            layers, both, _, heads, _, size = self._decoder.inputs["past"]
            past = np.zeros((layers, both, tokens.size, heads, 0, size), np.float32)
        given: State = {"memory": memory, "blocked": blocked, "anchors": anchors}
        found = self._decoder(**given, tokens=tokens, contexts=contexts, visited=visited, past=past)
        return found["logits"], found["pointers"], found["next_past"]


class CanEngine:
    def __init__(self, folder: Path, stride: int, backwards: int) -> None:
        self.stride, self.backwards = stride, backwards
        graphs = (OnnxGraph(folder, name) for name in ("encoder", "start", "decoder"))
        self._encoder, self._start, self._decoder = graphs

    def encode(self, image: Floats) -> can.Encoded:
        return can.Encoded(**self._encoder(image=image))

    def start(self, batch: can.Batch) -> State:
        return self._start(**batch._asdict())

    def step(self, state: State, parents: Ids, tokens: Ids) -> tuple[Floats, State]:
        found = self._decoder(parents=parents, tokens=tokens, **state)
        return found["logits"], state | {k.removeprefix("next_"): v for k, v in found.items()}

    def force(self, batch: can.Batch, fed: Ids, lengths: Ids) -> tuple[Floats, Floats]:
        state, rows = self.start(batch), np.arange(len(fed))
        logits, attention = [], np.zeros((*fed.shape, *batch.mask.shape[1:]), np.float32)
        for step, tokens in enumerate(fed.T.copy()):
            scores, state = self.step(state, rows, tokens)
            logits.append(scores)
            if "attention" in state:
                attention[:, step] = state["attention"].reshape(batch.mask.shape)
        return np.stack(logits, axis=1), attention


def open_pointer(folder: Path, model: Mapping[str, Any]) -> FormulaPredictor:
    syntax = Syntax(model["vocabulary"], model["arguments"])
    sizes = model["scale"], model["max_tokens"], model.get("height")
    reader = PointerReader(PointerEngine(folder), syntax, *sizes)
    return pointer_predictor(reader, model["calibration"])


def open_can(folder: Path, model: Mapping[str, Any]) -> FormulaPredictor:
    keys = "vocabulary", "max_tokens", "ink", "height", "scale", "zooms"
    engine = CanEngine(folder, model["stride"], model["backwards"])
    reader = CanReader(engine, **{key: model[key] for key in keys})
    return can_predictor(reader, model["calibration"])
