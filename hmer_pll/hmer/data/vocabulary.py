"""Tokens and their ids."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError, refuse_faults
from hmer_pll.core.io.text import read_rows
from hmer_pll.hmer.latex.oneof import OneOf, all_candidates, candidates_of

EOS, SOS = 0, 1
MARKERS = ("eos", "sos")
STRUCTURE = ("{", "}", "^", "_")
UNCOUNTED = frozenset(MARKERS + STRUCTURE)
_ANY_MARKERS = (*MARKERS, "<eol>", "<eos>", "<sos>", "<pad>")
_NUMBERED = re.compile(r"(\S+)\s+([0-9]{1,9})")


class Vocabulary:
    """A model's tokens with their ids: `eos`, `sos`, then those of the transcriptions."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens, self.known = list(tokens), frozenset(tokens)
        self._ids = {token: index for index, token in enumerate(self.tokens)}

    @classmethod
    def from_transcriptions(cls, transcriptions: Iterable[Sequence[str]]) -> "Vocabulary":
        seen = {token for tokens in transcriptions for token in all_candidates(tokens)}
        return cls([*MARKERS, *sorted(seen - UNCOUNTED), *STRUCTURE])

    @classmethod
    def from_file(cls, path: Path, encoding: str = "utf-8") -> "Vocabulary":
        """Read a token a row, or WAP's rows of a token and its id. The markers may be left out."""
        rows = [(line, row.strip()) for line, row in read_rows(path, encoding)]
        numbered = [(line, _NUMBERED.fullmatch(row)) for line, row in rows]
        with_ids = [(int(match[2]), line, match[1]) for line, match in numbered if match]
        if len(with_ids) == len(rows):
            rows = [(line, token) for _, line, token in sorted(with_ids) if token not in MARKERS]
        lines: dict[str, int] = {}
        faults = []
        for line, token in rows:
            if len(token.split()) > 1:
                faults.append(Fault(path, line, f"{token!r} is more than one token"))
            elif lines.setdefault(token, line) != line:
                faults.append(Fault(path, line, f"{token} is on line {lines[token]} too"))
        refuse_faults(faults, "A dictionary has each token once, one a row.")
        if lines.keys() & MARKERS and tuple(lines)[:2] != MARKERS:
            raise InputError(f"{path} must begin with the rows eos and sos, or have neither.")
        return cls([*MARKERS, *(token for token in lines if token not in _ANY_MARKERS)])

    def joined(self, other: "Vocabulary") -> "Vocabulary":
        """These tokens, with their ids, and then those that only `other` has."""
        return Vocabulary(list(dict.fromkeys([*self.tokens, *other.tokens])))

    def __len__(self) -> int:
        return len(self.tokens)

    def unknown(self, tokens: Iterable[str]) -> list[str]:
        """The tokens and candidates of a transcription that a model cannot write."""
        return sorted({t for t in all_candidates(tokens) if self.id_of(t) in (EOS, SOS)})

    def unwritable(self, tokens: Sequence[str]) -> list[str]:
        """The unknown tokens at positions that have no known candidate."""
        unknown = set(self.unknown(tokens))
        return self.unknown(p for p in tokens if unknown.issuperset(candidates_of(p)))

    def id_of(self, token: str) -> int:
        """A token's id, or that of `eos` for an unknown token."""
        return self._ids.get(token, EOS)

    def steps(self, tokens: Iterable[str]) -> list[str]:
        """The tokens without the unknown ones, which test labels may have."""
        return [token for token in tokens if token in self._ids or isinstance(token, OneOf)]

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """The ids of the `steps`, ending in `eos`. A set's first candidate holds its place."""
        return [*(self.id_of(candidates_of(step)[0]) for step in self.steps(tokens)), EOS]

    def as_written(self, tokens: Iterable[str]) -> list[int]:
        """An id for every token. An unknown one is `sos`, which no formula has."""
        return [self._ids.get(token) or SOS for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[index] for index in ids]

    def counted(self) -> list[bool]:
        """For each token, whether it leaves ink."""
        return [token not in UNCOUNTED for token in self.tokens]
