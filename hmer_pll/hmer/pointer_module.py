"""The bundled reader as a LightningModule. See docs/reader.md."""

from collections.abc import Callable

import torch
from torch import Tensor

from hmer_pll.core.errors import require
from hmer_pll.core.method import Method
from hmer_pll.core.parts import register
from hmer_pll.hmer.data.batch import FormulaBatch
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.data.latex import argument_count
from hmer_pll.hmer.data.synthesis.stream import PlacedBatch
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.models.pointer.losses import Transcripts, pointer_losses, scope_table, writing_loss
from hmer_pll.hmer.models.pointer.network import PointerNetwork


@register("pointer_module")
class PointerModule(Method):
    headline_metric = selection_metric = "exprate"
    network: PointerNetwork

    def __init__(
        self,
        spec: FormulaSpec,
        network: Callable[..., PointerNetwork] = PointerNetwork,
        pointing_weight: float = 0.5,
        counting_weight: float = 0.25,
        token_noise: float = 0.06,
        place_noise: float = 0.2,
        max_tokens: int = 256,
    ) -> None:
        super().__init__()
        self.spec, self.vocabulary = spec, Vocabulary(spec["vocabulary"])
        self.syntax = Syntax(spec["vocabulary"], {t: argument_count(t) for t in spec["vocabulary"]})
        self.weights = {"token_loss": 1, "pointing_loss": pointing_weight, "counting_loss": counting_weight, "writing_loss": 1}
        self.token_noise, self.place_noise = token_noise, place_noise
        self.network = network(len(self.vocabulary))

    def losses(self, batch: FormulaBatch) -> dict[str, Tensor]:
        assert isinstance(batch, PlacedBatch)
        cells, stride = self.network(batch.images), 8
        size = batch.mask[:, :, 0].sum(1), batch.mask[:, 0].sum(1)
        rows, columns = cells.features.shape[1:3]
        inside = (torch.arange(rows)[:, None] * 8 < size[0][:, None, None] + 8) & (torch.arange(columns) * 8 < size[1][:, None, None] + 8)
        places = torch.minimum((batch.places / stride).clamp(min=0), torch.tensor([columns - 1, rows - 1]))
        steps = batch.tokens.shape[1]
        scopes = scope_table([self.syntax.scopes(label) for label in batch.labels], steps)
        truth = Transcripts(batch.tokens, torch.arange(steps) < batch.lengths[:, None], scopes, places)
        plain = ~places[..., 0].isnan() & (torch.tensor([argument_count(t) == 0 for t in self.vocabulary.tokens])[batch.tokens])
        swapped = plain & ((torch.rand(plain.shape) < self.token_noise) | (batch.tokens == 1))
        fed = torch.where(swapped, torch.randint_like(batch.tokens, 2, 94), batch.tokens)
        parts = pointer_losses(self.network, cells, inside, truth, fed, self.place_noise)
        parts["writing_loss"] = writing_loss(cells, places, (batch.digit_heights / 16).log(), batch.tilts)
        return {"loss": sum(self.weights[k] * v for k, v in parts.items()), **parts}
