"""Holding samples out of training, so that none is scored that the model has seen."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from hmer_pll.core.data.seen import TRAINED, UNSEEN, VALIDATED

Group = TypeVar("Group", bound=Hashable)


def groups_held_out(
    order: Iterable[Group], groups: Sequence[Group], uses: Sequence[int], fraction: float
) -> set[Group]:
    """The first groups in `order` that hold a fraction of the samples.

    Each sample has a group, and a use by the model that the run begins with. What that was trained
    on is never held out. Its validation samples come first, or new ones would make up for the rest.
    """
    sizes, held_out = Counter(groups), set[Group]()
    highest = dict(sorted(zip(groups, uses, strict=True), key=lambda pair: pair[1]))
    wanted = min(fraction * len(groups), uses.count(VALIDATED) + fraction * uses.count(UNSEEN))
    for group in sorted(order, key=lambda group: -highest[group]):
        if wanted <= 0:
            break
        if group not in held_out and highest[group] != TRAINED:
            held_out.add(group)
            wanted -= sizes[group]
    return held_out
