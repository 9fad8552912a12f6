"""Tiny readers that come to an end. A CAN that was trained for one epoch writes on for ever."""

import io
import threading
from itertools import product

import numpy as np
import torch
from PIL import Image

from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.hmer.preprocessing.geometry import stretched_over
from hmer_pll.hmer.preprocessing.picture import with_light_ink
from hmer_pll.hmer.preprocessing.writing import NO_INK, ImageError, label_marks
from hmer_pll.hmer.reading.decoding import Decoding, Located, Maps
from tests.helpers import ROOT

STORED_CAN = ROOT / "tests/stored/format_1/can/checkpoints/best.ckpt"
_OUTPUT = "network.decoder.output"


def ending(source, path):
    """A copy that writes the one symbol that it finds likeliest."""
    stored = load_checkpoint(source)
    vocabulary, bias = stored["spec"]["vocabulary"], stored["state_dict"][f"{_OUTPUT}.bias"]
    bias[0] += 20
    bias[[vocabulary.index(token) for token in "{}^_"]] -= 20
    save_checkpoint(stored, path)
    return path


def set_on(path, **logits):
    """The stored CAN, with these logits at every step and far lower ones for the other tokens."""
    stored = load_checkpoint(STORED_CAN)
    stored["state_dict"][f"{_OUTPUT}.weight"] *= 0
    bias = [logits.get(token, -30.0) for token in stored["spec"]["vocabulary"]]
    stored["state_dict"][f"{_OUTPUT}.bias"] = torch.tensor(bias)
    save_checkpoint(stored, path)
    return path


class Counting:
    """A reader with no network. It reads a digit for each mark, from 1 up, and doubts the second.

    While `go` is clear, a reading waits. `busy` says that one has begun.
    """

    vocabulary = ("eos", "sos", *"123456789", "x", "<b>")
    max_tokens, needs_as_is = 9, False

    def __init__(self):
        self.go, self.busy = threading.Event(), threading.Event()
        self.go.set()

    def preprocess(self, picture, as_is=False, upright=False):
        if not np.ptp(picture):
            raise ImageError(NO_INK)
        return stretched_over(picture, np.asarray(with_light_ink(picture)))

    def symbols_in(self, ink, frame):
        return None

    def read(self, images, beam=5, top=1, batch_size=8):
        self.busy.set()
        assert self.go.wait(60)
        return [self._decoding(pixels) for pixels in images]

    def rescore(self, pixels, readings):
        """It is sure of what it reads, and of the end."""
        own = self._decoding(pixels)
        decodings = []
        for ids in readings:
            wanted = [*own.ids, *[0] * (len(ids) + 1)][: len(ids) + 1]
            scores = np.log(np.where(np.equal([*ids, 0], wanted), 0.99, 1e-4)).tolist()
            symbols = [
                (own.symbols[n:] or [Located(n, np.nan, np.nan)])[0] for n in range(len(ids))
            ]
            decodings.append(
                Decoding(list(ids), np.exp(sum(scores)), 0, 0, scores, symbols, {}, wanted)
            )
        return decodings

    def counted_at(self, pixels, places):
        return None

    def maps(self, pixels, tokens):
        return Maps([], {}, 1.0)

    def _decoding(self, pixels):
        middles = sorted(label_marks(pixels > 127)[1].mean(axis=1)[:9, ::-1].tolist())
        ids = list(range(2, 2 + len(middles)))
        scores = np.log([0.5 if n == 1 else 0.999 for n in range(len(ids))] + [1])
        symbols = [Located(n, x, y) for n, (x, y) in enumerate(middles)]
        others = {(*ids[:-1], 11): 0.3 * np.exp(scores.sum()), (12,): 1e-4}
        return Decoding(ids, np.exp(scores.sum()), 0.0, 1.0, scores.tolist(), symbols, others)


def marks(count, rows=1, kind="PNG"):
    """The bytes of a picture with so many strokes in each row. The first is centred on (42, 50)."""
    image = Image.new("L", (400, 100 * rows), 255)
    for row, column in product(range(rows), range(count)):
        left, top = 40 + 35 * column, 30 + 100 * row
        image.paste(0, (left, top, left + 4, top + 40))
    content = io.BytesIO()
    image.save(content, kind)
    return content.getvalue()


def paged(kind, *counts):
    """The bytes of a PDF or a TIFF, each of whose pages has so many strokes."""
    first, *others = (Image.open(io.BytesIO(marks(count))) for count in counts)
    first.save(content := io.BytesIO(), kind, save_all=True, append_images=others)
    return content.getvalue()
