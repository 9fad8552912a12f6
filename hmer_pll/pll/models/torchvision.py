"""torchvision's classifiers as encoders, for images larger than CIFAR's."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from http.client import HTTPException
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hmer_pll.core.errors import InputError, suggestion

# They end in a convolution, have more than one output, or have weights for another shape.
_UNFIT = ("squeezenet", "googlenet", "inception", "vit_h_14")


class TorchvisionEncoder(nn.Module):
    """A torchvision model without its last layer. Opening a checkpoint downloads nothing."""

    def __init__(self, name: str = "resnet18", pretrained: bool = False) -> None:
        from torchvision import models  # takes seconds, which most commands are spared

        super().__init__()
        known = [model for model in models.list_models(models) if not model.startswith(_UNFIT)]
        if name not in known:
            raise InputError(
                f"network.encoder.name={name} is not a backbone.{suggestion(name, known)}\n"
                f"The choices are {', '.join(known)}."
            )
        self.name = name
        self.pretrained = pretrained
        self.body = models.get_model(name)
        *_, (path, last) = (m for m in self.body.named_modules() if isinstance(m[1], nn.Linear))
        self.channels = last.in_features
        self.body.set_submodule(path, nn.Identity())

    def forward(self, images: Tensor) -> Tensor:
        return self.body(images)

    def initialise(self, spec: Mapping[str, Any]) -> None:
        """Try the images' size and download any weights, at the start of a run that has none."""
        try:
            with torch.no_grad():
                self.eval()(torch.zeros(1, 3, *spec["size"]))
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"{self.name} cannot take images of side {spec['size'][0]}: {error}\n"
                "Set data.size=224."
            ) from error
        self.train()
        if self.pretrained:
            weights = self._downloaded()
            self.body.load_state_dict({name: weights[name] for name in self.body.state_dict()})

    def _downloaded(self) -> dict[str, Tensor]:
        from torchvision import models

        weights = models.get_model_weights(self.name).DEFAULT
        path = Path(torch.hub.get_dir(), "checkpoints", weights.url.rpartition("/")[2])
        try:
            with redirect_stdout(sys.stderr):  # standard output is for results
                return models.get_model(self.name, weights=weights).state_dict()
        except (OSError, HTTPException, RuntimeError, EOFError) as error:
            raise InputError(
                f"Cannot get the weights of {self.name}: {error}.\nDownload {weights.url} on "
                f"another machine and put it at {path}."
            ) from error
