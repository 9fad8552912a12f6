"""What a trace's context says of its points: which values are x and y, and how they are scaled."""

import math
from dataclasses import dataclass, replace
from functools import cache

from hmer_pll.core.errors import FileError
from hmer_pll.hmer.preprocessing.inkml.elements import Element

Row = tuple[float, float, float]  # a coordinate from x, y and 1

_MILLIMETRES = {"m": 1000, "cm": 10, "mm": 1, "himetric": 0.01, "in": 25.4, "pt": 25.4 / 72}
_MAX_REFERENCES = 100  # in a chain


@dataclass(frozen=True)
class Context:
    places: tuple[int, int] = (0, 1)  # of x and y among a point's values
    signs: tuple[int, int] = (1, 1)
    units: tuple[float, float] = (1, 1)  # the length of a step of 1
    resolved: tuple[float | None, float | None] = (None, None)  # the same, as the device says
    transform: tuple[Row, Row] | None = None

    @property
    def steps(self) -> tuple[float, float]:
        x, y = self.resolved
        return (x, y) if x and y else self.units


class Contexts:
    """The contexts of one file, with their references resolved."""

    def __init__(self, by_id: dict[str, Element], path: str) -> None:
        self.by_id, self.path = by_id, path
        self.changed = cache(self._changed)  # many traces refer to one context
        self.in_force: dict[Element, Context] = {}  # those outside <definitions>, as they began

    def referred(self, element: Element, attribute: str) -> Element | None:
        key = element.reference(attribute)
        if not key or (key.startswith("Default") and key not in self.by_id):
            return None
        if key not in self.by_id:
            raise FileError(self.path, f"refers to {key[:80]}, which it lacks", element.line)
        return self.by_id[key]

    def of(self, element: Element, usual: Context, depth: int = 0) -> Context:
        """The context to which an element refers, or else `usual`."""
        if not element.attributes.get("contextRef"):
            return usual
        if depth > _MAX_REFERENCES:
            raise FileError(self.path, "has contexts that refer to each other", element.line)
        if not (context := self.referred(element, "contextRef")):
            return Context()
        return self.in_force.get(context) or self.changed(Context(), context, depth + 1)

    def _changed(self, base: Context, element: Element, depth: int = 0) -> Context:
        """`base`, as changed by a <context>, an <inkSource> or a <traceFormat>."""
        if element.name == "traceFormat":
            return self._with_format(base, element)
        if element.name == "inkSource":
            if trace_format := element.first("traceFormat"):
                base = self.changed(base, trace_format)
            return replace(base, resolved=(_resolution(element, "X"), _resolution(element, "Y")))
        context = self.of(element, base, depth)
        for name in ("inkSource", "traceFormat"):
            if (part := self._part(element, name)) and part.name == name:
                context = self.changed(context, part)
        if transform := self._part(element, "canvasTransform"):
            context = replace(context, transform=self._affine(transform))
        return context

    def _part(self, element: Element, name: str) -> Element | None:
        return element.first(name) or self.referred(element, f"{name}Ref")

    def _with_format(self, base: Context, element: Element) -> Context:
        channels = [channel.attributes for channel in element.all("channel")]
        names = [channel.get("name", "").upper() for channel in channels]
        if not channels:
            return base
        if "X" not in names or "Y" not in names:
            raise FileError(self.path, "has a traceFormat with no channel X or Y", element.line)
        places = names.index("X"), names.index("Y")
        x, y = (channels[place] for place in places)
        x_sign, y_sign = (-1 if c.get("orientation") == "-ve" else 1 for c in (x, y))
        x_unit, y_unit = (_MILLIMETRES.get(c.get("units", "")) for c in (x, y))
        units = (x_unit, y_unit) if x_unit and y_unit else (1, 1)
        return replace(base, places=places, signs=(x_sign, y_sign), units=units)

    def _affine(self, transform: Element) -> tuple[Row, Row] | None:
        mapping = transform.first("mapping")
        if mapping and (referred := self.referred(mapping, "mappingRef")):
            mapping = referred
        if not mapping or mapping.attributes.get("type", "unknown") in ("identity", "unknown"):
            return None
        matrix = mapping.first("affine") or mapping.first("matrix")
        try:
            rows = [row.split() for row in matrix.text.split(",")[:2]] if matrix else []
            x, y = ((float(a), float(b), float(rest[-1])) for a, b, *rest in rows)
        except (ValueError, IndexError):
            problem = "has a canvasTransform that is no affine matrix"
            raise FileError(self.path, problem, mapping.line) from None
        return x, y


def _resolution(source: Element, channel: str) -> float | None:
    """The length of a channel's step. Office's files give x and y each their own."""
    for properties in source.all("channelProperties"):
        for stated in (element.attributes for element in properties.all("channelProperty")):
            if (stated.get("channel"), stated.get("name")) == (channel, "resolution"):
                try:
                    steps = float(stated.get("value", ""))
                except ValueError:
                    return None
                unit = _MILLIMETRES.get(stated.get("units", "").removeprefix("1/"), 1)
                return unit / steps if 0 < steps < math.inf else None
    return None
