"""Learning from cheap labels: CAN for handwritten formulas, PaPi for partial labels."""

import os
from typing import TYPE_CHECKING, Any

from hmer_pll.core.version import __version__ as __version__

if TYPE_CHECKING:
    from hmer_pll.core.parts import Trust
    from hmer_pll.core.predictor import Predictor


def load(
    checkpoint: "str | os.PathLike[str] | None" = None, trust: "Trust" = None, device: str = "cpu"
) -> "Predictor[Any, Any]":
    """Load a predictor, which takes paths, Pillow images or arrays.

    Args:
        checkpoint: A file, a run's folder or an exported folder. By default, the bundled reader.
        trust: The packages whose classes the checkpoint may need.
    """
    from hmer_pll.runtime.inference.loading import load_predictor  # `--help` does without NumPy

    return load_predictor(checkpoint, trust, device)
