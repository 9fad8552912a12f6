"""Bringing a checkpoint of an earlier format to the present one."""

import math
from typing import Any

from hmer_pll.core.compute.lightning_state import between_epochs
from hmer_pll.core.notices import NON_COMMERCIAL, SYNTHETIC


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has none of Lightning's keys, and at first had no notices."""
    bundled = stored["origin"].get("experiment") == "can_bundled"
    drawn = stored["data"].get("name") in ("drawn_formulas", "drawn_letters")
    checkpoint = {"notices": [NON_COMMERCIAL] * bundled + [SYNTHETIC] * drawn} | stored
    checkpoint |= {"format_version": 2, "pytorch-lightning_version": "2.6.0"}
    if not (progress := stored.get("progress")):
        return checkpoint
    history, size = progress["history"], stored["data"]["args"].get("batch_size", 1)
    steps = sum(math.ceil(row["train_images"] / size) for row in history)  # they were not stored
    return checkpoint | {
        "epoch": len(history),
        "global_step": steps,
        "loops": between_epochs(len(history), steps, steps),
        "optimizer_states": [progress["optimizer"]],
        "lr_schedulers": [],
        "callbacks": {},
        "progress": {"history": history, "best": progress["best"]},
        **({"MixedPrecision": progress["scaler"]} if progress["scaler"] else {}),
    }
