"""Holding samples out of training, so that none is scored that the model has seen."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

Group = TypeVar("Group", bound=Hashable)


def groups_held_out(order: Iterable[Group], groups: Sequence[Group], wanted: float) -> set[Group]:
    """The first groups in `order` that hold `wanted` samples. `groups` has each sample's."""
    sizes, held_out = Counter(groups), set[Group]()
    for group in order:
        if wanted <= 0:
            break
        if group not in held_out:
            held_out.add(group)
            wanted -= sizes[group]
    return held_out
