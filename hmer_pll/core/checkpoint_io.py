"""Lightning's plugin for saving and loading, as this project needs it."""

from pathlib import Path
from typing import Any

from lightning.pytorch.plugins.io import TorchCheckpointIO

from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.core.compute.distributed import from_first


class SafeCheckpointIO(TorchCheckpointIO):
    """Saves atomically and only plain values, and opens every earlier format.

    Lightning's own save is not atomic across file systems, and swallows a `PermissionError`.
    """

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        save_checkpoint(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        """Load on the first process and share the result, so that no other needs the file."""
        return from_first(lambda: load_checkpoint(Path(path)))
