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

EOS, SOS = 0, 1


class Reader:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.model = json.loads((folder / "model.json").read_bytes())
        self.encoder = onnxruntime.InferenceSession(folder / "encoder.onnx")
        self.decoder = onnxruntime.InferenceSession(folder / "decoder.onnx")

    def prepare(self, image: Image.Image) -> NDArray[np.float32]:
        """From a clean image of either polarity, with writing of the training images' size."""
        image = ImageOps.exif_transpose(image).convert("L")
        if np.mean(np.asarray(image)) < np.median(np.asarray(image)):
            image = ImageOps.invert(image)
        if height := self.model["height"]:
            image = _scaled(image, height / image.height)
        pixels = np.asarray(image)
        paper = np.median(pixels)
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
        while len(tokens) < self.model["max_tokens"]:
            logits, *changed = self.decoder.run(None, {"token": np.array([token]), **state})
            state.update(zip(changing, changed, strict=True))
            logits[0, SOS] = -np.inf
            if (token := int(logits.argmax())) == EOS:
                break
            tokens.append(self.model["vocabulary"][token])
        return tokens

    def __call__(self, image: Image.Image) -> str:
        return " ".join(self.decode(self.prepare(image)))


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    width, height = (max(round(side * scale), 1) for side in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR)


if __name__ == "__main__":
    reader = Reader()
    for path in sys.argv[1:]:
        print(Path(path).stem, reader(Image.open(path)), sep="\t")
