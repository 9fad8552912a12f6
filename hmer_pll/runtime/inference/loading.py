"""From a checkpoint to a predictor."""

import os
from pathlib import Path
from typing import Any

import torch

from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.core.errors import InputError
from hmer_pll.core.parts import Trust
from hmer_pll.core.predictor import Predictor
from hmer_pll.hmer.reading.pointer.predictor import restore_pointer
from hmer_pll.weights import BUNDLED


def checkpoint_path(checkpoint: str | os.PathLike[str] | None) -> Path:
    """A run's folder stands for its best checkpoint."""
    if checkpoint is None or str(checkpoint) == "bundled":
        return BUNDLED
    path = Path(os.path.expanduser(checkpoint))  # noqa: PTH111 (Path's own raises on ~old)
    best = path / "checkpoints" / "best.ckpt"
    return best if os.path.isfile(best) else path  # noqa: PTH113 (raises on a name too long)


def load_predictor(
    checkpoint: str | os.PathLike[str] | None = None, trust: Trust = None, device: str = "cpu"
) -> Predictor[Any, Any]:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"The device {device} cannot be used: {cause}. Name cpu.") from error
    path = checkpoint_path(checkpoint)
    stored = load_checkpoint(path)
    if predictor := restore_pointer(stored, path, trust, device):
        return predictor
    return restore_method(stored, path, trust).to(device).predictor(stored.get("calibration"))
