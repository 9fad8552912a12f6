"""timm's models as encoders, to fine-tune or to freeze."""

import hashlib
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.errors import InputError, require, suggestion


def _create(name: str, side: int, pretrained: bool) -> Any:
    try:
        import timm
    except ModuleNotFoundError as error:
        raise InputError(
            "A pretrained encoder needs timm, which comes with the extra pretrained. In the "
            'project\'s folder: python -m pip install ".[pretrained]"'
        ) from error
    # Only from timm's own list: a checkpoint's author does not choose what is downloaded.
    if name not in (known := [*timm.list_pretrained(), *timm.list_models()]):
        raise InputError(f"timm has no model {name}.{suggestion(name, known)}")
    described = timm.get_pretrained_cfg(name)
    sized: dict[str, Any] = {"img_size": side} if described and described.fixed_input_size else {}
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            return timm.create_model(name, pretrained=pretrained, num_classes=0, **sized)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Cannot get {name}: {str(error).splitlines()[0]}\nIts weights come from Hugging Face. "
            "With no network, copy another machine's folder HF_HOME, and set HF_HUB_OFFLINE=1."
        ) from error


class TimmEncoder(nn.Module):
    """A timm model without its last layer. Opening a checkpoint downloads nothing.

    Args:
        side: Images are scaled to this size first.
    """

    def __init__(self, name: str, side: int = 224, pretrained: bool = True) -> None:
        super().__init__()
        require(side >= 16, "The encoder's side", side, "16 or more")
        self.name, self.side, self.pretrained = name, side, pretrained
        self.body = _create(name, side, pretrained=False)
        self.channels = self.body.head_hidden_size

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2:] != (self.side, self.side):
            images = F.interpolate(images, (self.side, self.side), mode="bicubic")
        return self.body(images)

    def initialise(self, spec: Mapping[str, Any]) -> None:
        """Download any pretrained weights, at the start of a run that has no others."""
        if self.pretrained:
            self.body.load_state_dict(_create(self.name, self.side, pretrained=True).state_dict())


class FrozenEncoder(TimmEncoder):
    """A fixed map from pixels (batch, height, width, 3) to features, by `weights` or timm's."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, side: int, weights: Mapping[str, Tensor] | None = None) -> None:
        with torch.random.fork_rng(devices=[]):
            super().__init__(name, side)
            if weights:
                self.body.load_state_dict(weights)
            else:
                self.initialise({})
        for key in ("mean", "std"):
            self.register_buffer(key, 255 * torch.tensor(self.body.pretrained_cfg[key]))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(((images - self.mean) / self.std).permute(0, 3, 1, 2))

    def description(self) -> dict[str, Any]:
        """All that its features depend on. The digest is of the weights as they were published."""
        digest = hashlib.sha256()
        for name, weight in self.body.state_dict().items():
            if "pos_embed" not in name:  # it is resampled to the side, and rounds by the machine
                digest.update(weight.cpu().contiguous().numpy().tobytes())
        return {"name": self.name, "side": self.side, "digest": digest.hexdigest()}
