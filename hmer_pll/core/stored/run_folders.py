"""Bringing the files of an earlier release's run folder to their present form."""

import re
from pathlib import PurePath
from typing import Any

from hmer_pll.core.notices import NON_COMMERCIAL

FORMAT_VERSION = 2
# What synthesis did before these were settings.
_SYNTHESIS = {"sources": ["crohme", "unipen", "detexify", "grammar"], "photos": True}


def current_config(config: dict[str, Any]) -> dict[str, Any]:
    """A config.yaml in the present format. One that no run has stored stays as it is."""
    if "format_version" not in config:
        return config
    if config["format_version"] == 1:  # `logger` named one of two classes of our own
        logger = config["logger"] | {"_target_": "hmer_pll.runtime.training.loggers.Wandb"}
        if config["logger"]["_target_"].endswith(".Tracker"):
            logger = {}
        config = config | {"logger": logger, "callbacks": {}}
    if config["data"]["_target_"] == "hmer_pll.hmer.data.synthesis.datamodule.Synthesis":
        config = config | {"data": _SYNTHESIS | config["data"]}
    return config | {"format_version": FORMAT_VERSION}


def current_results(results: dict[str, Any]) -> dict[str, Any]:
    """A results.json in the present format. Format 1 told of a time limit in a note alone."""
    if "whole_epochs" in results or "epochs" not in results:
        return results
    cut = re.search(r"ended the run after (\d+) whole epochs", " ".join(results["notes"]))
    return results | {"whole_epochs": int(cut[1]) if cut else results["epochs"]}


def with_notices_of_run(checkpoint: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """A run's last checkpoint, with the notice that format 1 kept in config.yaml alone."""
    if PurePath(config["init_from"] or "").name != "can_bundled.ckpt":
        return checkpoint
    return checkpoint | {"notices": [NON_COMMERCIAL, *checkpoint["notices"]]}
