"""What PaPi and the baselines share: the network, the soft targets and the evaluation."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, ClassVar

import torch
from PIL import Image
from torch import Tensor, nn

from hmer_pll.core.errors import InputError
from hmer_pll.core.method import Method
from hmer_pll.core.soft_targets import SoftTargets
from hmer_pll.pll.callbacks import ClassifierCallback
from hmer_pll.pll.class_predictor import ClassPredictor
from hmer_pll.pll.data.batch import EvaluationBatch
from hmer_pll.pll.data.images import NO_LABEL, FilePixels, ImageSpec
from hmer_pll.pll.engine import TorchClassEngine
from hmer_pll.pll.evaluator import ClassifierEvaluator
from hmer_pll.pll.metrics import ClassifierMetrics, against_candidates, against_labels, where_known
from hmer_pll.pll.models.network import ImageNetwork
from hmer_pll.pll.models.timm import FrozenEncoder

_CLASSIFIED_AT_ONCE = 256


class PartialLabelMethod(Method):
    """The base of a method, which writes `losses` and keeps its beliefs in `soft_targets`."""

    headline_metric = "accuracy"
    selection_metric = "covering_rate"  # needs no true label
    # What a training batch must hold beside the weak view and the candidates.
    needs: ClassVar[frozenset[str]] = frozenset()
    data_callback = ClassifierCallback
    evaluator = ClassifierEvaluator
    network: ImageNetwork
    spec: ImageSpec
    mean: Tensor
    std: Tensor

    def __init__(
        self, spec: ImageSpec, network: Callable[..., ImageNetwork] = ImageNetwork
    ) -> None:
        super().__init__()
        self.spec = spec
        if not spec.get("labelled", True):
            self.headline_metric = "covering_rate"
        if ("features" in spec) != ("inputs" in inspect.signature(network).parameters):
            raise InputError(
                "The network gets rows of numbers. Choose network=mlp or network=linear."
                if "features" in spec
                else "This network is for rows of numbers. For images, add encoder=frozen."
            )
        inputs, scale = ({"inputs": spec["features"]}, 1) if "features" in spec else ({}, 255)
        self.network = network(len(spec["classes"]), **inputs)
        self.soft_targets = SoftTargets(spec["train_size"], len(spec["classes"]))
        self.register_buffer("mean", scale * torch.tensor(spec["mean"]), persistent=False)
        self.register_buffer("std", scale * torch.tensor(spec["std"]), persistent=False)

    def start(self, candidates: Tensor) -> None:
        """Start the soft targets from all training images' sets: (samples, classes)."""
        self.soft_targets.reset(candidates)

    @cached_property
    def _frozen_encoder(self) -> FrozenEncoder:
        """The encoder, kept out of the submodules so that nothing trains it."""
        wanted = self.spec["encoder"]
        weights = self.calibration.get("encoder")  # a finished checkpoint has them
        encoder = FrozenEncoder(wanted["name"], wanted["side"], weights)
        if encoder.description() != wanted:
            raise InputError(f"{wanted['name']} has changed since this model was trained on it.")
        return encoder

    @torch.inference_mode(False)  # weights that are made or moved in a test could never move again
    def frozen_encoder(self) -> FrozenEncoder:
        return self._frozen_encoder.to(self.device)

    def normalise(self, images: Tensor) -> Tensor:
        """uint8, (batch, height, width, 3) -> the network's input, (batch, 3, height, width).

        Rows of numbers stay rows, and a frozen encoder makes rows of images.
        """
        if "encoder" in self.spec and images.ndim == 4:
            images = self.frozen_encoder()(images)
        scaled = (images - self.mean) / self.std
        return scaled if "features" in self.spec else scaled.permute(0, 3, 1, 2)

    def forward(self, images: Tensor) -> Tensor:
        """uint8, (batch, height, width, 3) -> logits."""
        return self.network(self.normalise(images))[0]

    @torch.no_grad()
    def classify(self, images: Tensor | FilePixels) -> Tensor:
        """`forward` for any number of images, on any device. Needs evaluation mode."""
        return torch.cat([self(part.to(self.device)) for part in images.split(_CLASSIFIED_AT_ONCE)])

    def predictor(self, calibration: Mapping[str, Any] | None = None) -> ClassPredictor:
        if "features" in self.spec and "encoder" not in self.spec:
            raise InputError(
                "This model classifies rows of numbers, not images. For its predictions on a "
                "table, run evaluate with data.test_features=FILE."
            )
        classes, size = self.spec["classes"], self.spec["size"]
        temperature = (calibration or {}).get("temperature")
        first = [self.frozen_encoder()] if "encoder" in self.spec else []
        engine = TorchClassEngine(nn.Sequential(*first, self), size, temperature or 1.0)
        threshold = (calibration or {}).get("accept", {}).get("threshold")
        return ClassPredictor(engine, classes, size, bool(temperature), threshold)

    def feature_scores(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """A method's own metrics, for each sample."""
        return {}

    def validation_step(
        self, batch: EvaluationBatch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        with self.scoring_precision():
            logits, features = self.network(self.normalise(batch.images))
            scores = against_labels(logits, batch.labels)
            scores |= self.feature_scores(features, batch.labels)
        scores = where_known(scores, batch.labels != NO_LABEL)
        if batch.candidates is not None:
            covered = against_candidates(logits, batch.candidates)
            scores |= where_known(covered, batch.candidates.any(dim=1))
        metrics = partial(ClassifierMetrics, list(scores), logits.shape[1])
        self.metrics_of(batch.set_name, metrics).update(scores, logits, batch.labels)
        self.predictions[batch.set_name].update(self._answers(batch, logits))

    test_step = validation_step

    def predict_step(
        self, batch: EvaluationBatch, batch_idx: int, dataloader_idx: int = 0
    ) -> dict[str, str]:
        """Each image's name, and its class."""
        with self.scoring_precision():
            return self._answers(batch, self(batch.images))

    def _answers(self, batch: EvaluationBatch, logits: Tensor) -> dict[str, str]:
        return dict(zip(batch.names, self._class_names(logits.argmax(dim=1)), strict=True))

    def examples(self, batch: EvaluationBatch) -> list[dict[str, Any]]:
        labels = self._class_names(batch.labels)
        predicted = self._class_names(self.classify(batch.images).argmax(dim=1))
        columns: dict[str, Any] = {"name": batch.names}
        if batch.images.ndim == 4:
            columns["image"] = map(Image.fromarray, batch.images.numpy())
        columns |= {"label": labels, "prediction": predicted}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _class_names(self, classes: Tensor) -> list[str]:
        return [self.spec["classes"][index] if index >= 0 else "" for index in classes.tolist()]
