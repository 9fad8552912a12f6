"""The bodies of the API, from which its OpenAPI description is made."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Body(BaseModel):
    # A key that a prediction gains and the description lacks then fails, and is not dropped.
    model_config = ConfigDict(extra="forbid")


class Symbol(_Body):
    token: str
    confidence: float = Field(description="The chance that it is right.")
    at: tuple[float, float] | None = Field(description="x and y, in the upright picture's pixels.")
    position: int = Field(description="Its index in `tokens`.")


class Reading(_Body):
    tokens: list[str]
    latex: str
    mathml: str
    confidence: float = Field(description="The chance that every token is right.")


class ScoredSymbol(_Body):
    token: str | None = Field(description="Null for the end of the formula.")
    log_probability: float
    at: tuple[float, float] | None
    position: int


class Fit(_Body):
    tokens: list[str]
    latex: str
    log_probability: float
    symbols: list[ScoredSymbol]
    match: float = Field(description="The chance that the picture says it.")


class _Answer(_Body):
    accept: bool | None = Field(None, description="Where `calibrate` has set a threshold.")


class Formula(Reading, _Answer):
    name: str = Field(description="The file's, without its extension. A line's ends in /1, /2, …")
    box: tuple[int, int, int, int] = Field(description="Left, top, right and bottom, in pixels.")
    turned: Literal[0, 90, 180, 270] = Field(description="Degrees clockwise, to stand upright.")
    kind: Literal["formula", "text"] = Field(description="`text` is prose, which is not read.")
    text_boxes: list[tuple[int, int, int, int]] = Field([], description="One for each `\\text`.")
    line_count: int = Field(description="If it is above 1, ask again with lines=true.")
    unread: list[tuple[int, int, int, int]] = Field([], description="Ink nearby that no line has.")
    symbols: list[Symbol]
    alternatives: list[Reading] = Field([], description="With `top`: the best first.")
    answers: list[Fit] = Field([], description="With `expect`: how well each answer fits.")
    expected: str | None = Field(None, description="The one that fits best, as LaTeX.")
    match: float | None = Field(None, description="The chance that the picture says one of them.")
    worst: ScoredSymbol | None = Field(None, description="The worst symbol of `expected`.")


class Class(_Body):
    label: str
    confidence: float


class Classification(Class, _Answer):
    name: str
    alternatives: list[Class] = Field([], description="With `top`: the best first.")


class Predictions(_Body):
    predictions: list[Formula | Classification]
    skipped: dict[str, str] = Field({}, description="Why each of these pages has no answer.")


class Health(_Body):
    status: Literal["ok"]
    version: str
    model: Literal["formulas", "classes"]
    calibrated: bool
    doubtful: float = Field(description="The confidence below which the page marks a symbol.")
    max_bytes: int
    max_pixels: int


class Latex(_Body):
    latex: str = Field(max_length=10_000)


class Mathml(_Body):
    mathml: str


class Fault(_Body):
    error: str
