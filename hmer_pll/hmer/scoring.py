"""Scoring a file of predictions against a label file."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hmer_pll.core.errors import Fault, InputError, refuse_faults
from hmer_pll.hmer.data.formats.labels import LabelReader, match_labels
from hmer_pll.hmer.latex.normalising import TokenLimits
from hmer_pll.hmer.latex.oneof import Tokens, all_candidates, nearest, sets_in
from hmer_pll.hmer.metrics import ReadingMetrics

log = logging.getLogger(__name__)

# A model that has lost its way writes on and on, and is still to be scored.
_LIMITS = TokenLimits(max_tokens=100_000, max_nesting=100_000)


class Pair(NamedTuple):
    name: str
    label: Tokens  # of a set, the candidate that fits the reading
    reading: Tokens | None  # None where there is no prediction


def score_pairs(pairs: Sequence[Pair]) -> dict[str, float]:
    """The metrics over every labelled row. One with no prediction counts as read empty."""
    metrics = ReadingMetrics()
    metrics.update([pair.reading or () for pair in pairs], [pair.label for pair in pairs])
    counts = {"count": len(pairs), "missing": sum(pair.reading is None for pair in pairs)}
    return counts | {name: value.item() for name, value in metrics.compute().items()}


def pair_files(
    labels: Path, predictions: Path, encoding: str = "utf-8", label_format: str = "auto"
) -> list[Pair]:
    """Every labelled row, with its prediction."""
    faults: list[Fault] = []
    reader = LabelReader(faults, encoding, label_format, _LIMITS)
    reader.encoding_setting, reader.format_setting = "--encoding ", "--label-format "
    truths = reader.read(labels, scored=True)
    known = frozenset(token for row in truths for token in all_candidates(row.tokens))
    readings = replace(reader, known=known).read(predictions, scored=True)
    for note in reader.notes:
        log.info(note)
    faults += [row.fault(f"{row.name} has no transcription") for row in truths if not row.tokens]
    matched, unmatched = match_labels(readings, [row.name for row in truths], "label", reader)
    refuse_faults(faults, "Each file needs one row an image: its name, a tab, and its tokens.")
    if not matched:
        raise InputError(
            f"{predictions} and {labels} have no name in common: they begin with "
            f"{readings[0].name} and {truths[0].name}. Do they belong together?"
        )
    if unmatched:
        first = unmatched[0].name
        log.warning("Predictions with no label, not scored: %d, such as %s.", len(unmatched), first)
    if ambiguous := sum(bool(sets_in(row.tokens)) for row in truths):
        log.info("Labels with candidate sets, within which any reading is right: %d.", ambiguous)
    read = {name: rows[0].tokens for name, rows in matched.items()}
    return [
        Pair(row.name, nearest(row.tokens, read.get(row.name, ())), read.get(row.name))
        for row in truths
    ]
