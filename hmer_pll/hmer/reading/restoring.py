"""A checkpoint's reader without its LightningModule, whose import is most of a short `predict`."""

from pathlib import Path
from typing import cast

from torch import nn

from hmer_pll.core.checkpoint import Checkpoint, load_weights
from hmer_pll.core.parts import Trust, factory
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.decoding import MAX_TOKENS
from hmer_pll.hmer.models.network import FormulaNetwork
from hmer_pll.hmer.reading.reader import Reader

FORMULA_MODULE = "formula_module"


def restore_reader(checkpoint: Checkpoint, source: Path, trust: Trust = None) -> Reader | None:
    """What `restore_method(...).reader()` gives. None unless the method is our `FormulaModule`."""
    method, spec = checkpoint["method"], cast(FormulaSpec, checkpoint["spec"])
    if method["name"] != FORMULA_MODULE:
        return None
    settings, part = method["args"], method["parts"].get("network")
    passed_on = {key: settings.get(key, True) for key in ("position", "feed_counts")}
    passed_on |= {} if settings.get("counting", True) else {"counting": None}
    make_network = factory(part, trust) if part else FormulaNetwork
    network = make_network(len(spec["vocabulary"]), **passed_on)
    weights = {k: v for k, v in checkpoint["state_dict"].items() if k != "soft_targets.rows"}
    load_weights(nn.ModuleDict({"network": network}), weights, source)
    max_tokens, zooms = settings.get("max_tokens", MAX_TOKENS), settings.get("zooms", (1.0,))
    return Reader(network.eval(), spec, max_tokens, zooms)
