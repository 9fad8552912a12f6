"""From a checkpoint or an exported folder to a predictor. Only a checkpoint needs PyTorch."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hmer_pll.core.errors import InputError, require
from hmer_pll.core.parts import Trust
from hmer_pll.core.predictor import Predictor
from hmer_pll.runtime.inference.onnx.folder import is_export, open_export
from hmer_pll.runtime.runs.naming import checkpoint_path

if TYPE_CHECKING:
    from hmer_pll.core.checkpoint import Checkpoint


def load_predictor(
    checkpoint: str | os.PathLike[str] | None = None, trust: Trust = None, device: str = "cpu"
) -> Predictor[Any, Any]:
    if is_export(path := checkpoint_path(checkpoint)):
        require(device == "cpu", "The device", device, "cpu for an exported folder")
        return open_export(path)
    try:
        import torch
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} is no exported folder, and a checkpoint needs PyTorch. Name an exported "
            "folder, or install PyTorch."
        ) from error
    from hmer_pll.core.checkpoint import load_checkpoint

    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"The device {device} cannot be used: {cause}. Name cpu.") from error
    return restore_predictor(load_checkpoint(path), path, trust, device)


def restore_predictor(
    stored: "Checkpoint", source: Path, trust: Trust = None, device: str = "cpu"
) -> Predictor[Any, Any]:
    from hmer_pll.core.checkpoint import restore_method
    from hmer_pll.hmer.reading.pointer.restoring import restore_pointer

    if predictor := restore_pointer(stored, source, trust, device):
        return predictor
    return restore_method(stored, source, trust).to(device).predictor(stored.get("calibration"))
