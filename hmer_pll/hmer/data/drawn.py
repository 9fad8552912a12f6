"""Formulas that the program draws itself, so that the demo runs with no data and no network.

They are typeset in Pillow's built-in font with a shaky hand. They show that training works, and
say nothing about handwriting.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hmer_pll.core.arguments import Count
from hmer_pll.core.notices import SYNTHETIC
from hmer_pll.hmer.data.datamodule import FormulaData, Sets
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.preprocessing.picture import Pixels

_SYMBOLS = "0123456789abnxy"
_OPERATORS = "+-="
_FRACTION = r"\frac"
# In pixels, about as large as CROHME's symbols.
_SIZE, _SMALL_SIZE, _MARGIN = 48, 32, 6

# Tokens, and their picture, whose middle row lies on the formula's axis.
Drawing = tuple[list[str], Pixels]


@cache
def _glyph(character: str, size: int) -> Pixels:
    font = ImageFont.load_default(size)
    image = Image.new("L", (int(font.getlength(character)) + 2, size))
    ImageDraw.Draw(image).text((1, size / 2), character, 255, font, anchor="lm")
    return np.asarray(image)


def _moved(pixels: Pixels, down: int) -> Pixels:
    return np.pad(pixels, ((2 * max(down, 0), 2 * max(-down, 0)), (0, 0)))


def _centred(pixels: Pixels, height: int, width: int) -> Pixels:
    rows, columns = height - pixels.shape[0], width - pixels.shape[1]
    return np.pad(pixels, ((rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2)))


def _in_a_row(drawings: list[Drawing]) -> Drawing:
    height = max(len(pixels) for _, pixels in drawings)
    return (
        [token for tokens, _ in drawings for token in tokens],
        np.hstack([_centred(pixels, height, pixels.shape[1]) for _, pixels in drawings]),
    )


def _symbol(choices: str, size: int, rng: np.random.Generator) -> Drawing:
    character = choices[rng.integers(len(choices))]
    pixels = _moved(_glyph(character, size + int(rng.integers(-4, 5))), int(rng.integers(-3, 4)))
    return [character], np.pad(pixels, ((0, 0), (0, int(rng.integers(8)))))


def _term(rng: np.random.Generator) -> Drawing:
    kind = rng.choice(["symbol", "product", "^", "_", "fraction"])
    first = _symbol(_SYMBOLS, _SIZE, rng)
    if kind == "symbol":
        return first
    if kind == "product":
        return _in_a_row([first, _symbol(_SYMBOLS, _SIZE, rng)])
    if kind == "fraction":
        (above, top), (below, bottom) = first, _symbol(_SYMBOLS, _SIZE, rng)
        height, width = max(len(top), len(bottom)), max(top.shape[1], bottom.shape[1]) + 12
        bar = np.full((3, width), 255, np.uint8)
        stack = np.vstack([_centred(top, height, width), bar, _centred(bottom, height, width)])
        return [_FRACTION, "{", *above, "}", "{", *below, "}"], stack
    script, pixels = _symbol(_SYMBOLS, _SMALL_SIZE, rng)
    down = _SIZE // 3 * (1 if kind == "_" else -1)
    return _in_a_row([first, ([str(kind), "{", *script, "}"], _moved(pixels, down))])


def draw_formula(name: str, rng: np.random.Generator) -> Formula:
    """Draw a formula of one to three terms, joined by operators."""
    drawings = [_term(rng)]
    for _ in range(rng.integers(3)):
        drawings += [_symbol(_OPERATORS, _SIZE, rng), _term(rng)]
    tokens, pixels = _in_a_row(drawings)
    image = Image.fromarray(pixels)
    return Formula(name, tuple(tokens), np.pad(np.asarray(image.crop(image.getbbox())), _MARGIN))


@dataclass(kw_only=True, eq=False)
class DrawnFormulas(FormulaData):
    """Drawn formulas: `train_size` to train on, and `test_size` others as `test_drawn`."""

    benchmark = True

    train_size: Count = 2000
    test_size: Count = 300

    def read(self, vocabulary: Vocabulary | None, training: bool) -> tuple[Sets, Vocabulary]:
        sizes = {"train": self.train_size, "test_drawn": self.test_size}
        sets = {}
        for stream, (name, size) in enumerate(sizes.items()):
            if training or name != "train":
                rng = np.random.default_rng(stream)
                sets[name] = [draw_formula(f"{name}_{index}", rng) for index in range(size)]
        self.notices = [SYNTHETIC]
        self.audit.notes.append(
            "The data is synthetic: formulas drawn by the program, not handwriting. The figures "
            "say nothing about CROHME."
        )
        own = Vocabulary.from_transcriptions([[*_SYMBOLS, *_OPERATORS, _FRACTION]])
        return sets, vocabulary or own
