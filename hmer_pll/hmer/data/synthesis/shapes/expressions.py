"""CROHME's InkML, in which MathML gives a formula's structure and names each symbol's strokes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Collection, Glyph
from hmer_pll.hmer.latex.normal_form.normalising import Form, tokenise

_ID = "{http://www.w3.org/XML/1998/namespace}id"
_NAMES = {r"\lt": "<", r"\gt": ">"}
_SCRIPTS = {"msub": "_", "munder": "_", "msup": "^", "mover": "^"}
_SCRIPTS |= {"msubsup": "_^", "munderover": "_^"}
# The strokes' labels do not tell these apart, and the LaTeX does.
_ALIKE = ({".", r"\cdot"}, {r"\ldots", r"\cdots"})

Written = tuple[str, Glyph | None]  # a token, and its ink if it has any


@dataclass(frozen=True)
class Expression:
    name: str
    tokens: tuple[str, ...]
    glyphs: tuple[Glyph | None, ...]  # one for each token, where it was written


def read_expressions(paths: Iterable[Path]) -> list[Expression]:
    """Read InkML files, but for those that are damaged or whose MathML and strokes disagree."""
    expressions = []
    for path in paths:
        with suppress(LookupError, ValueError, AttributeError, ElementTree.ParseError):
            expression = _read(path)
            if expression.tokens and set(expression.tokens) <= set(symbols.TOKENS):
                expressions.append(expression)
    return expressions


def collection_of(expressions: Iterable[Expression]) -> Collection:
    collection: Collection = defaultdict(list)
    for expression in expressions:
        for token, glyph in zip(expression.tokens, expression.glyphs, strict=True):
            if glyph and token == r"\sqrt":  # a root is as long as what stands under it
                collection["radical"] += _hook(glyph)
            elif glyph:
                collection["-" if token == r"\frac" else token].append(glyph)
    return {token: glyphs for token, glyphs in collection.items() if glyphs}


def _hook(root: Glyph) -> list[Glyph]:
    """A root's sign up to where its bar begins, if the first stroke goes down and then up there."""
    stroke = root.strokes[0]
    depths = (stroke[:, 1] - root.corner[1]) / (root.extent[1] + 1e-6)
    lowest = int(depths.argmax())
    risen = np.flatnonzero(depths[lowest:] < depths[lowest:].min() + 0.12)[0] + lowest
    hook = Glyph([stroke[: risen + 1]])
    return [hook] if depths[lowest] > 0.9 and depths[risen] < 0.3 and hook.aspect < 1 else []


def _read(path: Path) -> Expression:
    root = ElementTree.parse(path).getroot()
    traces = {trace.get("id"): _points(trace.text or "") for trace in root.iterfind("{*}trace")}
    inks: dict[str | None, Written] = {}
    for group in root.iterfind("{*}traceGroup/{*}traceGroup"):
        name = group.findtext("{*}annotation", "").strip()
        strokes = [traces[view.get("traceDataRef")] for view in group.iterfind("{*}traceView")]
        for link in group.iterfind("{*}annotationXML"):
            inks[link.get("href")] = _NAMES.get(name, name), Glyph(strokes)
    tokens, glyphs = zip(*_written(root.findall(".//{*}math")[0], inks), strict=True)
    with suppress(InputError):
        typed = tokenise(root.findtext("{*}annotation[@type='truth']", ""), form=Form.PLAIN)
        if len(typed) == len(tokens):
            pairs = zip(tokens, typed, strict=True)
            tokens = tuple(other if {own, other} in _ALIKE else own for own, other in pairs)
    return Expression(path.stem, tokens, glyphs)


def _points(trace: str) -> np.ndarray:
    channels = len(trace.partition(",")[0].split())
    return np.array(trace.replace(",", " ").split(), np.float32).reshape(-1, channels)[:, :2]


def _written(element: Element, inks: dict[str | None, Written]) -> Iterator[Written]:
    def group(children: Iterable[Element], brackets: str = "{}") -> Iterator[Written]:
        yield brackets[0], None
        for child in children:
            yield from _written(child, inks)
        yield brackets[1], None

    tag = element.tag.rpartition("}")[2]
    if tag == "mfrac":
        yield r"\frac", inks[element.get(_ID)][1]
        yield from (*group(element[:1]), *group(element[1:]))
    elif tag in ("msqrt", "mroot"):
        yield r"\sqrt", inks[element.get(_ID)][1]
        if tag == "mroot":
            yield from group(element[1:], "[]")
        yield from group(element[:1] if tag == "mroot" else element)
    elif tag in _SCRIPTS:
        yield from _written(element[0], inks)
        for sign, script in zip(_SCRIPTS[tag], element[1:], strict=True):
            yield from ((sign, None), *group([script]))
    elif tag in ("math", "mrow", "mstyle"):
        for child in element:
            yield from _written(child, inks)
    else:
        yield inks[element.get(_ID)]
