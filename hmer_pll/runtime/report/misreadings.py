"""One self-contained HTML page of the formulas that were misread, and of the common confusions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from PIL import Image, ImageOps

from hmer_pll.core.errors import FileError, InputError
from hmer_pll.core.io.images import Source
from hmer_pll.core.io.names import NameIndex
from hmer_pll.core.io.png import image_tag, png_tag
from hmer_pll.hmer.data.formats.sources import SourceFinder, as_labels_name_them
from hmer_pll.hmer.evaluation.error_analysis import edits_of, marked
from hmer_pll.hmer.evaluation.scoring import Pair
from hmer_pll.hmer.preprocessing.picture import with_light_ink
from hmer_pll.runtime.cli.printing import as_text

_CONFUSIONS_SHOWN = 15
_THUMBNAIL = (420, 90)
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; margin: 2rem auto; max-width: 72rem; padding: 0 1rem;
       color: #1c1c1c; background: #fff }
table { border-collapse: collapse } .wide { width: 100% }
th, td { padding: .35rem .8rem; border-bottom: 1px solid #ddd; text-align: left }
.beside { display: flex; flex-wrap: wrap; gap: 0 3rem; align-items: start }
code { font: 14px/1.7 ui-monospace, monospace } small, i { color: #666 }
ins { background: #c9f0d2; text-decoration: none }
del { background: #ffd3cf; text-decoration: none }
.line { display: flex; gap: .6rem; align-items: baseline } .line small { flex: 0 0 2.4rem }
img { display: block; max-width: 100% }
"""


def misreadings_page(
    pairs: Sequence[Pair],
    scores: Mapping[str, float],
    images: Path | None = None,
    plot: bytes | None = None,
) -> str:
    wrong = [(edits_of(p.label, p.reading or ()), p) for p in pairs if p.reading != p.label]
    wrong.sort(key=lambda entry: len(entry[0]))
    confusions = Counter(e for edits, pair in wrong if pair.reading is not None for e in edits)
    kinds = {
        "Read as another": [edit for edit in confusions if all(edit)],
        "Left out": [edit for edit in confusions if not edit[1]],
        "Added": [edit for edit in confusions if not edit[0]],
    }
    pictures = _pictures(images, [pair.name for pair in pairs]) if images else {}
    tables = [_table("Scores", [[name, as_text(value)] for name, value in scores.items()])]
    for title, edits in kinds.items():
        common = sorted(edits, key=lambda edit: -confusions[edit])[:_CONFUSIONS_SHOWN]
        rows = [[" → ".join(map(_code, filter(None, e))), str(confusions[e])] for e in common]
        tables += [_table(title, rows)] if rows else []
    tables += [png_tag(plot, "Precision against coverage")] if plot else []
    listed = "\n".join(_row(pair, len(edits), pictures.get(pair.name)) for edits, pair in wrong)
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Misread formulas</title><style>{_STYLE}</style>
<h1>{len(wrong)} of {len(pairs)} formulas were misread</h1>
<div class="beside">{"".join(tables)}</div>
<h2>Each one, the nearest misses first</h2>
<table class="wide"><tr><th>formula<th>edits<th>tokens</tr>
{listed}
</table></html>
"""


def _code(token: str) -> str:
    return f"<code>{escape(token)}</code>"


def _table(title: str, rows: Sequence[Sequence[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) + "</tr>" for row in rows)
    return f"<section><h2>{title}</h2><table>{body}</table></section>"


def _row(pair: Pair, edits: int, source: Source | None) -> str:
    label, reading = marked(pair.label, pair.reading or (), ("ins", "del"))
    if pair.reading is None:
        reading = "<i>no prediction</i>"
    lines = (
        f'<div class="line"><small>{title}</small><code>{text}</code></div>'
        for title, text in (("label", label), ("read", reading))
    )
    picture = _thumbnail(source) if source else ""
    name = f"<small>{escape(pair.name)}</small>"
    return f"<tr><td>{picture}{name}<td>{edits}<td>{''.join(lines)}</tr>"


def _pictures(place: Path, names: list[str]) -> dict[str, Source]:
    sources = as_labels_name_them(SourceFinder().find(place), names)
    index = NameIndex(sources)
    found = {name: sources[matches[0]] for name in names if len(matches := index.find(name)) == 1}
    if not found:
        raise InputError(f"{place} has no image of a label's name. Do they belong together?")
    return found


def _thumbnail(source: Source) -> str:
    try:
        image = ImageOps.invert(with_light_ink(source.read("L", _THUMBNAIL[::-1])))
    except FileError as error:
        return f"<div><i>The image {escape(error.problem)}.</i></div>"
    image.thumbnail(_THUMBNAIL, Image.Resampling.LANCZOS)
    return image_tag(image)
