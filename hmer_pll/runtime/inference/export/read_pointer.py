"""Read formulas with ONNX Runtime: python read.py IMAGE...

It needs numpy, pillow, scipy and onnxruntime, and the other files of its folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from hmer_pll.core.io.shades import as_seen
from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.reading.pointer.engine import Encoded, Floats, Ids
from hmer_pll.hmer.reading.pointer.reader import PointerReader
from hmer_pll.hmer.reading.verdict import ImageError, cut_short
from hmer_pll.runtime.inference.export.printing import print_readings


class OnnxEngine:
    def __init__(self, folder: Path) -> None:
        self.encoder = onnxruntime.InferenceSession(folder / "encoder.onnx")
        self.decoder = onnxruntime.InferenceSession(folder / "decoder.onnx")
        self.inputs = {given.name: given.shape for given in self.decoder.get_inputs()}

    def encode(self, image: Floats) -> Encoded:
        return Encoded(*self.encoder.run(None, {"image": image}))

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
            layers, both, _, heads, _, size = self.inputs["past"]
            past = np.zeros((layers, both, tokens.size, heads, 0, size), np.float32)
        given = memory, blocked, tokens, contexts, anchors, visited, past
        logits, pointers, after = self.decoder.run(None, dict(zip(self.inputs, given, strict=True)))
        return logits, pointers, after


class Reader:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.model = model = json.loads((folder / "model.json").read_bytes())
        syntax = Syntax(model["vocabulary"], model["arguments"])
        self.reader = PointerReader(OnnxEngine(folder), syntax, model["scale"], model["max_tokens"])

    def __call__(self, image: Image.Image) -> str:
        (verdict,) = self.reader.read([self.reader.frame(as_seen(image, "L"))])
        if not verdict.ids:
            raise ImageError(cut_short(self.reader.max_tokens))
        return " ".join(self.reader.vocabulary[index] for index in verdict.ids)


if __name__ == "__main__":
    sys.exit(print_readings(Reader(), sys.argv[1:]))
