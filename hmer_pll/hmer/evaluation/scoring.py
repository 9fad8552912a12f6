"""Scoring a file of predictions against a label file."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hmer_pll.core.calibration.acceptance import Curve, curve_of
from hmer_pll.core.calibration.statistics import compare, intervals
from hmer_pll.core.errors import InputError, refuse_faults
from hmer_pll.core.io.names import as_others_name_them, split_named
from hmer_pll.hmer.data.formats.labels import Label, LabelReader, match_labels
from hmer_pll.hmer.evaluation.error_analysis import by_length, by_symbol
from hmer_pll.hmer.evaluation.metrics import ReadingMetrics
from hmer_pll.hmer.latex.comparing import as_read
from hmer_pll.hmer.latex.normal_form.normalising import retokenised
from hmer_pll.hmer.latex.oneof import Tokens, nearest, sets_in
from hmer_pll.hmer.latex.tree import TokenLimits

log = logging.getLogger(__name__)

# A model that has lost its way writes on and on, and is still to be scored.
_LIMITS = TokenLimits(max_tokens=100_000, max_nesting=100_000)


class Pair(NamedTuple):
    name: str
    label: Tokens  # of a set, the candidate that fits the reading
    reading: Tokens | None  # None where there is no prediction
    confidence: str = ""  # as it is written


def score_pairs(pairs: Sequence[Pair]) -> dict[str, float]:
    """The metrics over every labelled row. One with no prediction counts as read empty."""
    metrics = ReadingMetrics()
    metrics.update([pair.reading or () for pair in pairs], [pair.label for pair in pairs])
    counts = {"count": len(pairs), "missing": sum(pair.reading is None for pair in pairs)}
    return counts | {name: value.item() for name, value in metrics.compute().items()}


def analyse_pairs(
    pairs: Sequence[Pair], scores: Mapping[str, float], rivals: Sequence[Pair] | None = None
) -> dict[str, Any]:
    """The rates' intervals, the errors, and the test against other readings of the same labels."""
    found: dict[str, Any] = {f"{name}_interval": ends for name, ends in intervals(scores).items()}
    if rivals:
        right = ([pair.label == pair.reading for pair in own] for own in (pairs, rivals))
        found |= compare(*right)._asdict()
    tokens = [(pair.label, pair.reading or ()) for pair in pairs]
    return found | {"by_length": by_length(tokens), "by_symbol": by_symbol(tokens)}


def confidence_curve(pairs: Sequence[Pair]) -> Curve | None:
    """Precision by coverage, if each prediction has a confidence. A comma may be its point."""
    read = [pair for pair in pairs if pair.reading is not None]
    try:
        confidences = [float(pair.confidence.replace(",", ".").removesuffix("%")) for pair in read]
    except ValueError:
        confidences = [math.nan]
    if all(map(math.isfinite, confidences)):
        return curve_of(confidences, [pair.label == pair.reading for pair in read])
    if any(pair.confidence for pair in read):
        log.warning("Not every confidence is a number, so precision by coverage is left out.")
    return None


def pair_files(
    labels: Path,
    predictions: Path,
    encoding: str = "utf-8",
    label_format: str = "auto",
    split: str | None = None,
) -> list[Pair]:
    """Every labelled row, with its prediction."""
    reader = LabelReader([], encoding, label_format, _LIMITS).by_flags()
    truths = _of_split(reader.read_transcribed(labels, scored=True), split)
    readings = replace(reader, predictions=True).read(predictions, scored=True)
    for note in reader.notes:
        log.info(note)
    read = _by_label(readings, truths, reader)
    if ambiguous := sum(bool(sets_in(row.tokens)) for row in truths):
        log.info("Labels with candidate sets, within which any reading is right: %d.", ambiguous)
    # The model is taken to lack what it never wrote. But every hand shows a double stroke.
    written = frozenset(token for row in readings for token in row.tokens) | {r"\mathbb"}
    return [_pair(row, read.get(row.name), written, label_format == "tokens") for row in truths]


def _of_split(labels: list[Label], split: str | None) -> list[Label]:
    """The rows of one split, by default `test`, where a column `split` gives the file several."""
    splits = [split_named(row.split) or row.split for row in labels]
    if split == "all" or (not split and len(set(splits)) < 2):
        return labels
    wanted = split_named(split or "test") or split
    if not (rows := [row for row, own in zip(labels, splits, strict=True) if own == wanted]):
        found = ", ".join(sorted(set(splits) - {""})) or "none"
        raise InputError(f"No label has the split {wanted}; they have {found}. Set --split.")
    log.info("Scoring the split %s: %d of %d labels.", wanted, len(rows), len(labels))
    return rows


def _by_label(readings: list[Label], truths: list[Label], reader: LabelReader) -> dict[str, Label]:
    """The predictions by their labels' names. Either file's names may have WAP's ending."""
    own, others = [row.name for row in truths], [row.name for row in readings]
    shortened = as_others_name_them(others, own)
    names = {new: old for old, new in as_others_name_them(own, shortened.values()).items()}
    readings = [replace(row, name=shortened[row.name]) for row in readings]
    matched, unmatched = match_labels(readings, names, "label", reader)
    remedy = "Each file needs one row an image: its name, a tab, and its tokens."
    refuse_faults(reader.faults, remedy)
    if not matched:
        raise InputError(
            f"{readings[0].file} and {truths[0].file} have no name in common: they begin with "
            f"{others[0]} and {own[0]}. Do they belong together?"
        )
    if unmatched:
        first = unmatched[0].name
        log.warning("Predictions with no label, not scored: %d, such as %s.", len(unmatched), first)
    if not any(row.tokens for row in readings):
        log.warning("Every prediction of %s is empty.", readings[0].file)
    if missing := [name for name in names if name not in matched]:
        log.warning("Labels with no prediction: %d, such as %s.", len(missing), names[missing[0]])
    return {names[name]: rows[0] for name, rows in matched.items()}


def _pair(truth: Label, prediction: Label | None, written: frozenset[str], literal: bool) -> Pair:
    if prediction is None:
        return Pair(truth.name, nearest(truth.tokens, ()), None)
    label, reading = truth.tokens, prediction.tokens
    # Typed LaTeX has lost the spellings that a row in tokens keeps, so the other loses them too.
    if truth.typed != prediction.typed:
        label, reading = retokenised(label), retokenised(reading)
    elif prediction.ungrouped and not truth.ungrouped and nearest(label, reading) != reading:
        # A model that writes `\frac { 1 } + 2` has lost a group and does not mean `{ + }`, so its
        # edits are counted as published scores count them.
        reading = prediction.ungrouped
    # Where an integral's limits stand can be seen, and published scores count it.
    placed = r"\limits" in written and label.count(r"\limits") != reading.count(r"\limits")
    label = nearest(label, reading) if literal else as_read(label, reading, written, placed)
    return Pair(truth.name, label, reading, prediction.confidence)
