"""Where readings go wrong: by a formula's length, and by symbol."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from html import escape
from typing import Any

from rapidfuzz.distance import Levenshtein

from hmer_pll.core.calibration.statistics import interval

Pairs = Sequence[tuple[Sequence[str], Sequence[str]]]  # each label, and its reading

_LONGEST = (10, 20, 30, 40, 50)
_LENGTHS = [*(f"{most - 9} to {most}" for most in _LONGEST), f"over {_LONGEST[-1]}"]


def as_ids(*rows: Sequence[str]) -> list[list[int]]:
    """Number the rows' tokens, since rapidfuzz would compare strings by their hashes."""
    ids: dict[str, int] = {}
    return [[ids.setdefault(token, len(ids)) for token in row] for row in rows]


def edits_of(label: Sequence[str], reading: Sequence[str]) -> list[tuple[str, str]]:
    """The fewest edits, each a token of the label and one of the reading. One may be empty."""
    return [
        (
            "" if e.tag == "insert" else label[e.src_pos],
            "" if e.tag == "delete" else reading[e.dest_pos],
        )
        for e in Levenshtein.editops(*as_ids(label, reading))
    ]


def marked(label: Sequence[str], reading: Sequence[str], tags: tuple[str, str]) -> list[str]:
    """A label and its reading as HTML, each with its tag around the tokens that the other lacks."""
    sides: tuple[list[str], list[str]] = [], []
    for kind, start, end, first, last in Levenshtein.opcodes(*as_ids(label, reading)).as_list():
        for side, tokens, tag in zip(
            sides, (label[start:end], reading[first:last]), tags, strict=True
        ):
            if text := escape(" ".join(tokens)):
                side.append(text if kind == "equal" else f"<{tag}>{text}</{tag}>")
    return [" ".join(side) for side in sides]


def by_length(pairs: Pairs) -> list[dict[str, Any]]:
    groups = defaultdict(list)
    for label, reading in pairs:
        groups[bisect_left(_LONGEST, len(label))].append(list(label) == list(reading))
    rows = []
    for group, right in sorted(groups.items()):
        low, high = interval(rate := sum(right) / len(right), len(right))
        row = {"tokens": _LENGTHS[group], "count": len(right), "exprate": rate}
        rows.append(row | {"low": low, "high": high})
    return rows


def by_symbol(pairs: Pairs) -> list[dict[str, Any]]:
    """Count each symbol's errors among the fewest edits. Those with the most come first."""
    counts = Counter(token for label, _ in pairs for token in label)
    edits: defaultdict[str, Counter[str]] = defaultdict(Counter)
    taken_for: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label, reading in pairs:
        for true, read in edits_of(label, reading):
            edits[true or read]["replace" if true and read else "delete" if true else "insert"] += 1
            if true and read:
                taken_for[true][read] += 1
    return [
        {"token": token, "count": counts[token], "replaced": own["replace"]}
        | {"dropped": own["delete"], "inserted": own["insert"]}
        | {"most_taken_for": max(taken_for[token], key=taken_for[token].__getitem__, default="")}
        for token, own in sorted(edits.items(), key=lambda pair: (-pair[1].total(), pair[0]))
    ]
