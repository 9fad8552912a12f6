"""What a trained model has made of each ambiguous position, for people and for `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from hmer_pll.core.soft_targets import SoftTargets
from hmer_pll.core.tables.writing import Rows, label_row
from hmer_pll.hmer.data.batch import FormulaBatch, FormulaBatches
from hmer_pll.hmer.data.batching import plan_evaluation
from hmer_pll.hmer.data.formula import Formula, FormulaSpec
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.oneof import Tokens, sets_in

_CONTEXT = 4  # tokens on each side


class Resolver(Protocol):
    """A model that learns from candidate sets, such as `FormulaModule`."""

    spec: FormulaSpec
    vocabulary: Vocabulary
    soft_targets: SoftTargets
    device: torch.device

    def start(self, filled: Tensor) -> None: ...

    def beliefs(self, batch: FormulaBatch) -> Tensor: ...


@dataclass(frozen=True)
class Resolved:
    """A formula, with a token at each of its positions."""

    formula: Formula
    tokens: Tokens
    confidences: dict[int, float]  # by the place of each ambiguous position


def resolve(formulas: Sequence[Formula], shares: Tensor) -> list[Resolved]:
    """Choose each set's likeliest candidate.

    `shares` is (positions, slots), with the rows of these formulas' `SetTable`.
    """
    choices = zip(*(column.tolist() for column in shares.max(dim=1)), strict=True)
    resolved = []
    for formula in formulas:
        tokens, confidences = list(formula.tokens), {}
        for place, position in sets_in(formula.tokens).items():
            confidences[place], slot = next(choices)
            tokens[place] = position.candidates[slot]
        resolved.append(Resolved(formula, tuple(tokens), confidences))
    return resolved


def resolve_by_network(
    formulas: Sequence[Formula], method: Resolver, batch_size: int
) -> list[Resolved]:
    """Resolve formulas that have no soft targets. Needs evaluation mode."""
    exact = [Resolved(f, f.tokens, {}) for f in formulas if not sets_in(f.tokens)]
    if not (ambiguous := [formula for formula in formulas if sets_in(formula.tokens)]):
        return exact
    batches = FormulaBatches("", ambiguous, method.spec)
    shares = torch.zeros(batches.table.candidates.shape)
    for items in plan_evaluation(ambiguous, batch_size, method.spec["scale"]):
        batch = move_data_to_device(batches[items], method.device)
        shares[batch.sets.index.cpu()] = method.beliefs(batch).cpu()
    return exact + resolve(ambiguous, shares)


def share_right(resolved: Sequence[Resolved], truth: Mapping[str, Tokens]) -> float:
    """The share of the ambiguous positions that were resolved rightly."""
    right = [r.tokens[at] == truth[r.formula.name][at] for r in resolved for at in r.confidences]
    return sum(right) / len(right)


def label_file(resolved: Sequence[Resolved]) -> str:
    return "".join(sorted(f"{label_row(r.formula.name, ' '.join(r.tokens))}\n" for r in resolved))


def position_rows(split: str, resolved: Sequence[Resolved], truth: Mapping[str, Tokens]) -> Rows:
    return [
        {
            "image": one.formula.name,
            "split": split,
            "position": place + 1,
            "candidates": one.formula.tokens[place],
            "chosen": one.tokens[place],
            "confidence": round(confidence, 4),
            "label": truth[one.formula.name][place] if truth else "",
            "context": _context(one.tokens, place),
        }
        for one in resolved
        for place, confidence in one.confidences.items()
    ]


def _context(tokens: Tokens, place: int) -> str:
    before, after = tokens[:place][-_CONTEXT:], tokens[place + 1 :][:_CONTEXT]
    return " ".join([*before, f"«{tokens[place]}»", *after])
