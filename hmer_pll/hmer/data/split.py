"""Holding out a validation set."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from hmer_pll.core.data.hashes import writing_hash
from hmer_pll.core.data.seen import UNSEEN
from hmer_pll.core.data.splits import groups_held_out
from hmer_pll.core.data.survey import Described, describe_pixels
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.images import every_file
from hmer_pll.hmer.data.formula import Formula, Framed

Digests = Mapping[Formula, Hashable]


def describe_originals(formulas: Sequence[Formula]) -> Iterator[Described]:
    def described(formula: Formula) -> Described:
        if isinstance(image := formula.image, Framed):
            return image.digest, image.file_size
        return describe_pixels(formula.original)

    return every_file(described, formulas)


def hashes_of(formulas: Sequence[Formula]) -> Iterator[bytes]:
    def hashed(one: Formula) -> bytes:
        return one.image.hashed if isinstance(one.image, Framed) else writing_hash(one.source)

    return every_file(hashed, formulas)


def digests_of(formulas: Sequence[Formula]) -> Digests:
    """The digests of the images that may be copies. One of a unique size is not even decoded."""
    sizes = Counter(formula.original_shape for formula in formulas)
    alike = [formula for formula in formulas if sizes[formula.original_shape] > 1]
    return dict(zip(alike, describe_originals(alike), strict=True))


def split_by_transcription(
    formulas: Sequence[Formula],
    fraction: float,
    seed: int,
    digests: Digests | None = None,
    uses: Sequence[int] = (),
) -> tuple[list[Formula], list[Formula]]:
    """Training and validation sets that share no transcription, whatever the rows' order.

    Many people wrote each CROHME formula. Split by image, validation would reward a decoder for
    knowing the transcriptions by heart. Nor do they share a digest: an image that was transcribed
    in two ways ties both transcriptions to one side.
    """
    transcriptions = sorted({formula.tokens for formula in formulas})
    tied, first = DisjointSet(transcriptions), dict[Hashable, tuple[str, ...]]()
    for formula in formulas:
        if digests and formula in digests:
            tied.merge(formula.tokens, first.setdefault(digests[formula], formula.tokens))
    order = np.random.default_rng(seed).permutation(len(transcriptions))
    groups = [tied[formula.tokens] for formula in formulas]
    offered = (tied[transcriptions[index]] for index in order)
    held_out = groups_held_out(offered, groups, uses or [UNSEEN] * len(groups), fraction)
    if len(held_out) == tied.n_subsets:
        raise InputError(
            f"data.val_fraction={fraction} leaves nothing to train on: there are "
            f"{tied.n_subsets} distinct transcriptions. Lower it, or add data."
        )
    return (
        [formula for formula in formulas if tied[formula.tokens] not in held_out],
        [formula for formula in formulas if tied[formula.tokens] in held_out],
    )
