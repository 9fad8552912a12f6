"""A formula as its user gets it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from PIL import Image

from hmer_pll.hmer.latex.rendering.mathml import to_mathml
from hmer_pll.hmer.preprocessing.geometry import Box, Crop
from hmer_pll.hmer.reading.matching import Fit, ScoredSymbol, any_matches

DOUBTFUL = 0.7  # a symbol of less confidence is marked


class Symbol(NamedTuple):
    token: str
    confidence: float  # that it is right
    at: tuple[float, float] | None  # x and y, in the pixels of the user's upright picture
    position: int  # among the formula's tokens


class Alternative(NamedTuple):
    tokens: list[str]
    latex: str
    confidence: float

    @property
    def mathml(self) -> str:
        return to_mathml(self.tokens)


@dataclass(frozen=True)
class FormulaPrediction:
    tokens: list[str]
    latex: str
    confidence: float  # that every token is right
    image: Image.Image = field(repr=False, compare=False)  # after preprocessing
    symbols: list[Symbol] = field(repr=False)  # the tokens that leave ink
    alternatives: list[Alternative] = field(repr=False)  # none, unless they were asked for
    box: Box = field(repr=False)  # in the user's picture
    excerpt: Image.Image = field(repr=False, compare=False)  # what is in `box`, perhaps reduced
    line_count: int = field(repr=False)  # how many lines of working there seem to be in it
    crop: Crop = field(repr=False, compare=False)
    accept: bool | None = field(repr=False, default=None)  # None where there is no threshold
    unread: list[Box] = field(repr=False, default_factory=list)  # a page's ink that no line has
    answers: list[Fit] = field(repr=False, default_factory=list)  # those that were expected
    unknown: list[str] = field(repr=False, default_factory=list)  # their tokens that it lacks
    text_boxes: list[Box] = field(repr=False, default_factory=list)  # one for each `\text`

    @property
    def kind(self) -> Literal["formula", "text"]:
        """`text` where the reading is prose alone, whose words are not read."""
        return "text" if self.tokens == [r"\text"] else "formula"

    @property
    def turned(self) -> int:
        """By how many degrees the picture was turned clockwise to be read: 0, 90, 180 or 270."""
        return self.crop.turned

    @property
    def match(self) -> float | None:
        """The chance that the picture says one of the expected answers."""
        return any_matches(self.answers) if self.answers else None

    @property
    def expected(self) -> str | None:
        return self._best_answer.latex if self.answers else None

    @property
    def worst(self) -> ScoredSymbol | None:
        return self._best_answer.worst if self.answers else None

    @property
    def _best_answer(self) -> Fit:
        return max(self.answers, key=lambda fit: fit.match)

    @property
    def mathml(self) -> str:
        return to_mathml(self.tokens)

    @property
    def hint(self) -> str | None:
        if self.unknown:
            return f"cannot match an answer with {self.unknown[0]}, a token that the model lacks."
        if self.unread:
            places = " and ".join(f"from {box[:2]} to {box[2:]}" for box in self.unread)
            return f"is next to ink that was left unread, {places}."
        if self.line_count == 1:
            return None
        return f"seems to have {self.line_count} lines, and was read as one. Add --lines."

    def __str__(self) -> str:
        return " ".join(self.tokens)

    def as_dict(self) -> dict[str, Any]:
        row = {
            "tokens": self.tokens,
            "latex": self.latex,
            "mathml": self.mathml,
            "confidence": self.confidence,
            "kind": self.kind,
            "box": self.box,
            "turned": self.turned,
            "line_count": self.line_count,
            "symbols": [symbol._asdict() for symbol in self.symbols],
        }
        if self.text_boxes:
            row["text_boxes"] = self.text_boxes
        if self.alternatives:
            row["alternatives"] = [a._asdict() | {"mathml": a.mathml} for a in self.alternatives]
        if self.unread:
            row["unread"] = self.unread
        if self.accept is not None:
            row["accept"] = self.accept
        if worst := self.worst:
            row |= {"expected": self.expected, "match": self.match, "worst": worst._asdict()}
            row["answers"] = [fit.as_dict() for fit in self.answers]
        return row

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"
