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

    def reference(self, attribute: str) -> str:
        """The id to which an attribute refers, with or without a `#`."""
        return self.attributes.get(attribute, "").rpartition("#")[2]

    def all(self, name: str) -> list["Element"]:
        return [child for child in self.children if child.name == name]

    def first(self, name: str) -> "Element | None":
        return next((child for child in self.children if child.name == name), None)


def parse_xml(content: bytes, path: str) -> tuple[Element, dict[str, Element]]:
    """Parse a file into its root, and its elements that have an id."""
    parser, top = expat.ParserCreate(), Element("", {}, 1)
    opened, by_id = [top], dict[str, Element]()

    def start(name: str, attributes: dict[str, str]) -> None:
        element = Element(name.rpartition(":")[2], attributes, parser.CurrentLineNumber)
        if _FOREIGN in (opened[-1].name, element.name):
            element.name = _FOREIGN  # it joins no parent, and nor does anything within it
        elif len(opened) > _MAX_DEPTH:
            raise FileError(path, f"nests more than {_MAX_DEPTH} elements", element.line)
        else:
            opened[-1].children.append(element)
            if key := attributes.get("xml:id", attributes.get("id")):
                by_id.setdefault(key, element)
        opened.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        problem = f"needs the XML entity {name}, and entities are not expanded"
        raise FileError(path, problem, parser.CurrentLineNumber)

    parser.buffer_text = True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: opened.pop()
    parser.CharacterDataHandler = lambda text: opened[-1].texts.append(text)
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
        cause = str(error).partition(": line")[0]
        problem = f"is not sound XML in UTF-8: {cause}" if content.strip() else "is empty"
        raise FileError(path, problem, parser.ErrorLineNumber) from error
    return top.children[0] if top.children else top, by_id
