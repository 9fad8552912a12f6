"""The predictor of CAN and DWAP, which brings each picture to the look of their training images."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from hmer_pll.hmer.data.formats.picture import Pixels
from hmer_pll.hmer.decoding import MAX_TOKENS
from hmer_pll.hmer.reading.can.reader import Reader
from hmer_pll.hmer.reading.maps import Maps, find_maps
from hmer_pll.hmer.reading.predictor import FormulaPrediction, FormulaPredictor
from hmer_pll.hmer.reading.preprocessing.cropping import find_writing
from hmer_pll.hmer.reading.preprocessing.rescaling import (
    MAX_PIXELS,
    STANDARD_LOOK,
    TooLargeError,
    as_in_training,
    bring_to_look,
)
from hmer_pll.hmer.reading.verdict import NO_INK, TOO_MUCH, ImageError


class CanPredictor(FormulaPredictor):
    reader: Reader

    def __init__(self, reader: Reader, calibration: Mapping[str, Any] | None = None) -> None:
        super().__init__(reader, calibration)
        stored = calibration or {}
        self.look = stored.get("look", STANDARD_LOOK)
        # How large the symbols are at a common height, only the training images could tell.
        self.as_is = "look" not in stored and reader.spec.get("height") is not None

    def prepared(self, image: Image.Image) -> Pixels:
        if (writing := find_writing(image)) is None:
            raise ImageError(NO_INK)
        if writing.exceeds(max(self.reader.max_tokens, MAX_TOKENS)):
            raise ImageError(TOO_MUCH)
        height, most = self.reader.spec.get("height"), MAX_PIXELS / self.reader.spec["scale"] ** 2
        try:
            if self.as_is:
                return as_in_training(image, height, most)
            return bring_to_look(image, writing, self.look, height, most)
        except TooLargeError:
            raise ImageError(TOO_MUCH) from None

    def maps(self, prediction: FormulaPrediction) -> Maps:
        return find_maps(self.reader, np.asarray(prediction.image), prediction.tokens)
