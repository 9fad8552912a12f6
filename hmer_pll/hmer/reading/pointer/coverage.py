"""Making a search pay for the symbols that the network counts and a reading lacks.

The decoder finds each symbol from the last, so a wide gap can make it stop, or jump over a term.
Where it did, it searches again with the gaps closed.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from hmer_pll.hmer.reading.decoding import Floats
from hmer_pll.hmer.reading.pointer.engine import CellGrid
from hmer_pll.hmer.reading.pointer.search import Hypothesis

_PRICE = 1.6  # in nats, for each symbol that is left out
_PART = 0.15  # of a symbol, which up to four cells share: less is noise
_NEAR = 1.5  # in cells


def left_out(reading: Hypothesis, counted: Floats) -> float:
    """How many symbols of a map, (rows, columns), lie apart from all that a reading points at."""
    rows, columns = np.nonzero(counted > _PART)
    near = np.hypot(*(np.column_stack([columns, rows])[:, None] - reading.places).T) < _NEAR
    return float(counted[rows, columns] @ ~near.any(axis=0))


def charged(readings: Sequence[Hypothesis], counted: Floats) -> list[Hypothesis]:
    """The distinct readings, each less likely by what it leaves out, and the likeliest first."""
    paid = [one._replace(total=one.total - _PRICE * left_out(one, counted)) for one in readings]
    distinct = {one.ids: one for one in sorted(paid, key=lambda one: one.total)}
    return sorted(distinct.values(), key=lambda one: -one.total)


def search_without_gaps(
    searching: Callable[[list[list[CellGrid]]], list[list[Hypothesis]]], views: Sequence[CellGrid]
) -> list[Hypothesis]:
    """Search an image's views without their empty columns. The places are the whole view's."""
    used = [(view.symbols[..., 0] < np.log1p(-_PART)).any(axis=0) for view in views]
    kept = [np.union1d(0, np.flatnonzero(ndimage.binary_dilation(one))) for one in used]
    narrow = [
        view._replace(symbols=view.symbols[:, own], cells=view.cells[:, own])
        for view, own in zip(views, kept, strict=True)
    ]
    (readings,) = searching([narrow])
    for reading in readings:
        reading.places[:, 0] = np.interp(reading.places[:, 0], range(len(kept[0])), kept[0])
    return readings
