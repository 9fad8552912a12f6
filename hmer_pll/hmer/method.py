"""What every way of training a formula reader has in common: its scoring and token noise."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor
from torchmetrics import MeanMetric

from hmer_pll.core.callbacks.data_callback import DataCallback
from hmer_pll.core.compute.devices import beside
from hmer_pll.core.method import Method
from hmer_pll.hmer.callbacks import FormulaCallback
from hmer_pll.hmer.data.batch import FormulaBatch, as_picture, padded_ids
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.evaluation.evaluator import FormulaEvaluator
from hmer_pll.hmer.evaluation.metrics import CountingMetrics, ReadingMetrics
from hmer_pll.hmer.latex.comparing import as_read
from hmer_pll.hmer.losses import count_targets
from hmer_pll.hmer.reading.decoding import GreedyDecoding, Reader
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor


def with_token_noise(
    tokens: Tensor, rate: float, symbols: Tensor, always: Tensor | bool = False
) -> Tensor:
    """Swap fed tokens among the ids `symbols`. A decoder that cannot rely on them looks at the ink.

    Any token is swapped where `always` is true.
    """
    symbols = beside(symbols, tokens)
    chosen = torch.rand(tokens.shape, device=tokens.device) < rate
    chosen &= (tokens[..., None] == symbols).any(dim=-1)
    others = symbols[torch.randint_like(tokens, len(symbols))]
    return torch.where(chosen | always, others, tokens)


class _SetMetrics(torch.nn.Module):
    def __init__(self, counts: bool) -> None:
        super().__init__()
        self.counts = counts
        self.reading = ReadingMetrics()
        self.counting = CountingMetrics()
        self.reached_limit = MeanMetric()

    def compute(self) -> dict[str, Tensor]:
        scores = self.reading.compute() | {"length_limit_rate": self.reached_limit.compute()}
        return scores | (self.counting.compute() if self.counts else {})


class FormulaMethod(Method):
    headline_metric = selection_metric = "exprate"
    data_callback: ClassVar[type[DataCallback[Any, Any]]] = FormulaCallback
    evaluator = FormulaEvaluator
    spec: FormulaSpec

    def __init__(self, spec: FormulaSpec, max_tokens: int) -> None:
        super().__init__()
        self.spec, self.max_tokens = spec, max_tokens
        self.vocabulary = Vocabulary(spec["vocabulary"])
        self._counted = torch.tensor(self.vocabulary.counted())

    @property
    def counted(self) -> Tensor:
        """Which tokens leave ink: (vocabulary).

        Such tables are no buffers, because weight averaging would average those.
        """
        self._counted = self._counted.to(self.device)
        return self._counted

    @property
    @abstractmethod
    def counts_symbols(self) -> bool: ...

    def finds_size(self, data: FormulaData) -> bool:
        """Whether, after training on this data, it can find the size of a picture's writing."""
        return False

    @abstractmethod
    def read(self, batch: FormulaBatch) -> list[GreedyDecoding]:
        """Decode greedily, with each image as it is."""

    @abstractmethod
    def reader(self) -> Reader:
        """The reader that its predictor uses."""

    def predictor(self, calibration: Mapping[str, Any] | None = None) -> FormulaPredictor:
        return FormulaPredictor(self.reader(), calibration)

    def examples(self, batch: FormulaBatch) -> list[dict[str, Any]]:
        rows = []
        columns = batch.names, batch.unpadded(), batch.labels, self.read(batch)
        for name, image, label, reading in zip(*columns, strict=True):
            tokens = tuple(self.vocabulary.decode(reading.ids))
            exact = tokens == as_read(label, tokens, self.vocabulary.known, batch.literal)
            rows.append(
                {"name": name, "image": as_picture(image), "label": " ".join(label)}
                | {"reading": " ".join(tokens), "exact": exact}
            )
        return rows

    def validation_step(self, batch: FormulaBatch, batch_idx: int, dataloader_idx: int = 0) -> None:
        metrics = self.metrics_of(batch.set_name, lambda: _SetMetrics(self.counts_symbols))
        readings = self.read(batch)
        tokens = [self.vocabulary.decode(reading.ids) for reading in readings]
        pairs = zip(batch.labels, tokens, strict=True)
        labels = [as_read(*pair, self.vocabulary.known, batch.literal) for pair in pairs]
        metrics.reading.update(tokens, labels)
        limits = [float(reading.reached_limit) for reading in readings]
        metrics.reached_limit.update(torch.tensor(limits, device=self.device))
        if counts := [reading.counts for reading in readings if reading.counts is not None]:
            ids = padded_ids(labels, self.vocabulary)[0].to(self.device)
            metrics.counting.update(torch.stack(counts), count_targets(ids, self.counted))
        self.predictions[batch.set_name].update(
            zip(batch.names, map(" ".join, tokens), strict=True)
        )

    test_step = validation_step

    def predict_step(
        self, batch: FormulaBatch, batch_idx: int, dataloader_idx: int = 0
    ) -> dict[str, str]:
        """Read each image. Gives its tokens, with spaces between them, by its name."""
        readings = (" ".join(self.vocabulary.decode(found.ids)) for found in self.read(batch))
        return dict(zip(batch.names, readings, strict=True))
