"""python -m benchmarks.reading.pages --data-dir data [--checkpoint FILE] [--singles SET ...]

Scores `predict --lines` on simulated photos of pages. `--pages` are stacks of CROHME 2013's
formulas. `--mixed` pages have validation photos too, and mix inks, sizes, columns and prose.
"""

import argparse
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from rapidfuzz.distance import LCSseq

import hmer_pll
from benchmarks.reading.forms import tinted_jpeg
from benchmarks.reading.mixed_pages import MixedPage, is_one_line, mixed_page
from benchmarks.reading.sets import SETS, is_right
from hmer_pll.core.errors import FileError
from hmer_pll.core.io.images import InMemory
from hmer_pll.core.predictor import Predictor
from hmer_pll.hmer.preprocessing.geometry import Box
from hmer_pll.hmer.reading.prediction import FormulaPrediction

_GAPS = (15, 75)  # pixels from ink to ink, where a symbol is about 30 high
_INDENT, _MARGIN, _TILT = 120, 60, 3.0
_SAME_PLACE = 0.2  # intersection over union: a row's box has margins, and a photo's has strays


def stacked(bitmaps: Sequence[Image.Image], rng: np.random.Generator) -> Image.Image:
    """Stack bitmaps of light ink into a tilted photo of a page, with uneven gaps and indents."""
    inks = [bitmap.crop(bitmap.getbbox()) for bitmap in bitmaps]
    steps = [ink.height + int(rng.integers(*_GAPS)) for ink in inks]
    page = Image.new("L", (max(ink.width for ink in inks) + _INDENT, sum(steps)))
    for ink, top in zip(inks, np.cumsum([0, *steps]).tolist(), strict=False):
        page.paste(ink, (int(rng.integers(_INDENT)), top))
    page = ImageOps.expand(page, _MARGIN)
    page = page.rotate(rng.uniform(-_TILT, _TILT), Image.Resampling.BICUBIC, expand=True)
    return Image.open(io.BytesIO(tinted_jpeg(np.asarray(page), rng)))


def pages_of(bitmaps: Sequence[Image.Image], count: int) -> Iterator[tuple[Image.Image, list[int]]]:
    """Each page, and which three to six of the bitmaps are on it."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        chosen = rng.choice(len(bitmaps), rng.integers(3, 7), replace=False).tolist()
        yield stacked([bitmaps[n] for n in chosen], rng), chosen


def score_pages(predictor: Predictor[Any, Any], data_dir: Path, count: int) -> str:
    """Score simulated pages. A formula is right if a line, in its order, has its tokens.

    The strict figure takes every formula for wrong on a page with the wrong number of lines.
    """
    bitmaps, labels = zip(*SETS["2013"](data_dir), strict=True)
    counted, right, strict, hinted, used = [], 0, 0, [], []
    for page, chosen in pages_of(bitmaps, count):
        (lines,) = predictor.configured(lines=True).each([page])
        read = [] if isinstance(lines, FileError) else [str(line) for line in lines]
        truth = [" ".join(labels[n]) for n in chosen]
        counted.append(len(read) == len(truth))
        right += LCSseq.similarity(read, truth)
        strict += counted[-1] and sum(map(str.__eq__, read, truth))
        used += chosen
        if len(counted) % 10 == 0:  # a page as one formula is slow
            (whole,) = predictor.each([page])
            hinted.append("--lines" in str(whole if isinstance(whole, FileError) else whole.hint))
    distinct = sorted(set(used))
    results = zip(distinct, predictor.each(bitmaps[n] for n in distinct), strict=True)
    alone = {n: str(found) == " ".join(labels[n]) for n, found in results}
    return (
        f"{count} pages of {len(used)} formulas: the right number of lines {np.mean(counted):.3f}, "
        f"ExpRate {right / len(used):.3f}, strict {strict / len(used):.3f}, one by one "
        f"{np.mean([alone[n] for n in used]):.3f}; without --lines, {sum(hinted)} of {len(hinted)} "
        "get the hint"
    )


def _overlap(one: Box, other: Box) -> float:
    """Intersection over union."""
    shared = np.prod((np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])).clip(0))
    areas = sum((right - left) * (bottom - top) for left, top, right, bottom in (one, other))
    return float(shared / (areas - shared))


def tally(
    page: MixedPage, rows: Sequence[FormulaPrediction], truth: Sequence[str | None]
) -> Counter[str]:
    """Count what became of a page's lines. `truth` has each one's tokens, or None for prose."""
    overlaps = np.reshape(
        [[_overlap(row.box, box) for box in page.boxes] for row in rows], (-1, len(truth))
    )
    places = [int(row.argmax()) if row.max() > _SAME_PLACE else None for row in overlaps]
    # A piece of a line of prose counts against the prose, and any other extra row against the page.
    of_prose = [row.max() > 0 and truth[row.argmax()] is None for row in overlaps]
    found = [place for place, is_prose in zip(places, of_prose, strict=True) if not is_prose]
    counts = Counter({"pages right": int(found == [n for n, text in enumerate(truth) if text])})
    unread = [box for row in rows for box in row.unread]
    for n, (box, text) in enumerate(zip(page.boxes, truth, strict=True)):
        own = [row for row, place in zip(rows, places, strict=True) if place == n]
        if text is None:
            counts.update({"prose": 1, "prose whole": int(len(own) == 1)})
            counts["prose as text"] += [row.kind for row in own] == ["text"]
        else:
            counts.update(
                {"formulas": 1, "right": int(len(own) == 1 and is_right(own[0], text.split()))}
            )
            is_reported = not rows or any(_overlap(box, other) for other in unread)
            counts["lost"] += not own and not is_reported
    return counts


def score_mixed(predictor: Predictor[Any, Any], data_dir: Path, count: int) -> str:
    """Score mixed pages. One is right if each formula has one row, in order, and no row is extra.

    A formula is lost if it has no row of its own, and no box of unread ink touches it.
    """
    crohme, photos = (
        list(SETS["2013"](data_dir)),
        [*filter(is_one_line, SETS["photos/val"](data_dir))],
    )
    samples = crohme + photos
    sets, labels = (
        [range(len(crohme)), range(len(crohme), len(samples))],
        [" ".join(tokens) for _, tokens in samples],
    )
    counts, used = Counter[str](), Counter[int]()
    for seed in range(count):
        page = mixed_page(samples, sets, seed)
        (rows,) = predictor.configured(lines=True).each([page.picture])
        truth = [None if n is None else labels[n] for n in page.samples]
        counts += tally(page, [] if isinstance(rows, FileError) else rows, truth)
        used.update(n for n in page.samples if n is not None)
    results = zip(used, predictor.each(samples[n][0] for n in used), strict=True)
    alone = sum(used[n] for n, found in results if is_right(found, samples[n][1]))
    formulas, prose = counts["formulas"], max(counts["prose"], 1)
    return (
        f"{count} mixed pages of {formulas} formulas: the right formulas in the right order "
        f"{counts['pages right'] / count:.3f}, lost in silence {counts['lost'] / formulas:.3f}, "
        f"ExpRate {counts['right'] / formulas:.3f}, one by one {alone / formulas:.3f}; of "
        f"{counts['prose']} lines of prose, one row {counts['prose whole'] / prose:.3f}, "
        f"of the kind text {counts['prose as text'] / prose:.3f}"
    )


def score_singles(predictor: Predictor[Any, Any], name: str, data_dir: Path) -> str:
    """Count the single formulas that stay one line. The lines are found, and not read."""
    by_line, whole = predictor.configured(lines=True), []
    for image, _ in SETS[name](data_dir):
        try:
            whole.append(len(by_line.preprocess(InMemory(image, name), name)) == 1)
        except FileError:
            whole.append(False)
    return f"{name}: {np.mean(whole):.3f} of {len(whole)} single formulas stay one line"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--mixed", type=int, default=200)
    parser.add_argument("--singles", nargs="*", choices=SETS, default=["2013", "photos/val"])
    options = parser.parse_args()
    predictor = hmer_pll.load(options.checkpoint)
    for name in options.singles:
        print(score_singles(predictor, name, options.data_dir), flush=True)
    if options.pages:
        print(score_pages(predictor, options.data_dir, options.pages), flush=True)
    if options.mixed:
        print(score_mixed(predictor, options.data_dir, options.mixed))


if __name__ == "__main__":
    main()
