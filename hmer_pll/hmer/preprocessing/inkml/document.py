"""An InkML file's strokes and its label, as the W3C recommendation of 2011 defines them."""

from dataclasses import dataclass

import numpy as np

from hmer_pll.core.errors import FileError
from hmer_pll.hmer.preprocessing.inkml.contexts import Context, Contexts
from hmer_pll.hmer.preprocessing.inkml.elements import Element, parse_xml
from hmer_pll.hmer.preprocessing.inkml.traces import Pen, Stroke

_LABEL_TYPES = ("normalizedLabel", "truth")  # MathWriting's, CROHME's


@dataclass(frozen=True)
class Ink:
    strokes: list[Stroke]
    label: str | None
    label_line: int


def parse_inkml(content: bytes, path: str) -> Ink:
    root, by_id = parse_xml(content, path)
    if not (strokes := _Drawing(by_id, path).strokes(root)):
        raise FileError(path, "has no strokes", 1)
    for kind in _LABEL_TYPES:
        for annotation in root.all("annotation"):
            if annotation.attributes.get("type") == kind:
                return Ink(strokes, annotation.text.strip(), annotation.line)
    return Ink(strokes, None, 1)


class _Drawing:
    def __init__(self, by_id: dict[str, Element], path: str) -> None:
        self.contexts, self.path = Contexts(by_id, path), path
        self.seen: set[Element] = set()
        self.views: list[tuple[Element, Context]] = []
        self.parts: list[list[Stroke]] = []  # of each stroke
        self.begun: dict[Element, tuple[Pen, list[Stroke]]] = {}  # a later trace goes on with these
        self.unit: float | None = None

    def strokes(self, root: Element) -> list[Stroke]:
        self._draw(root, Context())
        # A trace within <definitions> shows only where a view refers to it.
        for view, context in self.views:
            # Some of CROHME's files lack the trace.
            shown = self.contexts.by_id.get(view.reference("traceDataRef"))
            if shown and shown not in self.seen:
                if view.attributes.keys() & {"from", "to"}:
                    raise FileError(self.path, "has a traceView of part of a trace", view.line)
                self._draw(shown, context)
        return [np.concatenate(parts) for parts in self.parts if any(map(len, parts))]

    def _draw(self, element: Element, context: Context) -> None:
        if element in self.seen:
            return
        self.seen.add(element)
        context = self.contexts.of(element, context)
        if element.name == "trace":
            self._trace(element, context)
        elif element.name == "traceView":
            self.views.append((element, context))
        for child in element.children:
            if child.name in ("context", "inkSource", "traceFormat"):  # for all that follows
                context = self.contexts.changed(context, child)
                self.contexts.in_force[child] = context
            elif child.name != "definitions":
                self._draw(child, context)

    def _trace(self, trace: Element, context: Context) -> None:
        continuation = trace.attributes.get("continuation")
        prior = self.contexts.referred(trace, "priorRef") if continuation else None
        pen, parts = self.begun.pop(prior) if prior and prior in self.begun else (Pen(), [])
        try:
            points = pen.points(trace.text, *context.places, goes_on=bool(continuation))
        except ValueError as error:
            problem = f"has a trace whose points are not `x y` or `x y t`, with commas: {error}"
            raise FileError(self.path, problem, trace.line) from None
        if trace.attributes.get("type") == "penUp":  # the pen's way through the air
            parts = []
        else:
            if not parts:
                self.parts.append(parts)
            parts.append(self._placed(points, context, trace.line))
        if continuation:
            self.begun[trace] = pen, parts

    def _placed(self, points: Stroke, context: Context, line: int) -> Stroke:
        """Convert points to the first trace's unit of x, so that one context changes nothing."""
        with np.errstate(all="ignore"):
            if context.transform:
                matrix = np.array(context.transform)
                points = points @ matrix[:, :2].T + matrix[:, 2]
            else:
                self.unit = self.unit or context.steps[0]
                points = points * (np.array(context.steps) / self.unit * context.signs)
        if not (np.abs(points) < 1e100).all():
            raise FileError(self.path, "has a trace whose points are not finite", line)
        return points
