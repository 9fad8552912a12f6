"""Bringing a checkpoint of an earlier release to the present form."""

import math
from typing import Any

from hmer_pll.core.compute.lightning_state import between_epochs
from hmer_pll.core.notices import NON_COMMERCIAL, SYNTHETIC

FORMAT_VERSION = 3
_READING_FILES = ("formula_files", "crohme", "hme100k", "image_files")


def current_checkpoint(stored: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint of any release, in the present form."""
    for version, migrate in enumerate((_from_format_1, _from_format_2), start=1):
        if stored["format_version"] == version:
            stored = migrate(stored)
    return {"seen": None} | stored


def _from_format_2(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Name the rules by which its run read files, and rename a key of its spec."""
    spec = {"label_rules": _label_rules(checkpoint)} | checkpoint["spec"]
    spec.pop("file_rules", None)
    if spec.pop("copies_apart", False):
        spec["deduplicated"] = "identical"
    return checkpoint | {"format_version": 3, "spec": spec}


def _label_rules(checkpoint: dict[str, Any]) -> str:
    """The name of the rules by which a run that stored no name read its files.

    0.2.0 wrote `file_rules` wherever it read files by its own rules. So those of 0.1.0 hold for a
    run that read files and lacks that key, whichever release saved it last.
    """
    spec, data = checkpoint["spec"], checkpoint["data"]
    # A user's subclass of these has a name of its own, but their settings.
    of_files = data["name"] in _READING_FILES or "max_file_pixels" in data["args"]
    if of_files and "file_rules" not in spec and "converted_from" not in checkpoint["origin"]:
        return "per_file" if "vocabulary" in spec else "verbatim"
    return "per_row" if "vocabulary" in spec else "cleaned"


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Add Lightning's keys and the notices, which format 1 lacks."""
    checkpoint = {"notices": _notices(stored)} | stored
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


def _notices(stored: dict[str, Any]) -> list[str]:
    if stored["data"]["name"] in ("drawn_formulas", "drawn_letters"):
        return [SYNTHETIC]
    return [NON_COMMERCIAL] if stored["origin"].get("experiment") == "can_bundled" else []
