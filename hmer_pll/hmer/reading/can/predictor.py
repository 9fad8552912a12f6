"""The predictor of CAN and DWAP, which matches each picture to their training images."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hmer_pll.hmer.reading.can.reader import CanReader
from hmer_pll.hmer.reading.predictor import FormulaPredictor


def can_predictor(
    reader: CanReader, calibration: Mapping[str, Any] | None = None
) -> FormulaPredictor:
    if calibration and "look" in calibration:
        return FormulaPredictor(replace(reader, statistics=calibration["look"]), calibration)
    # How large the symbols are at a common height, only the training images could tell.
    return FormulaPredictor(reader, calibration, as_is=reader.height is not None)
