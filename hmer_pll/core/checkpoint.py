"""The checkpoint format: tensors and plain values, with a version. See docs/api.md."""

import io
import logging
import pickle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.files import write_bytes, write_new
from hmer_pll.core.notices import SYNTHETIC
from hmer_pll.core.parts import Trust, factory
from hmer_pll.core.stored.checkpoints import FORMAT_VERSION, current_checkpoint

log = logging.getLogger(__name__)


# Lightning adds keys of its own to a checkpoint from which a run can resume.
Checkpoint = dict[str, Any]
_REQUIRED = {"spec", "method", "data", "state_dict", "origin"}


def notices_of(checkpoint: Checkpoint) -> list[str]:
    """What goes with the weights: the terms of their use, and that their data was synthetic."""
    return list(checkpoint["notices"])


def save_checkpoint(checkpoint: Checkpoint, path: Path, replace: bool = True) -> None:
    # Through memory, because `torch.save` hides the cause of a failed write.
    content = io.BytesIO()
    torch.save(checkpoint, content)
    content.seek(0)
    if unsafe := torch.serialization.get_unsafe_globals_in_checkpoint(content):
        raise InputError(
            f"{path} would hold a {unsafe[0]}, and could not be opened safely. Let the state_dict "
            "of each callback, scheduler and optimiser return tensors and plain values only."
        )
    (write_bytes if replace else write_new)(path, content.getvalue())


def load_tensors(path: Path) -> Any:
    """Load any file of `torch.save` that holds only tensors and plain values."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name a checkpoint file."
        ) from error
    with stream:
        try:
            return torch.load(stream, map_location="cpu", weights_only=True)
        except Exception as error:  # damaged bytes can make the unpickler raise anything
            refused = str(error).partition("GLOBAL ")[2].split()
            if isinstance(error, pickle.UnpicklingError) and refused:
                raise InputError(
                    f"{path} asks for {refused[0]}, which could run code. Save it again with "
                    "nothing but tensors and plain values."
                ) from error
            raise InputError(
                f"{path} is cut off, damaged or not a checkpoint. Copy or download it again."
            ) from error


def load_checkpoint(path: Path) -> Checkpoint:
    content = load_tensors(path)
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade hmer_pll."
        )
    if version not in range(1, FORMAT_VERSION + 1) or not content.keys() >= _REQUIRED:
        raise InputError(
            f"{path} is not a checkpoint of hmer_pll. If the official CAN wrote it, import it with "
            "python -m hmer_pll.convert."
        )
    content = current_checkpoint(content)
    if SYNTHETIC in notices_of(content):
        log.warning("%s: %s", path, SYNTHETIC)
    return content


def load_weights(module: nn.Module, weights: dict[str, Tensor], source: Path) -> None:
    """Load weights that must fit exactly."""
    given = {name: tuple(tensor.shape) for name, tensor in weights.items()}
    wanted = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    differing = [name for name in wanted | given if given.get(name) != wanted.get(name)]
    if differing:
        first = differing[0]
        raise InputError(
            f"The weights in {source} do not fit this network: {len(differing)} tensors differ. "
            f"{first} is {given.get(first, 'absent')} there and {wanted.get(first, 'absent')} "
            "here. Choose the model and network that they were trained with."
        )
    module.load_state_dict(weights)


def restore_method(checkpoint: Checkpoint, source: Path, trust: Trust = None) -> Any:
    """The trained `Method`, in evaluation mode."""
    method = factory(checkpoint["method"], trust)(checkpoint["spec"])
    method.on_load_checkpoint(checkpoint)
    load_weights(method, checkpoint["state_dict"], source)
    return method.eval()
