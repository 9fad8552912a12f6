r"""Finding `\oneof{x|\times}` in a transcription's text, and what may be wrong with it."""

import re
from dataclasses import dataclass

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex.oneof import BAR

# Its group is the content, where that is in braces. A typed candidate may have braces of its own.
SET = re.compile(r"\\oneof(?![a-zA-Z])(?:\s*+\{((?:\\.|[^{}\\]|\{[^{}]*+\})*+)\})?", re.DOTALL)
_CANDIDATE = re.compile(r"((?:\\.|[^|])*+)\|", re.DOTALL)
_LONGEST = 1000  # characters
_SHOWN = 60


class SetError(InputError):
    """A fault in a written set. Its message goes on from a sample's name."""


@dataclass(frozen=True)
class WrittenSet:
    found: re.Match[str]  # by `SET`

    def __str__(self) -> str:
        return _shortened(self.found[0])

    def candidates(self) -> list[str]:
        """The texts between the bars."""
        if (content := self.found[1]) is None:
            raise SetError(r"has a \oneof whose braces are missing or open; write \oneof{x|y}")
        if len(content) > _LONGEST:
            raise SetError(f"has a set of more than {_LONGEST} characters: {self}")
        if SET.search(content):
            raise SetError(f"has a set within the set {self}")
        texts = [text.strip() for text in _CANDIDATE.findall(f"{content}|")]
        if not all(texts):
            raise SetError(f"has an empty candidate in {self}; in a set, the token | is {BAR}")
        return ["|" if text == BAR else text for text in texts]

    def not_one_token(self, candidate: str) -> SetError:
        return SetError(
            f"has the candidate {_shortened(candidate)} in {self}, which is not one token; put | "
            "between the candidates"
        )


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
