"""A picture's answers as text: rows of a table, JSON lines, or a section of a document."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from hmer_pll.core.predictor import Answer
from hmer_pll.core.tables.writing import label_row, latex_text, markdown_text

Answers = Mapping[str, Answer]

_DOUBTFUL = 0.7  # unless `calibrate` has set a threshold
# What pdfLaTeX has no letter for: all but ASCII and the Latin letters of T1.
_FOREIGN = re.compile("[^\n -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž]")
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb,iftex}
\setcounter{MaxMatrixCols}{128}
% pdfLaTeX gives a character that it lacks as its code. LuaLaTeX and XeLaTeX print Chinese.
\newcommand{\foreign}[2]{\text{[U+#2]}}
\ifpdftex
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\else
  \IfFileExists{ctex.sty}{\usepackage[scheme=plain]{ctex}\renewcommand{\foreign}[2]{\text{##1}}}{}
\fi
\setlength{\parindent}{0pt}
\begin{document}
\null
"""


class Format(NamedTuple):
    # From a picture's name, its answers by their rows' names, and what was wrong with it, if any.
    render: Callable[[str, Answers, str | None], str]
    confidences: bool = True  # whether it shows them
    head: str = ""
    foot: str = ""


def _rows(row: Callable[[str, Answer], str], confidences: bool = False) -> Format:
    def render(_: str, answers: Answers, problem: str | None) -> str:
        return "".join(f"{row(*pair)}\n" for pair in answers.items())

    return Format(render, confidences)


def _entries(answers: Answers, problem: str | None) -> Iterator[tuple[str, str, str | None]]:
    """For each row of a document: its plain words, its warning, and its formula as LaTeX."""
    if problem:
        yield "Not read:", f"it {problem}.", None
    for name, answer in answers.items():
        row, warnings = answer.as_dict(), []
        if is_text := row.get("kind") == "text":
            name += ": a line of words"
        elif not row.get("accept", answer.confidence >= _DOUBTFUL):
            warnings.append(f"doubtful ({answer.confidence:.0%}).")
        if row.get("match", 1) < 0.5:
            warnings.append("differs from the key.")
        if answer.hint:
            warnings.append(answer.hint)
        words = f"{name}: {row['label']}" if "label" in row else name
        yield words, " ".join(warnings), None if is_text else row.get("latex")


def _markdown(name: str, answers: Answers, problem: str | None) -> str:
    blocks = [f"## {markdown_text(name)}"]
    for words, warning, latex in _entries(answers, problem):
        blocks.append(markdown_text(words) + (warning and f" **{markdown_text(warning)}**"))
        if latex:  # a viewer with no formulas would take `<b>` for HTML
            blocks.append(f"$$\n{latex.replace('<', '< ')}\n$$")
    return "".join(f"{block}\n\n" for block in blocks)


def _latex(name: str, answers: Answers, problem: str | None) -> str:
    lines = [rf"\section*{{{latex_text(name)}}}"]
    for words, warning, latex in _entries(answers, problem):
        lines.append(latex_text(words) + (warning and rf" \textbf{{{latex_text(warning)}}}"))
        lines.append(f"\\[ {latex} \\]\n" if latex else "")
    text = unicodedata.normalize("NFC", "".join(f"{line}\n" for line in lines))
    return _FOREIGN.sub(lambda found: rf"\foreign{{{found[0]}}}{{{ord(found[0]):04X}}}", text)


PRINTED = _rows("{}\t{}".format)
FORMATS = {
    ".tsv": _rows(lambda name, answer: label_row(name, str(answer))),
    ".jsonl": _rows(lambda name, answer: json.dumps({"name": name} | answer.as_dict()), True),
    ".md": Format(_markdown),
    ".tex": Format(_latex, head=_PREAMBLE, foot="\\end{document}\n"),
}
