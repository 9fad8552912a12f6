"""Classify images with ONNX Runtime: python classify.py IMAGE...

It needs numpy, pillow and onnxruntime, and the other files of its folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from hmer_pll.core.io.shades import as_seen


class Classifier:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.model = json.loads((folder / "model.json").read_bytes())
        self.network = onnxruntime.InferenceSession(folder / "classifier.onnx")

    def __call__(self, image: Image.Image) -> tuple[str, float]:
        """The likeliest class, and its probability."""
        height, width = self.model["size"]
        image.draft(None, (width, height))  # training decoded a large JPEG at a smaller size too
        image = as_seen(image, "RGB")
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
        ((probabilities,),) = self.network.run(None, {"images": pixels[None]})
        return self.model["classes"][probabilities.argmax()], float(probabilities.max())


if __name__ == "__main__":
    classifier = Classifier()
    for path in sys.argv[1:]:
        print(Path(path).stem, classifier(Image.open(path))[0], sep="\t")
