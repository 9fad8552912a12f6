"""The points of a trace, in every spelling of the W3C recommendation of 2011."""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Stroke = NDArray[np.float64]  # (points, 2): x to the right, y down

# A value ends where the next can begin, so `3-5` and `'3'5` are two each.
_VALUE = re.compile(
    r"""\s*+([!'"]?)\s*+"""
    r"([-+]?\s*+(?:#[0-9a-fA-F]{1,16}+|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)|[TF*?])"
)
_ORDERS = {"!": 0, "'": 1, '"': 2}
_ONLY_EXPLICIT = re.compile(r"[0-9\s,.]*+")


@dataclass
class Channel:
    """One coordinate, whose values are positions, or first or second differences, by prefix."""

    position: float | None = None
    velocity: float = 0
    order: int = 0
    last: float = 0  # as it was written

    def after(self, prefix: str, text: str) -> float:
        self.order = _ORDERS.get(prefix, self.order)
        if self.position is None and (self.order or text in "*?"):
            raise ValueError("a trace begins with a difference")
        before = self.position or 0
        if text == "?":  # not known, so the pen is taken to stay
            return before
        if (text := "".join(text.split())) != "*":
            self.last = int(text.replace("#", ""), 16) if "#" in text else float(text)
        self.velocity = (self.last - before, self.last, self.velocity + self.last)[self.order]
        self.position = before + self.velocity if self.order else self.last
        return self.position


@dataclass
class Pen:
    """Follows one stroke, which may go on over several traces."""

    x: Channel = field(default_factory=Channel)
    y: Channel = field(default_factory=Channel)

    def points(self, trace: str, x_at: int, y_at: int, goes_on: bool) -> Stroke:
        """Parse a trace whose x and y are at these places. Raises a `ValueError`."""
        points = [point for point in trace.split(",") if point.strip()]
        if not goes_on and _ONLY_EXPLICIT.fullmatch(trace):  # as datasets have them: much faster
            try:
                pairs = [(values[x_at], values[y_at]) for values in map(str.split, points)]
                return np.array(pairs, np.float64).reshape(len(pairs), 2)
            except (IndexError, ValueError):
                pass
        found = [self._point(point.rstrip(), x_at, y_at) for point in points]
        return np.array(found, np.float64).reshape(len(found), 2)

    def _point(self, point: str, x_at: int, y_at: int) -> tuple[float, float]:
        values, at = [], 0
        while value := _VALUE.match(point, at):
            values.append(value.groups())
            at = value.end()
        if at < len(point) or len(values) <= max(x_at, y_at):
            raise ValueError(f"one is {point.strip()[:40]!r}")
        return self.x.after(*values[x_at]), self.y.after(*values[y_at])
