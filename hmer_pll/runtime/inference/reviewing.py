"""Ranking a user's formula labels by how likely each is wrong, and the page to correct them on."""

import logging
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from hmer_pll.core.errors import FileError
from hmer_pll.core.io.files import write_folder
from hmer_pll.core.io.images import Source
from hmer_pll.core.review.page import LabelFile, Section, Shown, Suspect, review_page
from hmer_pll.core.tables.sheets import read_table
from hmer_pll.core.tables.writing import as_csv
from hmer_pll.hmer.data.formats.label_files.rows import label_rows
from hmer_pll.hmer.data.formats.labels import Label
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.evaluation.error_analysis import marked
from hmer_pll.hmer.latex.mathml import to_mathml
from hmer_pll.hmer.latex.normalising import respelt
from hmer_pll.hmer.latex.oneof import Tokens, nearest, sets_in
from hmer_pll.hmer.reading.correcting import doubt_of, examine, suggest
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.matching import scored_symbols, worst_of
from hmer_pll.runtime.inference.labelled import labelled_formulas

log = logging.getLogger(__name__)

_PICTURE = (720, 200)
_progress = partial(tqdm, leave=False, disable=None)


class Doubt(NamedTuple):
    label: Label
    source: Source
    score: float
    tokens: Tokens  # as they were judged
    at: tuple[float, float] | None  # of the worst symbol


def review(predictor: FormulaPredictor, options: Namespace) -> tuple[int, int]:
    """Write the folder `--out`. Returns how many labels were judged, and how many there are."""
    samples = labelled_formulas(predictor, options)
    doubts = sorted(_doubts(predictor, samples), key=lambda doubt: -doubt.score)
    suspects = [_suspect(predictor, one) for one in _progress(doubts[: options.top], "suggesting")]
    suggestions = {suspect.name: suspect.suggestion.text for suspect in suspects}
    rows = [
        {"name": label.name, "label": " ".join(label.tokens)}
        | {"suggestion": suggestions.get(label.name, ""), "score": round(score, 3)}
        for label, _, score, *_ in doubts
    ]
    explanation = "The likeliest mistake comes first. The ring is on the symbol that fits worst."
    page = review_page(
        [Section(f"{len(suspects)} of {len(samples)} labels", explanation, suspects)],
        _as_written(options.labels, options.encoding),
    )
    write_folder(options.out, {"suspects.csv": as_csv(rows).encode(), "review.html": page.encode()})
    return len(doubts), len(samples)


def _doubts(
    predictor: FormulaPredictor, samples: Sequence[tuple[Label, Source]]
) -> Iterator[Doubt]:
    vocabulary, lacking = Vocabulary(predictor.reader.vocabulary), set[str]()
    for label, source in _progress(samples, "scoring"):
        try:
            ((crop, box, _),) = predictor.preprocess(source, label.name)
            reading = predictor(source).tokens if sets_in(label.tokens) else ()
        except FileError as error:
            log.warning("Not judged: %s", error)
            continue
        tokens = nearest(label.tokens, reading)
        spellings = [
            t for t in dict.fromkeys([tokens, respelt(tokens)]) if t and not vocabulary.unknown(t)
        ]
        if not spellings:
            lacking.update(vocabulary.unknown(tokens))
            continue
        pairs = zip(spellings, examine(predictor.reader, crop.pixels, spellings), strict=True)
        tokens, decoding = min(pairs, key=lambda pair: doubt_of(pair[1]))
        worst = worst_of(scored_symbols(tokens, decoding, crop, box))
        yield Doubt(label, source, doubt_of(decoding), tokens, worst.at)
    if lacking:
        log.warning(
            "Not judged: labels with tokens that the model lacks: %s", " ".join(sorted(lacking))
        )


def _suspect(predictor: FormulaPredictor, doubt: Doubt) -> Suspect:
    label, source, score, tokens, at = doubt
    ((crop, box, _),) = predictor.preprocess(source, label.name)
    suggestion = suggest(predictor.reader, crop.pixels, tokens)
    # With what is around it, since the model may have missed some of the formula.
    whole, start, end = source.read("L"), np.array(box[:2]), np.array(box[2:])
    start, end = (2 * start - end).clip(0), np.minimum(2 * end - start, whole.size)
    picture = ImageOps.contain(whole.crop((*start, *end)), _PICTURE, Image.Resampling.LANCZOS)
    mark = at and tuple((at - start) / (end - start))
    both = label.tokens, suggestion
    given, suggested = map(_shown, both, marked(*both, ("mark", "mark")))
    return Suspect(label.name, given, suggested, f"score {score:.1f}", picture, mark)


def _shown(tokens: Sequence[str], as_html: str) -> Shown:
    return Shown(" ".join(tokens), f"{to_mathml(tokens)}<code>{as_html}</code>")


def _as_written(path: Path, encoding: str) -> LabelFile:
    """The label file as it was typed, so that an uncorrected label keeps its spelling."""
    rows = label_rows(path, read_table(path, encoding), [], predictions=False)
    header = ("image", "label", "split")[: 2 + any(row.split for row in rows)]
    return LabelFile(header, [(row.name, row.text, row.split)[: len(header)] for row in rows])
