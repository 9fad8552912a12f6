"""What several labellers' answers become. `votes` is (samples, classes): how many named each."""

import math
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from hmer_pll.pll.data.images import ImageSet

Answers = Literal["union", "majority", "votes"]

USUAL_ODDS = 8.0  # where the votes cannot tell
_LEAST_PAIRS = 20


def majority(votes: Tensor) -> Tensor:
    """The classes that most named. In a tie, all the tied classes stay candidates."""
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


@dataclass
class Voting:
    """What a method learns from each sample's answers."""

    answers: Answers
    odds: float = USUAL_ODDS
    may_be_wrong: bool = False  # whether a true class can lie outside its set

    def estimate(self, images: ImageSet) -> str:
        """Take the odds from the labellers' agreement, if it tells. Returns a note on them."""
        estimated = estimate_odds(images.counts) if self.may_be_wrong else None
        self.odds = estimated or USUAL_ODDS
        source = "by the labellers' agreement" if estimated else "as the votes cannot tell"
        return (
            f"A vote makes a class {self.odds:.1f} times as likely, {source}. data.vote_odds sets "
            "that."
        )

    def log_likelihoods(self, images: ImageSet) -> Tensor:
        """Each class's log-likelihood, given the answers."""
        return images.counts * math.log(self.odds)

    def evidence(self, images: ImageSet) -> Tensor:
        """The sets, or the votes' log-likelihoods, as `core.soft_targets` takes them."""
        return self.log_likelihoods(images) if self.answers == "votes" else images.named
