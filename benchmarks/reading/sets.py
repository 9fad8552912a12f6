"""The pictures that a reader is scored on, each with its transcription."""

import json
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.reading.prose import printed_prose, written_prose
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.core.io.images import files_below
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.datamodule import as_formula
from hmer_pll.hmer.data.synthesis.shapes.expressions import Expression, read_expressions
from hmer_pll.hmer.latex.commands import PROSE
from hmer_pll.hmer.latex.comparing import as_read
from hmer_pll.hmer.latex.looks import look
from hmer_pll.hmer.latex.normal_form.normalising import lexemes, tokenise
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.latex.rendering.printing import to_latex
from hmer_pll.hmer.latex.tree import Malformed, TokenLimits
from hmer_pll.hmer.preprocessing.inkml import draw_strokes, place_strokes
from hmer_pll.weights import BUNDLED

Sample = tuple[Image.Image, Tokens]  # no tokens, where no reading is right

# Detexify's names for what the vocabulary has under another name, or could not be told from.
_IN_OTHER_WORDS = (
    r"\epsilon \Upsilon \upsilon \iota \imath \jmath \varkappa \varsigma \mid \shortmid \colon "
    r"\cdotp \centerdot \ldotp \bullet \dotsi \dotsm \dotso \diagup \diagdown \mathunderscore \_ "
    r"\top \intercal \complement \longleftarrow \leqq \geqq \subseteqq \supseteqq \surd \sqrt{} "
    r"\star \backprime \leftrightharpoons \smile \smallsmile \frown \smallfrown \backsimeq \\ "
    r"\prec \succ \checkmark \vartheta \varrho"
)


def is_right(found: object, label: Sequence[str]) -> bool:
    """Whether a reading is the label's formula, by its look. A refusal is not."""
    tokens = tuple(getattr(found, "tokens", ()))
    return bool(tokens) and tokens == as_read(label, tokens, frozenset(symbols.TOKENS))


def _expressions(data_dir: Path) -> list[Expression]:
    return read_expressions(sorted((data_dir / "crohme-inkml" / "2013").glob("*.inkml")))


def crohme_2013(data_dir: Path) -> Iterator[Sample]:
    for formula in map(as_formula, _expressions(data_dir)):
        yield Image.fromarray(formula.pixels), formula.tokens


def crohme_2014(data_dir: Path) -> Iterator[Sample]:
    sets, _ = Crohme(data_dir=data_dir).read(None, training=True)
    return ((Image.fromarray(formula.pixels), formula.tokens) for formula in sets["test_2014"])


def labelled(images: str, labels: str, normalised: bool, data_dir: Path) -> Iterator[Sample]:
    paths = {path.stem: path for path in (data_dir / images).rglob("*.*")}
    for row in (data_dir / labels).read_text("utf-8").splitlines():
        name, text = row.split(maxsplit=1)
        try:
            tokens = tokenise(text) if normalised else tuple(text.split())
        except Malformed:
            tokens = lexemes(text, TokenLimits())
        with Image.open(paths[name.removesuffix(".jpg").removesuffix(".png")]) as image:
            yield image.copy(), tokens


def of_papers(split: str, data_dir: Path) -> Iterator[Sample]:
    """im2latex's pictures. Each label is spelt as it looks, since a picture shows no more."""
    samples = labelled(f"typeset/{split}", f"typeset/{split}.txt", True, data_dir)
    return ((image, look(tokens)) for image, tokens in samples)


def typeset(package: str, data_dir: Path) -> Iterator[Sample]:
    """Typeset CROHME 2013's transcriptions with LaTeX and dvipng, at 150 dots an inch."""
    labels = [expression.tokens for expression in _expressions(data_dir)]
    return zip(typeset_pictures(map(to_latex, labels), package), labels, strict=True)


def typeset_pictures(formulas: Iterable[str], package: str) -> list[Image.Image]:
    pages = "".join(f"\\mbox{{$\\displaystyle {latex}$}}\\newpage\n" for latex in formulas)
    head = rf"\documentclass[12pt]{{article}}\usepackage{{amsmath,amssymb,{package}}}"
    with TemporaryDirectory() as scratch:
        text = f"{head}\\pagestyle{{empty}}\\begin{{document}}\n{pages}\\end{{document}}"
        Path(scratch, "pages.tex").write_text(text, "utf-8")
        draw = ["dvipng", "-T", "tight", "-D", "150", "-o", "%05d.png", "pages.dvi"]
        for command in (["latex", "-halt-on-error", "pages.tex"], draw):
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        return [Image.open(path).convert("L") for path in sorted(Path(scratch).glob("*.png"))]


def unknown_symbols(data_dir: Path) -> Iterator[Sample]:
    """Four of each of Detexify's symbols that the reader neither knows nor was shown as unknown."""
    known = load_checkpoint(BUNDLED)["spec"]["vocabulary"]
    seen = {*known, *symbols.SYNONYMS, *symbols.STRANGERS, *_IN_OTHER_WORDS.split()}
    counts: dict[str, int] = {}
    for row in map(json.loads, (data_dir / "symbols" / "detexify.jsonl").read_bytes().splitlines()):
        counts[row["token"]] = counts.get(row["token"], 0) + 1
        if row["token"] not in seen and "mathcal" not in row["token"] and counts[row["token"]] <= 4:
            strokes = [np.array(stroke, float) for stroke in row["strokes"] if stroke]
            yield draw_strokes(*place_strokes(strokes)), ()


def no_formula(data_dir: Path) -> Iterator[Sample]:
    """300 of CIFAR-10's photos, enlarged."""
    folder = data_dir / "cifar10-images" / "test"
    for name in files_below(folder)[::33][:300]:
        yield Image.open(folder / name).resize((256, 256), Image.Resampling.BICUBIC), ()


SETS: dict[str, Callable[[Path], Iterator[Sample]]] = {
    "2013": crohme_2013,
    "2014": crohme_2014,
    "2019": partial(labelled, "crohme-2019", "crohme-2019/labels.txt", False),
    **{
        f"photos/{split}{part}": partial(
            labelled, f"photos/{split}", f"photos/{split}{part}.txt", True
        )
        for split in ("val", "test")
        for part in ("", "_crohme_tokens")
    },
    **{f"typeset/{split}": partial(of_papers, split) for split in ("val", "test")},
    "prose/printed": lambda _: ((image, (PROSE,)) for image in printed_prose()),
    "prose/written": lambda data: ((im, (PROSE,)) for im in written_prose(_expressions(data))),
    "palatino": partial(typeset, "mathpazo"),
    "times": partial(typeset, "mathptmx"),
    "computer_modern": partial(typeset, "latexsym"),
    "unknown_symbols": unknown_symbols,
    "no_formula": no_formula,
}
