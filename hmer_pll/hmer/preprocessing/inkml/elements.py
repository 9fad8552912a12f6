"""XML as a tree of elements that know their lines. No entity is expanded."""

from dataclasses import dataclass, field
from xml.parsers import expat

from hmer_pll.core.errors import FileError

_MAX_DEPTH = 100
# It holds other vocabularies, with a `context` of their own, and MathML that nests deeply.
_FOREIGN = "annotationXML"


@dataclass(slots=True, eq=False)
class Element:
    name: str  # without its namespace
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.texts)

    def all(self, name: str) -> list["Element"]:
        return [child for child in self.children if child.name == name]

    def first(self, name: str) -> "Element | None":
        return next((child for child in self.children if child.name == name), None)


class _Builder:
    def __init__(self, parser: expat.XMLParserType, path: str) -> None:
        self.parser, self.path = parser, path
        self.open = [Element("", {}, 1)]
        self.by_id: dict[str, Element] = {}
        self.foreign = 0  # how many elements are open that are passed over

    def start(self, name: str, attributes: dict[str, str]) -> None:
        element = Element(name.rpartition(":")[2], attributes, self.parser.CurrentLineNumber)
        if self.foreign or element.name == _FOREIGN:
            self.foreign += 1
            return
        if len(self.open) > _MAX_DEPTH:
            raise FileError(self.path, f"nests more than {_MAX_DEPTH} elements", element.line)
        self.open[-1].children.append(element)
        self.open.append(element)
        if key := attributes.get("xml:id", attributes.get("id")):
            self.by_id.setdefault(key, element)

    def end(self, name: str) -> None:
        if self.foreign:
            self.foreign -= 1
        else:
            self.open.pop()

    def text(self, data: str) -> None:
        if not self.foreign:
            self.open[-1].texts.append(data)

    def refuse_entity(self, name: str, *_: object) -> None:
        problem = f"needs the XML entity {name}, and entities are not expanded"
        raise FileError(self.path, problem, self.parser.CurrentLineNumber)


def parse_xml(content: bytes, path: str) -> tuple[Element, dict[str, Element]]:
    """Parse a file into its root, and its elements that have an id."""
    parser = expat.ParserCreate()
    built = _Builder(parser, path)
    parser.buffer_text = True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = built.refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = built.start, built.end
    parser.CharacterDataHandler = built.text
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
        cause = str(error).partition(": line")[0]
        problem = f"is not sound XML in UTF-8: {cause}" if content.strip() else "is empty"
        raise FileError(path, problem, parser.ErrorLineNumber) from error
    top = built.open[0]
    return top.children[0] if top.children else top, built.by_id
