"""Tokens and their ids."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError, refuse_faults
from hmer_pll.core.text import read_rows

EOS, SOS = 0, 1
MARKERS = ("eos", "sos")
STRUCTURE = ("{", "}", "^", "_")
UNCOUNTED = frozenset(MARKERS + STRUCTURE)


class Vocabulary:
    """`eos`, `sos`, then the tokens of the transcriptions."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = list(tokens)
        self._ids = {token: index for index, token in enumerate(self.tokens)}

    @classmethod
    def from_transcriptions(cls, transcriptions: Iterable[Sequence[str]]) -> "Vocabulary":
        seen = {token for tokens in transcriptions for token in tokens}
        return cls([*MARKERS, *sorted(seen - UNCOUNTED), *STRUCTURE])

    @classmethod
    def from_file(cls, path: Path, encoding: str = "utf-8") -> "Vocabulary":
        """A dictionary file: one token a row, `eos` and `sos` first."""
        lines: dict[str, int] = {}
        faults = []
        for line, row in read_rows(path, encoding):
            token = row.strip()
            if len(token.split()) > 1:
                faults.append(Fault(path, line, f"{token!r} is more than one token"))
            elif lines.setdefault(token, line) != line:
                faults.append(Fault(path, line, f"{token} is on line {lines[token]} too"))
        refuse_faults(faults, "A dictionary has each token once, one a row.")
        if tuple(lines)[:2] != MARKERS:
            raise InputError(f"{path} must begin with the rows eos and sos, in that order.")
        return cls(list(lines))

    def __len__(self) -> int:
        return len(self.tokens)

    def unknown(self, tokens: Iterable[str]) -> list[str]:
        """Those of a transcription's tokens that a model cannot write."""
        return sorted({token for token in tokens if self._ids.get(token, EOS) in (EOS, SOS)})

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """The ids, ending in `eos`. Unknown tokens, which test labels may have, are left out."""
        return [*(self._ids[token] for token in tokens if token in self._ids), EOS]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[index] for index in ids]

    def counted(self) -> list[bool]:
        """For each token, whether it leaves ink."""
        return [token not in UNCOUNTED for token in self.tokens]
