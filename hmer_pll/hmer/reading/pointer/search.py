"""Beam search in which several views of an image vote on each token.

The views are the same formula at other sizes. They write one reading together, and each points at
the symbols in its own cells. Only valid LaTeX is followed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from hmer_pll.hmer.latex.syntax import Scope, Syntax
from hmer_pll.hmer.reading.pointer.engine import START, Encoded, Engine, Floats, Ids

_EOS, _SOS = 0, 1
# A beginning that is this much less likely than another, in nats, is not followed. A sure model
# therefore searches about as fast as it decodes greedily.
_HOPELESS = 3.0
_SYMBOL_SAY = 0.5  # the weight of a cell's own opinion, beside the pointer's, on a symbol's place
_AROUND = np.array([(column, row) for row in (-1, 0, 1) for column in (-1, 0, 1)])


class Reading(NamedTuple):
    ids: list[int]  # without `eos`
    log_probabilities: list[float]  # of each token, and last of `eos`
    places: Floats  # (tokens, 2): the first view's column and row, or NaN for no ink
    pointers: list[Floats]  # for each token, the first view's logits over the padded cells


@dataclass
class _Beginning:
    image: int
    scope: Scope = field(default_factory=Scope)
    ids: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    total: float = 0.0
    pointers: tuple[Floats, ...] = ()


class _Views:
    """All the views of all the images, padded to one grid."""

    def __init__(self, views: Sequence[Encoded]) -> None:
        self.rows, self.columns = np.max([view.symbols.shape[:2] for view in views], axis=0).tolist()
        self.symbols = [view.symbols for view in views]
        shape = len(views), self.rows, self.columns
        cells = np.zeros((3, *shape, views[0].cells.shape[-1]), np.float32)
        blocked = np.full(shape, -1e4, np.float32)
        for n, view in enumerate(views):
            rows, columns = view.symbols.shape[:2]
            cells[:, n, :rows, :columns] = view.cells.transpose(2, 0, 1, 3)
            blocked[n, :rows, :columns] = 0
        nothing = np.stack([view.nothing for view in views], axis=1)[:, :, None]
        self.memory = np.concatenate([cells.reshape(3, len(views), -1, cells.shape[-1]), nothing], 2)
        self.blocked = np.pad(blocked.reshape(len(views), -1), ((0, 0), (0, 1)))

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
        """Each place shared among its four nearest cells."""
        across = 1 - np.abs(np.arange(self.columns, dtype=np.float32) - places[:, :1])
        down = 1 - np.abs(np.arange(self.rows, dtype=np.float32) - places[:, 1:])
        return np.maximum(down, 0)[:, :, None] * np.maximum(across, 0)[:, None]


def search(
    engine: Engine,
    images: Sequence[Sequence[Encoded]],
    syntax: Syntax,
    width: int,
    max_tokens: int,
    given: Sequence[Sequence[int]] | None = None,
) -> list[list[Reading]]:
    """For each image, up to `width` readings, the likeliest first. None ends past `max_tokens`.

    Args:
        images: Each one's views, equally many.
        given: A transcription for each image, to follow in place of a search.
    """
    count, views = len(images[0]), _Views([view for image in images for view in image])
    live = [_Beginning(image) for image in range(len(images))]
    ended: list[list[tuple[float, Reading]]] = [[] for _ in images]

    def rows_of(entries: Sequence[int]) -> Ids:
        return (count * np.array(entries)[:, None] + np.arange(count)).ravel()

    # These have a row for each view of each beginning.
    owners = rows_of(range(len(images)))
    memory, blocked, past = views.memory, views.blocked, None
    places = np.full((len(owners), 1, 2), START, np.float32)
    visited = np.zeros((len(owners), views.rows, views.columns), np.float32)
    for step in range(1, max_tokens + 2):
        fed = [((_SOS, *b.ids)[-1], b.scope.context, b.scope.last, b.scope.owner) for b in live]
        table = np.repeat(np.array(fed, np.int64), count, axis=0)
        anchors = places[np.arange(len(table))[:, None], table[:, 2:]]
        logits, pointers, past = engine.step(
            memory, blocked, table[:, 0], table[:, 1], anchors, np.minimum(2 * visited, 1), past
        )
        votes = log_softmax(logits, axis=1).reshape(len(live), count, -1)
        scores = logsumexp(votes, axis=1) - np.log(count)

        following, parents = [], []
        for parent, token in _chosen(live, scores, syntax, width, ended, given):
            old, score = live[parent], float(scores[parent, token])
            if token == _EOS:
                found = np.where(places[count * parent, 1:] > START, places[count * parent, 1:], np.nan)
                grids = [p[:-1].reshape(views.rows, views.columns) for p in old.pointers]
                reading = Reading(list(old.ids), [*old.scores, score], found, grids)
                ended[old.image].append((old.total + score, reading))
                continue
            scope = syntax.after(old.scope, syntax.tokens[token], step)
            ids, each, seen = (*old.ids, token), (*old.scores, score), pointers[count * parent]
            following.append(
                _Beginning(old.image, scope, ids, each, old.total + score, (*old.pointers, seen))
            )
            parents.append(parent)
        if not following:
            break
        if parents != list(range(len(live))):
            rows = rows_of(parents)
            places, visited, pointers = places[rows], visited[rows], pointers[rows]
            past = past[:, :, rows]
            if not np.array_equal(owners, owners := owners[rows]):
                memory, blocked = views.memory[:, owners], views.blocked[owners]
        live = following
        found = views.locate(owners, np.repeat([b.ids[-1] for b in live], count), pointers)
        found[np.repeat([b.scope.last != step for b in live], count)] = START
        places = np.concatenate([places, found[:, None]], axis=1)
        visited = visited + views.spots(found)
    return [[r for _, r in sorted(found, key=lambda pair: -pair[0])[:width]] for found in ended]


def _chosen(
    live: Sequence[_Beginning],
    scores: Floats,
    syntax: Syntax,
    width: int,
    ended: Sequence[Sequence[tuple[float, Reading]]],
    given: Sequence[Sequence[int]] | None,
) -> list[tuple[int, int]]:
    """Which beginnings go on, and with which token."""
    if given is not None:
        return [(n, (*given[b.image], _EOS)[len(b.ids)]) for n, b in enumerate(live)]
    allowed = np.stack([syntax.allowed(b.scope) for b in live])
    totals = np.where(allowed, scores + np.array([b.total for b in live])[:, None], -np.inf)
    owners, chosen = np.array([b.image for b in live]), []
    for image in dict.fromkeys(owners.tolist()):
        rows = np.flatnonzero(owners == image)
        own = totals[rows].ravel()
        floor = max([own.max(), *(total for total, _ in ended[image])]) - _HOPELESS
        hopeful = np.flatnonzero(own > floor)
        for place in hopeful[np.argsort(-own[hopeful], kind="stable")[:width]].tolist():
            chosen.append((int(rows[place // totals.shape[1]]), place % totals.shape[1]))
    return chosen
