"""How far each run of prose reaches. The pointer finds its first letter, and a map has them all."""

import numpy as np

from hmer_pll.hmer.reading.decoding import Floats

_LETTER = 0.15  # of a letter's count, which up to four cells share
_CORNERS = np.array([(-1.2, -1.7), (1.2, 1.7)], np.float32)  # of a letter, in cells from its middle
_IN_LINE = (3, 0.05)  # a run's letters are within so many rows of its first, and more for a column


def runs_of_prose(counting: Floats, starts: Floats) -> list[Floats]:
    """The corners of each run's letters. A letter is of the last run that began before it.

    Args:
        counting: The counting map of prose: (rows, columns).
        starts: The column and row of each run: (runs, 2).
    """
    cells = np.concatenate([starts, np.argwhere(counting > _LETTER)[:, ::-1]], dtype=np.float32)
    along, down = (cells[None] - starts[:, None]).transpose(2, 0, 1)
    behind = (along > -2) & (np.abs(down) < _IN_LINE[0] + _IN_LINE[1] * along)
    distances = np.where(behind, np.abs(along), np.inf)
    own = behind & (distances == distances.min(axis=0, initial=np.inf))
    return [(cells[mask, None] + _CORNERS).reshape(-1, 2) for mask in own]
