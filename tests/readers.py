"""Tiny CANs that come to an end. A network that was trained for one epoch writes on for ever."""

import torch

from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from tests.helpers import ROOT

STORED_CAN = ROOT / "tests/stored/format_1/can/checkpoints/best.ckpt"
_OUTPUT = "network.decoder.output"


def ending(source, path):
    """A copy that writes the one symbol that it finds likeliest."""
    stored = load_checkpoint(source)
    vocabulary, bias = stored["spec"]["vocabulary"], stored["state_dict"][f"{_OUTPUT}.bias"]
    bias[0] += 20
    bias[[vocabulary.index(token) for token in "{}^_"]] -= 20
    save_checkpoint(stored, path)
    return path


def set_on(path, **logits):
    """The stored CAN, with these logits at every step and far lower ones for the other tokens."""
    stored = load_checkpoint(STORED_CAN)
    stored["state_dict"][f"{_OUTPUT}.weight"] *= 0
    bias = [logits.get(token, -30.0) for token in stored["spec"]["vocabulary"]]
    stored["state_dict"][f"{_OUTPUT}.bias"] = torch.tensor(bias)
    save_checkpoint(stored, path)
    return path
