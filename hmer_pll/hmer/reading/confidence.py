"""The chance that a reading is exactly right: a logistic regression on the evidence for it."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.fitting import minimise
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.reading.reader import Reader, Verdict

# With these, the confidence is the network's own probability. Few examples stay near them.
UNCALIBRATED = {"bias": 0.0, "odds": 1.0, "weakest": 0.0, "length": 0.0, "miscount": 0.0}
_PULL = 1.0
_BATCH = 8


def signals(verdicts: Sequence[Verdict]) -> dict[str, Tensor]:
    rows = [(v.log_probability, v.weakest, len(v.ids), v.miscount) for v in verdicts]
    whole, weakest, length, miscount = torch.tensor(rows, dtype=torch.float64).T
    return {
        "bias": torch.ones_like(whole),
        "odds": whole.exp().logit(1e-6),
        "weakest": weakest.exp().logit(1e-6),
        "length": length.log1p(),
        "miscount": miscount.log1p(),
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


def calibrate_on(formulas: Sequence[Formula], reader: Reader) -> dict[str, float]:
    """The weights, from formulas that the network was not trained on."""
    formulas = sorted(formulas, key=lambda formula: math.prod(formula.image.shape))
    batches = (formulas[start : start + _BATCH] for start in range(0, len(formulas), _BATCH))
    verdicts = [found for batch in batches for found in reader.read([f.pixels for f in batch])]
    vocabulary = Vocabulary(reader.spec["vocabulary"])
    pairs = zip(verdicts, formulas, strict=True)
    return fit_weights(verdicts, [vocabulary.decode(v.ids) == list(f.tokens) for v, f in pairs])
