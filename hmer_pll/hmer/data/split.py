"""Holding out a validation set."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.formula import Formula


def split_by_transcription(
    formulas: Sequence[Formula], fraction: float, seed: int
) -> tuple[list[Formula], list[Formula]]:
    """Training and validation sets that share no transcription, whatever the rows' order.

    Many people wrote each CROHME formula. Split by image, validation would reward a decoder for
    knowing the transcriptions by heart.
    """
    copies = Counter(formula.tokens for formula in formulas)
    transcriptions = sorted(copies)
    held_out: set[tuple[str, ...]] = set()
    wanted = fraction * len(formulas)
    for index in np.random.default_rng(seed).permutation(len(transcriptions)):
        if wanted <= 0:
            break
        held_out.add(transcriptions[index])
        wanted -= copies[transcriptions[index]]
    if len(held_out) == len(transcriptions):
        raise InputError(
            f"data.val_fraction={fraction} leaves nothing to train on: there are "
            f"{len(transcriptions)} distinct transcriptions. Lower it, or add data."
        )
    return (
        [formula for formula in formulas if formula.tokens not in held_out],
        [formula for formula in formulas if formula.tokens in held_out],
    )
