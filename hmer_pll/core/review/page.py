"""The review page: one HTML file, which holds the whole label file in order to save a new one."""

import hashlib
import io
import json
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from PIL import Image

from hmer_pll.core.review.label_file import LabelFile

_BROWSER = Path(__file__).with_name("browser")
_IMPORT = re.compile(r'^import .* from "(.*)";\n', re.MULTILINE)


@dataclass
class Shown:
    text: str  # as a label file has it
    html: str


@dataclass
class Suspect:
    name: str
    label: Shown | None
    suggestion: Shown
    note: str
    picture: Image.Image | None = None
    mark: tuple[float, float] | None = None  # x and y, as shares of the picture's sides
    others: Sequence[Shown] = ()  # further suggestions


@dataclass
class Section:
    title: str
    explanation: str
    suspects: Sequence[Suspect]


def review_page(sections: Sequence[Section], labels: LabelFile, **language: object) -> str:
    """The page. `language` says what a label may be: one of the `classes`, or `latex`."""
    # The browser keeps decisions under this digest, so they outlast a new page of the same labels.
    digest = hashlib.sha256(json.dumps(labels).encode()).hexdigest()
    data = {"sections": sections, "file": labels, "digest": digest} | language
    script = "".join(_modules(_BROWSER / "main.js").values())
    styles = (_BROWSER / name for name in ("../../web/base.css", "page.css"))
    return Template((_BROWSER / "page.html").read_text("utf-8")).substitute(
        style="".join(path.read_text("utf-8") for path in styles),
        data=json.dumps(data, default=_plain).replace("<", "\\u003c"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _modules(path: Path) -> dict[Path, str]:
    """A module's text after those of its imports, since a page on a disk may not import any."""
    text, found = path.read_text("utf-8"), dict[Path, str]()
    for name in _IMPORT.findall(text):
        found |= _modules((path.parent / name).resolve())
    return found | {path: _IMPORT.sub("", text)}


def _plain(value: object) -> dict[str, Any]:
    if not isinstance(value, Image.Image):
        return vars(value)
    value.save(content := io.BytesIO(), "WEBP", quality=90)
    source = f"data:image/webp;base64,{b64encode(content.getvalue()).decode()}"
    return {"src": source, "width": value.width, "height": value.height}
