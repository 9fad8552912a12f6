"""From a checkpoint of the pointer network to its predictor."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint, load_weights
from hmer_pll.core.parts import Trust, factory
from hmer_pll.hmer.latex.commands import argument_count
from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.models.pointer.network import PointerNetwork
from hmer_pll.hmer.reading.decoding import MAX_TOKENS
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.pointer.reader import PointerReader
from hmer_pll.hmer.reading.pointer.torch_engine import TorchPointerEngine
from hmer_pll.weights import BUNDLED

POINTER_MODULE = "pointer_module"


def reader_of(network: PointerNetwork, spec: Mapping[str, Any], max_tokens: int) -> PointerReader:
    tokens = spec["vocabulary"]
    syntax = Syntax(tokens, {token: n for token in tokens if (n := argument_count(token))})
    sizes = {"scale": spec["scale"], "height": spec.get("height"), "max_tokens": max_tokens}
    engine = TorchPointerEngine(network)
    return PointerReader(engine=engine, syntax=syntax, vocabulary=tokens, **sizes)


def restore_pointer(
    checkpoint: Checkpoint, source: Path, trust: Trust = None, device: str = "cpu"
) -> FormulaPredictor | None:
    """Open a checkpoint of `PointerModule` without importing Lightning. None for any other."""
    method, spec = checkpoint["method"], checkpoint["spec"]
    if method["name"] != POINTER_MODULE:
        return None
    part = method["parts"].get("network")
    network = (factory(part, trust) if part else PointerNetwork)(len(spec["vocabulary"]))
    load_weights(nn.ModuleDict({"network": network}), checkpoint["state_dict"], source)
    max_tokens = method["args"].get("max_tokens", MAX_TOKENS)
    reader = reader_of(network.to(device).eval(), spec, max_tokens)
    return FormulaPredictor(reader, checkpoint.get("calibration"))


def bundled_predictor(scale: float) -> FormulaPredictor:
    """The bundled reader, with crops that reach the network's size when scaled by `scale`."""
    predictor = restore_pointer(load_checkpoint(BUNDLED), BUNDLED)
    assert predictor
    return FormulaPredictor(replace(predictor.reader, scale=scale))
