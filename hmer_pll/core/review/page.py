"""The review page: one HTML file, which holds the whole label file in order to save a new one."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from hmer_pll.core.io.png import image_tag

_HERE = Path(__file__).parent


class Shown(NamedTuple):
    text: str  # as a label file has it
    html: str


class Suspect(NamedTuple):
    name: str
    label: Shown
    suggestion: Shown
    note: str
    picture: Image.Image | None = None
    mark: tuple[float, float] | None = None  # x and y, as shares of the picture's sides


class Section(NamedTuple):
    title: str
    explanation: str
    suspects: Sequence[Suspect]


class LabelFile(NamedTuple):
    """A label file's rows, each from a name and a label. A name may have a row a labeller."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    classes: Sequence[str] = ()  # none for formulas


def review_page(sections: Sequence[Section], labels: LabelFile) -> str:
    # The browser keeps decisions under this digest, so they outlast a new page of the same labels.
    digest = hashlib.sha256(json.dumps(labels).encode()).hexdigest()
    data = json.dumps(labels._asdict() | {"digest": digest}).replace("<", "\\u003c")
    script, style = ((_HERE / name).read_text("utf-8") for name in ("page.js", "page.css"))
    own = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{own}'"
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>Labels to check</title><style>{style}</style>
<header><h1>Labels to check</h1><output id="progress"></output>
<button id="save"><kbd>S</kbd> Save corrected.csv</button></header>
<p><kbd>↑</kbd> <kbd>↓</kbd> move, <kbd>A</kbd> accepts the suggestion, <kbd>E</kbd> edits,
<kbd>D</kbd> dismisses the doubt and <kbd>U</kbd> undoes. This browser keeps your decisions, and
your own file is never changed.
{"".join(map(_section, sections))}
<script id="labels" type="application/json">{data}</script><script>{script}</script></html>
"""


def _section(section: Section) -> str:
    cards = "\n".join(map(_card, section.suspects))
    head = f"<h2>{escape(section.title)}</h2><p>{escape(section.explanation)}"
    return f"{head}<ol>{cards}</ol>" if cards else f"{head} There are none."


def _card(suspect: Suspect) -> str:
    name, label, suggestion, note, picture, mark = suspect
    ring = f'<i class="ring" style="left:{mark[0]:.1%};top:{mark[1]:.1%}"></i>' if mark else ""
    figure = f"<figure>{image_tag(picture)}{ring}</figure>" if picture else ""
    texts = {"name": name, "label": label.text, "suggestion": suggestion.text}
    data = " ".join(f'data-{key}="{escape(text)}"' for key, text in texts.items())
    buttons = "".join(
        f'<button value="{action[0].lower()}" tabindex="-1">{action}</button>'
        for action in ("Accept", "Edit", "Dismiss", "Undo")
    )
    return f"""<li tabindex="0" {data}><div class="about"><b>{escape(name)}</b>
<small>{escape(note)}</small></div>{figure}<div class="pair">
<div class="label"><small>label</small>{label.html}</div>
<div class="suggestion"><small>suggestion</small>{suggestion.html}</div></div>
<div class="actions">{buttons}<output></output></div>
<input aria-label="The right label" spellcheck="false" hidden></li>"""
