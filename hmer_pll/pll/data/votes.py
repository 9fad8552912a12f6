"""What several labellers' answers become. `votes` is (samples, classes): how many named each."""

import math
from typing import Literal

from torch import Tensor

Answers = Literal["union", "majority", "votes"]

USUAL_ODDS = 8.0  # where the votes cannot tell
_LEAST_PAIRS = 20


def majority(votes: Tensor) -> Tensor:
    """In a tie, all the tied classes stay candidates."""
    return (votes == votes.amax(dim=1, keepdim=True)) & (votes > 0)


def estimate_odds(votes: Tensor) -> float | None:
    """How much likelier a labeller names the true class than any one other, from their agreement.

    Two who are each right with the chance p, and else pick at random, agree with the chance
    p² + (1 − p)² / (classes − 1). None where they agree no more than by chance.
    """
    counts, others = votes.double(), votes.shape[1] - 1
    totals = counts.sum(dim=1)
    pairs, agreeing = (totals * (totals - 1)).sum().item(), (counts * (counts - 1)).sum().item()
    excess = (others + 1) * agreeing / (pairs + 2) - 1  # the 2 keeps p below 1
    if pairs < 2 * _LEAST_PAIRS or excess <= 0:
        return None
    right = (1 + math.sqrt(others * excess)) / (others + 1)
    return right * others / (1 - right)


def settled_odds(votes: Tensor | None) -> tuple[float, str]:
    """The estimated odds or else the usual ones, with a note that says which."""
    estimated = None if votes is None else estimate_odds(votes)
    odds = estimated or USUAL_ODDS
    source = "by the labellers' agreement" if estimated else "as the votes cannot tell"
    note = f"A vote makes a class {odds:.1f} times as likely, {source}. data.vote_odds sets that."
    return odds, note
