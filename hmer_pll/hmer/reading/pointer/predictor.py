"""What `hmer_pll.load` returns for the bundled reader, and for those that were tuned from it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.special import softmax
from torch import nn

from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint, load_weights
from hmer_pll.core.parts import Trust, factory
from hmer_pll.hmer.data.formats.picture import Pixels
from hmer_pll.hmer.data.vocabulary import UNCOUNTED, Vocabulary
from hmer_pll.hmer.decoding import MAX_TOKENS
from hmer_pll.hmer.latex.normalising import argument_count
from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.models.pointer.engine import TorchEngine
from hmer_pll.hmer.models.pointer.network import PointerNetwork
from hmer_pll.hmer.reading.maps import Maps
from hmer_pll.hmer.reading.pointer.engine import STRIDE
from hmer_pll.hmer.reading.pointer.reader import PointerReader, counting_maps
from hmer_pll.hmer.reading.predictor import FormulaPrediction, FormulaPredictor
from hmer_pll.weights import BUNDLED

POINTER_MODULE = "pointer_module"


class PointerPredictor(FormulaPredictor):
    reader: PointerReader

    def prepared(self, image: Image.Image) -> Pixels:
        return self.reader.frame(image, self.as_is)

    def maps(self, prediction: FormulaPrediction) -> Maps:
        reader, tokens = self.reader, prediction.tokens
        encoded = reader.view(np.asarray(prediction.image))
        (followed,) = reader.follow([encoded], [Vocabulary(reader.vocabulary).encode(tokens)[:-1]])
        attention = [_from_corners(softmax(pointer)) for pointer in followed.pointers]
        maps = dict(zip(reader.vocabulary, counting_maps(encoded), strict=True))
        inked = zip(tokens, followed.places, strict=True)
        shown = [token for token, place in inked if not np.isnan(place[0])]
        shown += [token for token, of in maps.items() if of.sum() > 0.5 and token not in UNCOUNTED]
        counting = {token: _from_corners(maps[token]) for token in shown}
        return Maps(list(zip(tokens, attention, strict=True)), counting, STRIDE / reader.scale)


def _from_corners(cells: np.ndarray) -> np.ndarray:
    """A map's cells cover the image from its corner on, and the network's are centred on it."""
    for axis in (0, 1):
        halves = np.moveaxis(cells, axis, 0) / 2
        moved = halves + np.concatenate([halves[1:], 0 * halves[:1]])
        moved[0] += halves[0]
        cells = np.moveaxis(moved, 0, axis)
    return cells


def reader_of(network: PointerNetwork, spec: Mapping[str, Any], max_tokens: int) -> PointerReader:
    tokens = spec["vocabulary"]
    syntax = Syntax(tokens, {token: n for token in tokens if (n := argument_count(token))})
    return PointerReader(TorchEngine(network), syntax, spec["scale"], max_tokens)


def restore_pointer(
    checkpoint: Checkpoint, source: Path, trust: Trust = None, device: str = "cpu"
) -> PointerPredictor | None:
    """Without its LightningModule. None unless the method is our `PointerModule`."""
    method, spec = checkpoint["method"], checkpoint["spec"]
    if method["name"] != POINTER_MODULE:
        return None
    part = method["parts"].get("network")
    network = (factory(part, trust) if part else PointerNetwork)(len(spec["vocabulary"]))
    load_weights(nn.ModuleDict({"network": network}), checkpoint["state_dict"], source)
    max_tokens = method["args"].get("max_tokens", MAX_TOKENS)
    reader = reader_of(network.to(device).eval(), spec, max_tokens)
    return PointerPredictor(reader, checkpoint.get("calibration"))


def bundled_predictor(scale: float) -> PointerPredictor:
    """One whose prepared images reach the network's size when they are scaled by `scale`."""
    predictor = restore_pointer(load_checkpoint(BUNDLED), BUNDLED)
    assert predictor
    return PointerPredictor(replace(predictor.reader, scale=scale))
