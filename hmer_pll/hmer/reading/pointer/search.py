"""Beam search in which several views of an image vote on each token.

The views are the same formula at other sizes. They write one reading together, and each points at
the symbols in its own cells. Only valid LaTeX is followed.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hmer_pll.hmer.data.vocabulary import EOS, SOS
from hmer_pll.hmer.latex.syntax import Scope, Syntax
from hmer_pll.hmer.models.pointer.units import START
from hmer_pll.hmer.preprocessing.batches import pad_maps
from hmer_pll.hmer.reading.decoding import Floats, Ids, runner_up
from hmer_pll.hmer.reading.pointer.engine import CellGrid, PointerEngine, StepInputs

# A hypothesis that is this much less likely than another, in nats, is dropped. A sure model
# therefore searches about as fast as it decodes greedily.
PRUNING_MARGIN = 2.5
_SYMBOL_SAY = 0.5  # the weight of a cell's own opinion, beside the pointer's, on a symbol's place
_AROUND = np.array([(column, row) for row in (-1, 0, 1) for column in (-1, 0, 1)])


class Hypothesis(NamedTuple):
    """A reading in the beam, which may have ended."""

    scope: Scope = Scope()
    ids: tuple[int, ...] = ()  # without `eos`
    log_probabilities: tuple[float, ...] = ()  # of each token, and last of `eos`
    total: float = 0.0
    pointers: tuple[Floats, ...] = ()  # for each token, the first view's logits over the cells
    # Once it has ended:
    places: Floats = np.zeros((0, 2), np.float32)  # the first view's columns and rows, or NaN
    runners_up: Sequence[int] = ()  # with teacher forcing: the likeliest other token at each step


class _Views:
    """All the views of all the images, padded to one grid."""

    def __init__(self, views: Sequence[CellGrid]) -> None:
        self.symbols = [view.symbols for view in views]
        cells, inside = pad_maps([view.cells.transpose(2, 3, 0, 1) for view in views])
        count, _, width, self.rows, self.columns = cells.shape
        self.memory = np.empty((3, count, width, self.rows * self.columns + 1), np.float32)
        self.memory[..., :-1] = cells.reshape(count, 3, width, -1).swapaxes(0, 1)
        self.memory[..., -1] = np.stack([view.nothing for view in views], axis=1)
        blocked = np.where(inside, 0, -1e4).astype(np.float32)
        self.blocked = np.pad(blocked.reshape(count, -1), ((0, 0), (0, 1)))

    def locate(self, views: Ids, tokens: Ids, pointers: Floats) -> Floats:
        """Each token's column and row, as fractions: the mean around its likeliest cell."""
        scores = np.full((len(views), self.rows + 2, self.columns + 2), -1e4, np.float32)
        scores[:, 1:-1, 1:-1] = pointers[:, :-1].reshape(-1, self.rows, self.columns)
        both = scores.copy()
        for grid, view, token in zip(both, views.tolist(), tokens.tolist(), strict=True):
            said = self.symbols[view][..., token]
            grid[1 : len(said) + 1, 1 : said.shape[1] + 1] += _SYMBOL_SAY * said
        rows, columns = np.divmod(both.reshape(len(both), -1).argmax(axis=1), self.columns + 2)
        near = np.stack([columns, rows], axis=1)[:, None] + _AROUND
        weights = softmax(scores[np.arange(len(near))[:, None], near[..., 1], near[..., 0]], axis=1)
        return ((weights[..., None] * near).sum(axis=1) - 1).astype(np.float32)

    def spots(self, places: Floats) -> Floats:
        """Share each place among its four nearest cells."""
        across = 1 - np.abs(np.arange(self.columns, dtype=np.float32) - places[:, :1])
        down = 1 - np.abs(np.arange(self.rows, dtype=np.float32) - places[:, 1:])
        return np.maximum(down, 0)[:, :, None] * np.maximum(across, 0)[:, None]


def search(
    engine: PointerEngine,
    images: Sequence[Sequence[CellGrid]],
    syntax: Syntax,
    width: int,
    max_tokens: int,
    given: Sequence[Sequence[int]] | None = None,
    margin: float = PRUNING_MARGIN,
) -> list[list[Hypothesis]]:
    """Find up to `width` readings of each image within `max_tokens`, the likeliest first.

    Args:
        images: Each one's views, equally many.
        given: A transcription for each image, for teacher forcing in place of a search.
        margin: A larger pruning margin finds more of the unlikely readings, and takes longer.
    """
    count, views = len(images[0]), _Views([view for image in images for view in image])
    beams = {image: [Hypothesis()] for image in range(len(images))}
    ended: list[list[Hypothesis]] = [[] for _ in images]
    runners_up: list[list[int]] = [[] for _ in images]
    # The arrays have a row for each view of each beam, and in it a slot for each hypothesis. A
    # narrower beam fills its slots with repeats.
    owners, memory, blocked, past = np.arange(len(views.blocked)), views.memory, views.blocked, None
    places = np.full((len(owners), 1, 1, 2), START, np.float32)
    visited = np.zeros((len(owners), 1, views.rows, views.columns), np.float32)
    fed = _fed(beams, count)
    for step in range(1, max_tokens + 2):
        anchors = np.take_along_axis(places, fed[:, :, 2:, None], axis=2)
        seen = np.minimum(2 * visited, 1)
        inputs = StepInputs(memory, blocked, fed[..., 0], fed[..., 1], anchors, seen)
        logits, pointers, past = engine.step(inputs, past)
        votes = softmax(logits, axis=2).reshape(len(beams), count, *logits.shape[1:])
        scores = np.log(votes.mean(axis=1) + 1e-30)

        following: dict[int, list[Hypothesis]] = {}
        parents: dict[int, list[int]] = {}  # by the beam's place in the arrays
        for n, (image, beam) in enumerate(beams.items()):
            if given is None:
                chosen = _chosen(beam, scores[n], syntax, width, ended[image], margin)
            else:
                chosen = [(0, (*given[image], EOS)[step - 1])]
                runners_up[image].append(runner_up(scores[n, 0], chosen[0][1]))
            for slot, token in chosen:
                old, score = beam[slot], float(scores[n, slot, token])
                scored = (*old.log_probabilities, score), old.total + score
                if token == EOS:
                    found = places[count * n, slot, 1:]
                    ending = np.where(found > START, found, np.nan), runners_up[image]
                    done = Hypothesis(old.scope, old.ids, *scored, old.pointers, *ending)
                    ended[image].append(done)
                    continue
                pointer = pointers[count * n, slot, :-1].reshape(views.rows, views.columns).copy()
                scope = syntax.after(old.scope, syntax.tokens[token], step)
                new = Hypothesis(scope, (*old.ids, token), *scored, (*old.pointers, pointer))
                following.setdefault(image, []).append(new)
                parents.setdefault(n, []).append(slot)
        if not following:
            break

        rows = (count * np.array([*parents])[:, None] + np.arange(count)).ravel()
        slots = np.repeat(_filled([*parents.values()]), count, axis=0)
        if len(following) < len(beams):
            owners, memory, blocked = owners[rows], memory.take(rows, 1), blocked[rows]
        past = past[:, :, (rows[:, None] * fed.shape[1] + slots).ravel()]
        places, visited, pointers = (x[rows[:, None], slots] for x in (places, visited, pointers))
        beams, fed = following, _fed(following, count)
        found = np.full((*slots.shape, 2), START, np.float32)
        if (inked := fed[..., 2] == step).any():
            found[inked] = views.locate(owners[inked.nonzero()[0]], fed[inked, 0], pointers[inked])
            visited[inked] += views.spots(found[inked])
        places = np.concatenate([places, found[:, :, None]], axis=2)
    return [sorted(found, key=lambda reading: -reading.total)[:width] for found in ended]


def _filled(rows: Sequence[Sequence[object]]) -> Ids:
    width = max(map(len, rows))
    return np.array([[*row, *row[:1] * (width - len(row))] for row in map(list, rows)], np.int64)


def _fed(beams: Mapping[int, Sequence[Hypothesis]], views: int) -> Ids:
    """Each hypothesis's last token, context and two anchors' steps: (rows, slots, 4)."""
    rows = [
        [((SOS, *b.ids)[-1], b.scope.context, b.scope.last, b.scope.owner) for b in beam]
        for beam in beams.values()
    ]
    return np.repeat(_filled(rows), views, axis=0)


def _chosen(
    beam: Sequence[Hypothesis],
    scores: Floats,
    syntax: Syntax,
    width: int,
    ended: Sequence[Hypothesis],
    margin: float,
) -> list[tuple[int, int]]:
    """Choose the hypotheses that go on, each with its next token."""
    allowed = np.stack([syntax.allowed(one.scope) for one in beam])
    totals = scores[: len(beam)] + np.array([one.total for one in beam])[:, None]
    totals = np.where(allowed, totals, -np.inf).ravel()
    kept = np.flatnonzero(totals > max([totals.max(), *(r.total for r in ended)]) - margin)
    best = kept[np.argsort(-totals[kept], kind="stable")[:width]]
    return [divmod(place, scores.shape[1]) for place in best.tolist()]
