"""The bundled reader's method: tokens, where to point, and what each cell holds.

Synthetic formulas come with their symbols' places. For any others the model reads the known
transcription, and where it points becomes the target. See docs/reader.md.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.arguments import Count, NonNegative, Share
from hmer_pll.core.compute.devices import beside
from hmer_pll.core.compute.precision import full_precision, widen
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.adapting import AdaptingCallback, Teacher
from hmer_pll.hmer.data.batch import FormulaBatch
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.data.synthesis.stream import PlacedBatch
from hmer_pll.hmer.data.synthesis.symbols import KIN
from hmer_pll.hmer.data.vocabulary import SOS
from hmer_pll.hmer.latex.commands import PROSE
from hmer_pll.hmer.latex.syntax import Scope
from hmer_pll.hmer.method import FormulaMethod, with_token_noise
from hmer_pll.hmer.models.pointer.losses import (
    Transcripts,
    pointer_losses,
    scope_table,
    writing_loss,
)
from hmer_pll.hmer.models.pointer.network import Cells, PointerNetwork
from hmer_pll.hmer.models.pointer.units import SIZE_UNIT, STRIDE
from hmer_pll.hmer.reading.decoding import MAX_TOKENS, GreedyDecoding
from hmer_pll.hmer.reading.pointer.reader import PointerReader, counting_maps
from hmer_pll.hmer.reading.pointer.restoring import reader_of
from hmer_pll.hmer.reading.pointer.search import search
from hmer_pll.hmer.reading.pointer.torch_engine import TorchPointerEngine

_KIN_LEAD = 2.0  # in nats, over a new token, so that the old readings stay
_WRITING_WEIGHT = 4.0  # its squared errors are small beside a cross-entropy


class PointerModule(FormulaMethod):
    """Trains a `PointerNetwork`. The settings are described in conf/model/pointer.yaml."""

    data_callback = AdaptingCallback
    network: PointerNetwork

    def __init__(
        self,
        spec: FormulaSpec,
        network: Callable[..., PointerNetwork] = PointerNetwork,
        pointing_weight: NonNegative = 0.5,
        counting_weight: NonNegative = 0.25,
        token_noise: Share = 0.06,
        place_noise: NonNegative = 0.2,
        max_tokens: Count = MAX_TOKENS,
    ) -> None:
        super().__init__(spec, max_tokens)
        if "candidate_sets" in spec:
            raise InputError(
                r"model=pointer learns from exact transcriptions, and these have a \oneof. Resolve "
                "them with model=can first: see docs/ambiguous.md."
            )
        self.weights = {"token_loss": 1, "pointing_loss": pointing_weight}
        self.weights |= {"counting_loss": counting_weight, "writing_loss": _WRITING_WEIGHT}
        self.token_noise, self.place_noise = token_noise, place_noise
        self.network = network(len(self.vocabulary))
        self.teacher: Teacher | None = None  # where some images have no label
        self.syntax = self.reader().syntax
        # The symbols that take no argument: one can stand for another.
        after = [self.syntax.after(Scope(), token, 1) for token in self.vocabulary.tokens]
        plain = torch.tensor([bool(scope.last and not scope.due) for scope in after]) & self.counted
        self.plain_ids = plain.nonzero()[:, 0]

    @property
    def counts_symbols(self) -> bool:
        return True

    def finds_size(self, data: FormulaData) -> bool:
        """Whether it learns the size of writing from synthesis, or keeps it on framed images."""
        return data.shows_sizes or (data.framed and bool(self.network.writing.weight.any()))

    @torch.no_grad()
    def initialise_new_symbols(self, symbols: Sequence[str]) -> None:
        """Start each new token as what the network has taken it for: its kin, or the unknown."""
        decoder, id_of = self.network.decoder, self.vocabulary.id_of
        for token in symbols:
            own, kin = id_of(token), id_of(KIN.get(token, ""))
            is_kin = bool(kin) and KIN[token] not in symbols
            for head in (self.network.symbols, decoder.output[-1]):
                assert isinstance(head, nn.Linear)
                head.weight[own] = head.weight[kin if is_kin else SOS]
                head.bias[own] = head.bias[kin] - _KIN_LEAD if is_kin else head.bias[SOS]
            if is_kin:
                decoder.tokens.weight[own] = decoder.tokens.weight[kin]

    def losses(self, batch: FormulaBatch) -> dict[str, Tensor]:
        batch, taught = self.teacher.labelled(batch) if self.teacher else (batch, 1.0)
        cells = self.network(batch.images)
        rows, columns = cells.features.shape[1:3]
        # A symbol at an image's edge lies between its last cell and the next.
        inside = F.pad(batch.mask[:, ::STRIDE, ::STRIDE].float(), [1, 0, 1, 0])
        inside = F.max_pool2d(inside, 2, 1) > 0
        prose = None
        if isinstance(batch, PlacedBatch):
            last = beside(torch.tensor([columns - 1.0, rows - 1.0]), batch.places)
            places = (batch.places / STRIDE).clamp(min=0).minimum(last)
            sizes = (batch.digit_heights / SIZE_UNIT).log()
            prose = self.vocabulary.id_of(PROSE), batch.letters / STRIDE
            writing = writing_loss(cells, torch.cat([places, prose[1]], dim=1), sizes, batch.tilts)
        else:
            places = self._found_places(batch, cells, inside)
            writing = 0 * cells.writing.sum()  # on several processes, every weight needs a gradient

        steps = batch.tokens.shape[1]
        scopes = [self.syntax.scopes(self.vocabulary.steps(label)) for label in batch.labels]
        real = torch.arange(steps, device=self.device) < beside(batch.lengths, places)[:, None]
        table = beside(scope_table(scopes, steps), real)
        truth = Transcripts(batch.tokens, real, table, places, prose)
        # An unknown symbol is always swapped, since reading must write a known one in its place.
        fed = with_token_noise(batch.tokens, self.token_noise, self.plain_ids, batch.tokens == SOS)
        terms = pointer_losses(self.network, cells, inside, truth, fed, self.place_noise)
        terms["writing_loss"] = writing
        weighted = [self.weights[name] * term for name, term in terms.items()]
        return {"loss": taught * torch.stack(weighted).sum(), **terms}

    def _found_places(self, batch: FormulaBatch, cells: Cells, inside: Tensor) -> Tensor:
        engine, encoded = TorchPointerEngine(self.network), []
        sizes = zip(inside[:, :, 0].sum(1).tolist(), inside[:, 0].sum(1).tolist(), strict=True)
        given = [self.vocabulary.encode(label)[:-1] for label in batch.labels]
        with full_precision(self.device):
            for n, (rows, columns) in enumerate(sizes):
                own = (widen(part[n, :rows, :columns]) for part in cells)
                encoded.append(engine.of_cells(Cells(*own)))
            forced = self.reader().teacher_force(encoded, given)
        places = np.full((*batch.tokens.shape, 2), np.nan, np.float32)
        for row, reading in zip(places, forced, strict=True):
            row[: len(reading.ids)] = reading.places
        return torch.from_numpy(places).to(self.device)

    def read(self, batch: FormulaBatch) -> list[GreedyDecoding]:
        engine = TorchPointerEngine(self.network)
        with self.scoring_precision():
            views = [[engine.encode(image[0].cpu().numpy())] for image in batch.unpadded()]
            searched = search(engine, views, self.syntax, 1, self.max_tokens)
        counts = np.stack([counting_maps(view).sum(axis=(1, 2)) for (view,) in views])
        return [
            GreedyDecoding([*found[0].ids] if found else [], not found, own * self.counted)
            for found, own in zip(searched, torch.from_numpy(counts).to(self.device), strict=True)
        ]

    def reader(self) -> PointerReader:
        return reader_of(self.network, self.spec, self.max_tokens)
