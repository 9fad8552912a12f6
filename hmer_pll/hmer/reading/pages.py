"""Cutting a page into its lines. Where their shapes leave a doubt, the reader settles it."""

import math
from contextlib import suppress

import numpy as np
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.preprocessing.background import reduction
from hmer_pll.hmer.preprocessing.geometry import Crop, Transform, moved, scaled
from hmer_pll.hmer.preprocessing.lines import INK, MOST_MARKS, Chosen, Marks, writing_on_page
from hmer_pll.hmer.preprocessing.writing import NO_INK, ImageError, extract_ink, label_marks
from hmer_pll.hmer.reading.decoding import CUT_SHORT, Decoding, Reader

_MOST_ROWS = 150
_MARGIN = 0.45  # around a line, in symbols
_TIP = 0.9  # in symbols: few tips of a line that is cut off are so high
_ROW = r"\\"
# The log odds that a row is part of its neighbour. They were tuned on CROHME's training and 2013
# formulas and on training photos, alone and stacked.
_PART_OF = {"bias": 8.3, "likelier": 1.6, "symbols lost": -1.4, "distance": -4.5, "size": -2.2}


class Page:
    """A grey picture of several lines. Raises an `ImageError` if it is blank or has too much."""

    def __init__(self, picture: Image.Image, reader: Reader, as_is: bool = False) -> None:
        self.picture, self.reader, self.as_is = picture, reader, as_is
        self.ink = extract_ink(picture)
        if (writing := writing_on_page(picture, self.ink)) is None:
            raise ImageError(NO_INK)
        self.writing = writing
        self.labels, self.boxes = label_marks(writing.ink > INK)
        if len(self.boxes) > MOST_MARKS:
            raise ImageError(f"has more than {MOST_MARKS:,} marks; crop it to a part of the page")
        self.marks = Marks(self.boxes, writing.symbol)
        self._crops: dict[bytes, Crop] = {}
        self._decodings: dict[bytes, Decoding] = {}

    def lines(self) -> list[Crop]:
        """Each line's crop, from the top down."""
        if len(self.marks.lines(lambda *_: False)) > _MOST_ROWS:
            raise ImageError(f"has more than {_MOST_ROWS} rows; crop it to a part of the page")
        lines = [line for line in self.marks.lines(self._is_part_of) if not self._is_cut_off(line)]
        if len(lines) <= 1:
            return [self.reader.preprocess(self.picture, self.as_is)]  # just as any picture is
        crops = []
        for line in lines:
            try:
                crops.append(self._crop(line))
            except ImageError as error:
                if str(error) != NO_INK:
                    raise ImageError(f"has too much in line {len(crops) + 1}") from None
        if not crops:
            raise ImageError(NO_INK)
        return crops

    def _is_cut_off(self, line: Chosen) -> bool:
        """Whether marks are only the tips of a line that lies above or below the picture."""
        top, bottom = (self.boxes[line, :, 0] + self.writing.corner[1]).T
        at_edge = (top == 0) | (bottom == self.ink.height)
        return bool(at_edge.all() and np.count_nonzero(self.marks.height[line] >= _TIP) < 3)

    def _is_part_of(self, row: Chosen, host: Chosen) -> bool:
        """Whether two rows read better as one formula than as two."""
        both, *parts = map(self._decoding, (row | host, row, host))
        tokens, *apart = ([self.reader.vocabulary[n] for n in v.ids] for v in (both, *parts))
        gains_a_row = tokens.count(_ROW) > sum(part.count(_ROW) for part in apart)
        braced = r"\{" in tokens and self.marks.down[row][:, host].min() < 0
        if not tokens or (gains_a_row and not braced):
            return False
        likelihood, *others = (math.log(v.probability + 1e-12) for v in (both, *parts))
        signals = {
            "bias": 1,
            "likelier": np.clip(likelihood - sum(others), -2, 2),
            "symbols lost": np.clip(sum(len(v.symbols) for v in parts) - len(both.symbols), 0, 4),
            "distance": self.marks.distances(row)[host].min(),
            "size": math.log(self.marks.size(row)),
        }
        return bool(sum(weight * signals[name] for name, weight in _PART_OF.items()) > 0)

    def _decoding(self, chosen: Chosen) -> Decoding:
        if (key := chosen.tobytes()) not in self._decodings:
            self._decodings[key] = CUT_SHORT
            with suppress(ImageError):
                (self._decodings[key],) = self.reader.read([self._crop(chosen).pixels], beam=1)
        return self._decodings[key]

    def _crop(self, chosen: Chosen) -> Crop:
        if (key := chosen.tobytes()) not in self._crops:
            line, to_picture = self._alone(chosen)
            pixels, to_line = self.reader.preprocess(line, self.as_is)
            self._crops[key] = Crop(pixels, to_picture @ to_line)
        return self._crops[key]

    def _alone(self, chosen: Chosen) -> tuple[Image.Image, Transform]:
        """The ink around these marks, without what reaches in from the others."""
        margin, boxes = math.ceil(_MARGIN * self.writing.symbol), self.boxes[chosen][..., ::-1]
        around = np.append(boxes[:, 0].min(axis=0) - margin, boxes[:, 1].max(axis=0) + margin)
        box = tuple((around + np.tile(self.writing.corner, 2)).tolist())
        labels = np.asarray(Image.fromarray(self.labels).crop(tuple(around.tolist())))
        own, foreign = (np.append(False, which)[labels] for which in (chosen, ~chosen))
        erased = ndimage.maximum_filter(foreign, 2 * math.ceil(self.writing.pen) + 1) & ~own
        line = Image.fromarray(np.asarray(self.ink.crop(box)) * ~erased)
        return line, scaled(reduction(self.picture)) @ moved(*box[:2])
