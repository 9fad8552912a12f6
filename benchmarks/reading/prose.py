"""Lines of prose, in fonts and hands that synthesis does not use. Python's manual has the words."""

import re
from collections.abc import Iterator, Sequence
from pydoc_data.topics import topics
from random import Random

from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont, ImageOps

from hmer_pll.hmer.data.synthesis.drafts import Drafter
from hmer_pll.hmer.data.synthesis.hands import Hand
from hmer_pll.hmer.data.synthesis.layout import Block, Setter
from hmer_pll.hmer.data.synthesis.rendering.drawing import draw
from hmer_pll.hmer.data.synthesis.shapes.expressions import Expression, collection_of
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Glyphs
from hmer_pll.hmer.latex.commands import PROSE

_FONTS = (None, "cmti10", "cmtt10", "DejaVuSansMono")  # the first is Pillow's own


def _lines() -> list[str]:
    found = re.findall(r"(?:\b[a-z]+ ){2,7}[a-z]+\b", " ".join(topics.values()))
    return Random(0).sample(sorted(set(found)), 200)


def printed_prose() -> Iterator[Image.Image]:
    for number, line in enumerate(_lines()):
        name, size = _FONTS[number % len(_FONTS)], Random(number).randint(14, 40)
        path = f"{get_data_path()}/fonts/ttf/{name}.ttf"
        font = ImageFont.truetype(path, size) if name else ImageFont.load_default(size)
        image = Image.new("L", (int(font.getlength(line)) + 2 * size, 2 * size), 255)
        ImageDraw.Draw(image).text((size, size // 2), line, 0, font)
        yield image


def written_prose(expressions: Sequence[Expression]) -> Iterator[Image.Image]:
    """The lines in these expressions' letters, which synthesis sets side by side."""
    glyphs = Glyphs([(collection_of(expressions), 1)])
    drafter = Drafter([], glyphs, glyphs, 36, photos=False)
    for number, line in enumerate(_lines()):
        hand, row = Hand.writer(glyphs, Random(number), cramped=number % 2 == 0), Block()
        for word in line.split():
            row.add(Setter([PROSE], hand).word(0, word, 1), row.width + 0.6 + hand.gap)
        draft = drafter.framed([PROSE], row.marks, hand, photo=False)
        yield ImageOps.invert(Image.fromarray(draw(draft)))
