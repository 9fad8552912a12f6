"""Cutting a page into its lines.

Shapes group the marks into rows. The reader then says which rows are writing, and which of those
that stand close together are one formula.
"""

import math
from contextlib import suppress

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import softmax

from hmer_pll.hmer.preprocessing.background import reduction
from hmer_pll.hmer.preprocessing.geometry import Box, Crop, Frame, moved, turned_by
from hmer_pll.hmer.preprocessing.lines import MOST_MARKS, Chosen, Marks, reading_order, runs_down
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.sheet import find_marks
from hmer_pll.hmer.preprocessing.writing import NO_INK, ImageError
from hmer_pll.hmer.reading.decoding import CUT_SHORT, Decoding, Reader

_MOST_ROWS, _ROWS_SAMPLED = 150, 20
_ENOUGH_TO_TURN, _PLAINER = 20, 1.07  # marks, and the factor by which turning over must help
_MARGIN = 0.45  # around a line, in symbols, as are the next three
_SAMPLE = 3.0  # around one mark: what the reader is shown of a row
_CLOSE_UP = 12  # a picture with a shorter side is of one formula, if it has one line
_TIP = 0.9  # few tips of a line that is cut off are so high
_THIN = 1.4  # a bar has fewer layers, and a word in joined letters has more
_LEGIBLE = 0.5  # a row in which the reader can name fewer symbols is no writing
_ROW = r"\\"
# The log odds that a row is part of its neighbour. They were tuned on CROHME's training and 2013
# formulas and on training photos, alone and stacked.
_PART_OF = {"bias": 8.3, "likelier": 1.6, "symbols lost": -1.4, "distance": -4.5, "size": -2.2}
_UNLIKELY = -1.0  # with lower odds from their shapes, two rows are not even read


def find_lines(
    picture: Image.Image, reader: Reader, as_is: bool = False
) -> tuple[list[Crop], list[Box]]:
    """A grey page's lines in reading order, and the boxes of the ink that none of them shows."""
    page = Page(picture, reader, as_is)
    if runs_down(page.sheet.boxes):
        turned = (Page(picture, reader, as_is, degrees) for degrees in (90, 270))
        page = max(page, *turned, key=Page.legibility)
    elif len(page.sheet.boxes) >= _ENOUGH_TO_TURN and (upright := page.legibility()):
        over = Page(picture, reader, as_is, 180)
        page = over if over.legibility() > _PLAINER * upright else page
    return page.lines()


class Page:
    """A grey picture of several lines, as it is seen when turned clockwise by `degrees`."""

    def __init__(
        self, picture: Image.Image, reader: Reader, as_is: bool = False, degrees: int = 0
    ) -> None:
        self.picture, self.reader, self.as_is = picture, reader, as_is
        upright, to_picture = turned_by(picture, degrees)
        self.sheet = find_marks(upright)
        self.to_picture = to_picture @ self.sheet.to_picture
        if len(self.sheet.boxes) > MOST_MARKS:
            raise ImageError(f"has more than {MOST_MARKS:,} marks; crop it to a part of the page")
        self.marks = Marks(self.sheet.boxes, self.sheet.layers < _THIN)
        # Each mark's box in the picture: (marks, 2, 2), with x before y.
        corners = Crop(self.sheet.ink, self.to_picture).in_picture(self.sheet.boxes[..., ::-1])
        self.places = np.sort(corners, axis=1).clip(0, picture.size)
        self._crops: dict[bytes, Crop] = {}
        self._decodings: dict[bytes, Decoding] = {}

    def lines(self) -> tuple[list[Crop], list[Box]]:
        if len(rows := self.marks.rows()) > _MOST_ROWS:
            raise ImageError(f"has more than {_MOST_ROWS} rows; crop it to a part of the page")
        lines = self.marks.lines(list(filter(self._is_writing, rows)), self._is_part_of)
        order = reading_order(list(map(self.marks.box, lines)), self.marks.usual)
        crops, shown = [], np.zeros(len(self.places), bool)
        side = min(self.picture.size) / reduction(self.picture)
        if not rows or (len(lines) <= 1 and side < _CLOSE_UP * self.marks.usual):
            crops = [self.reader.preprocess(self.picture, self.as_is)]  # just as any picture is
            shown = self._within(crops[0])
        if not all(shown[line & self.marks.is_symbol].all() for line in lines):
            crops, shown = [], np.zeros_like(shown)
            for line in (lines[n] for n in order):
                with suppress(ImageError):
                    crops.append(self._crop(line))
                    shown |= line & self._within(crops[-1])
        if not crops:
            raise ImageError("has no line that can be read" if lines else NO_INK)
        unread = (row & self.marks.is_symbol & ~shown for row in rows)
        return crops, [self._box(marks) for marks in unread if marks.any()]

    def legibility(self) -> float:
        """How many symbols the reader can name for each mark, in samples of the longest rows."""
        rows = sorted(self.marks.rows(), key=self.marks.size)[-_ROWS_SAMPLED:]
        samples = [self._sample(row, 3 * _SAMPLE) for row in rows]
        return sum(self._symbols_in(sample) or 0 for sample in samples) / (np.sum(samples) + 1)

    def _within(self, crop: Crop) -> Chosen:
        box, middles = crop.box_within(self.picture.size), self.places.mean(axis=1)
        return np.all((middles >= box[:2]) & (middles <= box[2:]), axis=1)

    def _box(self, chosen: Chosen) -> Box:
        corners = self.places[chosen].round().astype(int)
        return *corners[:, 0].min(axis=0).tolist(), *corners[:, 1].max(axis=0).tolist()

    def _is_writing(self, row: Chosen) -> bool:
        """Whether a row has symbols, and is not dirt or the tips of a line beyond the picture."""
        at_edge = np.minimum(self.places[row], self.picture.size - self.places[row]) < 4
        is_whole = (self.marks.bottom - self.marks.top)[row] >= _TIP * self.marks.usual
        if at_edge.any(axis=(1, 2)).all() and is_whole.sum() < 3:
            return False
        count = self._symbols_in(self._sample(row, _SAMPLE))
        return count is None or count > _LEGIBLE

    def _sample(self, row: Chosen, reach: float) -> Chosen:
        """The marks around a row's middle."""
        symbols = np.flatnonzero(row & self.marks.is_symbol)
        middle = symbols[np.argsort(self.marks.left[symbols])[len(symbols) // 2]]
        return row & (np.maximum(self.marks.across[middle], self.marks.down[middle]) < reach)

    def _symbols_in(self, sample: Chosen) -> float | None:
        ink, (left, top, *_) = self._levelled(sample, 1.5)
        box = np.subtract(self.marks.box(sample), (left, top, left, top)).tolist()
        frame = Frame(box, self.marks.symbol_of(sample))
        return self.reader.symbols_in(Image.fromarray(ink), frame)

    def _is_part_of(self, row: Chosen, host: Chosen) -> bool:
        """Whether two rows read better as one formula than as two."""
        odds = _PART_OF["bias"] + _PART_OF["size"] * math.log(self.marks.size(row))
        odds += _PART_OF["distance"] * self.marks.distances(row)[host].min()
        if odds < _UNLIKELY:
            return False
        both, *parts = map(self._decoding, (row | host, row, host))
        tokens, *apart = ([self.reader.vocabulary[n] for n in v.ids] for v in (both, *parts))
        gains_a_row = tokens.count(_ROW) > sum(part.count(_ROW) for part in apart)
        braced = r"\{" in tokens and self.marks.down[row][:, host].min() < 0
        if not tokens or (gains_a_row and not braced) or [r"\text"] in (tokens, *apart):
            return False
        likelihood, *others = (math.log(v.probability + 1e-12) for v in (both, *parts))
        odds += _PART_OF["likelier"] * np.clip(likelihood - sum(others), -2, 2)
        lost = sum(len(part.symbols) for part in parts) - len(both.symbols)
        return bool(odds + _PART_OF["symbols lost"] * np.clip(lost, 0, 4) > 0)

    def _decoding(self, chosen: Chosen) -> Decoding:
        if (key := chosen.tobytes()) not in self._decodings:
            self._decodings[key] = CUT_SHORT
            with suppress(ImageError):
                (self._decodings[key],) = self.reader.read([self._crop(chosen).pixels], beam=1)
        return self._decodings[key]

    def _crop(self, chosen: Chosen) -> Crop:
        """The reader's crop of these marks, without what reaches in from the others."""
        if (key := chosen.tobytes()) not in self._crops:
            ink, (left, top, right, bottom) = self._levelled(chosen, _MARGIN)
            labels = self.sheet.labels[top:bottom, left:right]
            own, foreign = (np.append(False, which)[labels] for which in (chosen, ~chosen))
            erased = ndimage.maximum_filter(foreign, 2 * math.ceil(self.sheet.pen) + 1) & ~own
            line = Image.fromarray(ink * ~erased)
            pixels, to_line = self.reader.preprocess(line, self.as_is, upright=True)
            self._crops[key] = Crop(pixels, self.to_picture @ moved(left, top) @ to_line)
        return self._crops[key]

    def _levelled(self, chosen: Chosen, margin: float) -> tuple[Pixels, list[int]]:
        """The ink around some marks, with pencil as strong as the print beside it, and its box."""
        marks, limits = self.marks, self.sheet.ink.shape[::-1] * 2
        left, top, right, bottom = box = np.clip(marks.box(chosen, margin), 0, limits).tolist()
        symbols, x = chosen & marks.is_symbol, np.arange(left, right)[:, None]
        apart = np.maximum(marks.left[symbols] - x, x - marks.right[symbols]).clip(0)
        strength = softmax(-2 * apart / marks.symbol_of(chosen), 1) @ self.sheet.strengths[symbols]
        ink = self.sheet.ink[top:bottom, left:right] * (255 / strength)
        return ink.clip(0, 255).astype(np.uint8), box
