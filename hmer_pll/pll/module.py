"""What PaPi and the baselines share: the network, the soft targets and the evaluation."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import torch
from PIL import Image
from torch import Tensor

from hmer_pll.core.method import Method
from hmer_pll.core.soft_targets import SoftTargets
from hmer_pll.pll.callbacks import ClassifierCallback
from hmer_pll.pll.data.batch import EvaluationBatch
from hmer_pll.pll.data.images import NO_LABEL, FilePixels, ImageSpec
from hmer_pll.pll.engine import TorchEngine
from hmer_pll.pll.metrics import SampleMeans, against_candidates, against_labels, where_known
from hmer_pll.pll.models.network import ImageNetwork
from hmer_pll.pll.predictor import ClassPredictor

_CLASSIFIED_AT_ONCE = 256


class PartialLabelMethod(Method):
    """A method writes `losses`, and keeps in `soft_targets` what it believes of each image."""

    headline_metric = "accuracy"
    selection_metric = "covering_rate"  # needs no true label
    # What a training batch must hold beside the weak view and the candidates.
    needs: ClassVar[frozenset[str]] = frozenset()
    data_callback = ClassifierCallback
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
        self.network = network(len(spec["classes"]))
        self.soft_targets = SoftTargets(spec["train_size"], len(spec["classes"]))
        self.register_buffer("mean", 255 * torch.tensor(spec["mean"]), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(spec["std"]), persistent=False)

    def start(self, candidates: Tensor) -> None:
        """Before the first step, from all training images' sets: (samples, classes)."""
        self.soft_targets.reset(candidates)

    def normalise(self, images: Tensor) -> Tensor:
        """uint8, (batch, height, width, 3) -> the network's input, (batch, 3, height, width)."""
        return ((images - self.mean) / self.std).permute(0, 3, 1, 2)

    def forward(self, images: Tensor) -> Tensor:
        """uint8, (batch, height, width, 3) -> logits."""
        return self.network(self.normalise(images))[0]

    @torch.no_grad()
    def classify(self, images: Tensor | FilePixels) -> Tensor:
        """`forward` for any number of images, on any device. Needs evaluation mode."""
        return torch.cat([self(part.to(self.device)) for part in images.split(_CLASSIFIED_AT_ONCE)])

    def predictor(self, calibration: Mapping[str, Any] | None = None) -> ClassPredictor:
        classes, size = self.spec["classes"], self.spec["size"]
        engine = TorchEngine(self, size, calibration["temperature"] if calibration else 1.0)
        return ClassPredictor(engine, classes, size, calibrated=bool(calibration))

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
        self.metrics_of(batch.set_name, lambda: SampleMeans(list(scores))).update(scores)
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
        pictures = map(Image.fromarray, batch.images.numpy())
        return [
            {"name": name, "image": picture, "label": label, "prediction": prediction}
            for name, picture, label, prediction in zip(
                batch.names, pictures, labels, predicted, strict=True
            )
        ]

    def _class_names(self, classes: Tensor) -> list[str]:
        return [self.spec["classes"][index] if index >= 0 else "" for index in classes.tolist()]
