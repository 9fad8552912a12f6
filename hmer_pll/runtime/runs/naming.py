"""What users may name where a checkpoint is wanted."""

import os
from pathlib import Path

from hmer_pll.weights import BUNDLED


def checkpoint_path(checkpoint: str | os.PathLike[str] | None) -> Path:
    """The file that is meant. A run's folder stands for its best checkpoint."""
    if checkpoint is None or str(checkpoint) == "bundled":
        return BUNDLED
    path = Path(os.path.expanduser(checkpoint))  # noqa: PTH111 (Path's own raises on ~old)
    best = path / "checkpoints" / "best.ckpt"
    return best if os.path.isfile(best) else path  # noqa: PTH113 (raises on a name too long)
