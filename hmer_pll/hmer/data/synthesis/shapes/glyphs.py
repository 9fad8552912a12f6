"""Handwritten symbols: those of the collections of strokes, and our own skeletons."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.text import read_rows
from hmer_pll.hmer.data.synthesis import symbols

Points = NDArray[np.float32]  # (..., 2): x to the right, y down

POINTS = 56  # in every glyph, so that a formula's glyphs are one array
_FLATTEST = 30.0
_SKELETON_SAMPLES = 24
_SKELETON_JITTER = 0.05  # of the symbol's size


class Glyph:
    """One handwritten symbol."""

    def __init__(self, strokes: Sequence[Points]) -> None:
        self.strokes = strokes
        points = np.concatenate(strokes)
        self.corner = points.min(axis=0)
        self.extent = points.max(axis=0) - self.corner
        width, height = (self.extent + 1e-6).tolist()
        self.aspect = min(max(width / height, 1 / _FLATTEST), _FLATTEST)

    @cached_property
    def path(self) -> tuple[Points, NDArray[np.bool_]]:
        """`POINTS` points within ±0.5, evenly along the strokes; and which begin a stroke."""
        strokes = self.strokes[: POINTS // 4]
        along = [np.append(0, np.hypot(*np.diff(s, axis=0).T).cumsum()) for s in strokes]
        total = np.cumsum([0] + [distances[-1] + 1e-6 for distances in along])
        spare = POINTS - 2 * len(strokes)
        edges = (spare * total / total[-1]).round().astype(int) + 2 * np.arange(len(total))
        points = np.empty((POINTS, 2), np.float32)
        for stroke, distances, (start, stop) in zip(strokes, along, pairwise(edges), strict=True):
            at = np.arange(stop - start) * (distances[-1] / (stop - start - 1))
            for axis in (0, 1):
                points[start:stop, axis] = np.interp(at, distances, stroke[:, axis])
        begins = np.zeros(POINTS, bool)
        begins[edges[:-1]] = True
        return (points - self.corner - self.extent / 2) / (self.extent + 1e-6), begins


Collection = dict[str, list[Glyph]]


def read_collection(path: Path) -> Collection:
    """Read the symbols that synthesis writes from JSON Lines with `token` and `strokes`."""
    own = {*symbols.TOKENS, *(rf"\mathcal{{{letter}}}" for letter in symbols.LATIN)} - {symbols.ROW}
    others = symbols.SYNONYMS | dict.fromkeys({*symbols.STRANGERS} - own, symbols.UNKNOWN)
    collection: Collection = defaultdict(list)
    for line, text in read_rows(path, "utf-8"):
        try:
            row = json.loads(text)
            for token in sorted(own & {row["token"]} | {others.get(row["token"], "")} - {""}):
                strokes = [np.array(s, np.float32).reshape(-1, 2) for s in row["strokes"] if s]
                collection[token].append(Glyph(strokes))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path}, line {line}, is not an object with a token and its strokes, each a list "
                "of [x, y]."
            ) from error
    return dict(collection)


@cache
def skeletons() -> Collection:
    """The glyphs of `skeletons.txt`, each written many times with its points moved a little."""
    rng = np.random.default_rng(0)
    collection: Collection = defaultdict(list)
    for row in Path(__file__).with_name("skeletons.txt").read_text("utf-8").splitlines():
        if not row.startswith("#"):
            token, aspect, *strokes = row.split()
            for _ in range(_SKELETON_SAMPLES):
                moves = rng.normal(0, _SKELETON_JITTER, (100, 2))
                extent = np.array([float(aspect) * math.exp(rng.normal(0, 0.12)), 1])
                codes = (np.array(stroke.split(","), int) for stroke in strokes)
                knots = (np.stack(divmod(code, 10), 1) / 9 + moves[code] for code in codes)
                collection[token].append(Glyph([curve(extent * points) for points in knots]))
    return dict(collection)


def curve(knots: NDArray[np.float64]) -> Points:
    """A smooth curve by the four-point scheme, with a corner where a knot comes twice."""
    corners = np.flatnonzero((knots[1:] == knots[:-1]).all(axis=1)) + 1
    pieces = []
    for piece in np.split(knots, corners):
        for _ in range(2 if len(piece) > 2 else 0):
            wide = np.vstack([2 * piece[0] - piece[1], piece, 2 * piece[-1] - piece[-2]])
            piece = np.repeat(piece, 2, axis=0)[:-1]
            piece[1::2] = (9 * (wide[1:-2] + wide[2:-1]) - wide[:-3] - wide[3:]) / 16
        pieces.append(piece)
    return np.concatenate(pieces).astype(np.float32)


class Glyphs:
    """Several collections, and a hand's liking for each."""

    def __init__(self, collections: Sequence[tuple[Collection, float]]) -> None:
        self._choices: dict[str, tuple[list[list[Glyph]], list[float]]] = {}
        for collection, liking in collections:
            for token, glyphs in collection.items():
                lists, weights = self._choices.setdefault(token, ([], []))
                lists.append(glyphs)
                weights.append(liking * min(len(glyphs) / 40, 1))  # a few would be learnt by heart

    def __contains__(self, token: str) -> bool:
        return token in self._choices

    def draw(self, token: str, random: Random) -> Glyph:
        return random.choice(random.choices(*self._choices[token])[0])
