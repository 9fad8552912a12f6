"""Read formulas with ONNX Runtime: python read.py IMAGE...

It needs numpy, pillow and onnxruntime, and the other files of its folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image, ImageOps

from hmer_pll.core.io.shades import as_seen
from hmer_pll.hmer.data.formats.ink_side import has_dark_ink
from hmer_pll.hmer.reading.verdict import NO_INK, TOO_MUCH, ImageError
from hmer_pll.runtime.inference.export.printing import print_readings

EOS, SOS = 0, 1
STRUCTURE = {"{", "}", "^", "_"}  # the tokens that leave no ink
MAX_PIXELS = 2_000_000
FAINTEST = 16  # of 255: a picture whose shades differ by less shows only the paper's grain


class Reader:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.model = json.loads((folder / "model.json").read_bytes())
        self.encoder = onnxruntime.InferenceSession(folder / "encoder.onnx")
        self.decoder = onnxruntime.InferenceSession(folder / "decoder.onnx")

    def prepare(self, image: Image.Image) -> NDArray[np.float32]:
        """From a clean image of either polarity, with writing of the training images' size."""
        image = as_seen(image, "L")
        shades = np.flatnonzero(image.histogram())
        is_grain = len(shades) > 2 and np.ptp(shades) < FAINTEST <= shades[-1]
        if len(shades) == 1 or is_grain:
            raise ImageError(NO_INK)
        zoom = (self.model["height"] or image.height) / image.height
        if image.width * image.height * (zoom * self.model["scale"]) ** 2 > MAX_PIXELS:
            raise ImageError(TOO_MUCH)
        image = _scaled(ImageOps.invert(image) if has_dark_ink(np.asarray(image)) else image, zoom)
        pixels = np.asarray(image)
        paper = np.quantile(pixels, 0.5, method="lower").astype(float)
        paper = paper if paper < pixels.max() else float(pixels.min())  # most of it may be ink
        pixels = (255 * (pixels - paper) / max(pixels.max() - paper, 1)).round().clip(0, 255)
        image = _scaled(Image.fromarray(pixels.astype(np.uint8)), self.model["scale"])
        image = image if self.model["ink"] else ImageOps.invert(image)
        return np.divide(np.asarray(image), 255, dtype=np.float32)[None, None]

    def decode(self, image: NDArray[np.float32]) -> list[str]:
        """Greedily, from (1, 1, height, width)."""
        parts = [output.name for output in self.encoder.get_outputs()]
        state = dict(zip(parts, self.encoder.run(None, {"image": image}), strict=True))
        changing = [output.name.removeprefix("next_") for output in self.decoder.get_outputs()[1:]]
        token, tokens = SOS, list[str]()
        while len(tokens) <= self.model["max_tokens"]:
            logits, *changed = self.decoder.run(None, {"token": np.array([token]), **state})
            state.update(zip(changing, changed, strict=True))
            logits[0, SOS] = -np.inf
            if STRUCTURE.issuperset(tokens):
                logits[0, EOS] = -np.inf
            if (token := int(logits.argmax())) == EOS:
                return tokens
            tokens.append(self.model["vocabulary"][token])
        raise ImageError(f"was not read to its end in {len(tokens) - 1} tokens")

    def __call__(self, image: Image.Image) -> str:
        return " ".join(self.decode(self.prepare(image)))


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    width, height = (max(round(side * scale), 1) for side in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR)


if __name__ == "__main__":
    sys.exit(print_readings(Reader(), sys.argv[1:]))
