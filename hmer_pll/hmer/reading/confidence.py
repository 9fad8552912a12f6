"""The chance that a reading is exactly right: a logistic regression on the evidence for it."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.fitting import minimise
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.oneof import nearest
from hmer_pll.hmer.reading.verdict import Reads, Verdict

# With these, the confidence is the network's own probability. Few examples stay near them.
UNCALIBRATED = {"bias": 0.0, "odds": 1.0, "miscount": 0.0, "lead": 0.0}
_PULL = 1.0
_BATCH = 8


def signals(verdicts: Sequence[Verdict]) -> dict[str, Tensor]:
    rows = [(verdict.probability, verdict.miscount, verdict.lead) for verdict in verdicts]
    probability, miscount, lead = torch.tensor(rows, dtype=torch.float64).view(-1, 3).T
    return {
        "bias": torch.ones_like(probability),
        "odds": probability.logit(1e-6),
        "miscount": miscount.clamp(min=0).log1p(),
        "lead": lead,
    }


def confidences(verdicts: Sequence[Verdict], weights: dict[str, float]) -> list[float]:
    values = signals(verdicts)
    terms = [weight * values[name] for name, weight in weights.items()]
    return torch.stack(terms).sum(dim=0).sigmoid().tolist()


def fit_weights(
    verdicts: Sequence[Verdict], right: Sequence[bool], names: Sequence[str] = tuple(UNCALIBRATED)
) -> dict[str, float]:
    values = signals(verdicts)
    table = torch.stack([values[name] for name in names], dim=1)
    start, targets = table.new_tensor([UNCALIBRATED[n] for n in names]), table.new_tensor(right)

    def loss(weights: Tensor) -> Tensor:
        fit = F.binary_cross_entropy_with_logits(table @ weights, targets, reduction="sum")
        return fit + _PULL * (weights - start).square().sum() / 2

    return dict(zip(names, minimise(loss, start).tolist(), strict=True))


def calibrate_on(formulas: Sequence[Formula], reader: Reads) -> dict[str, dict[str, float]]:
    """The weights for each search, from formulas that the network was not trained on."""
    formulas = sorted(formulas, key=lambda formula: math.prod(formula.image.shape))
    searches: dict[str, list[Verdict]] = {"beam": [], "greedy": []}
    for start in range(0, len(formulas), _BATCH):
        images = [formula.pixels for formula in formulas[start : start + _BATCH]]
        searches["beam"] += reader.read(images)
        searches["greedy"] += reader.read(images, beam=1)

    def fit(verdicts: list[Verdict], names: Sequence[str]) -> dict[str, float]:
        # A reading that was cut short is a fault, and gets no confidence.
        pairs = [pair for pair in zip(verdicts, formulas, strict=True) if pair[0].ids]
        decode = Vocabulary(reader.vocabulary).decode
        read = [(tuple(decode(verdict.ids)), formula.tokens) for verdict, formula in pairs]
        right = [tokens == nearest(label, tokens) for tokens, label in read]
        return fit_weights([verdict for verdict, _ in pairs], right, names)

    return {
        "beam": fit(searches["beam"], tuple(UNCALIBRATED)),
        "greedy": fit(searches["greedy"], ("bias", "odds", "miscount")),  # it has no rivals
    }
