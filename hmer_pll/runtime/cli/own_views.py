"""Keeping a benchmark's views away from a user's own images.

A mirror turns `<` into `>`, and the classes may be colours. Neither harms CIFAR, so its recipes do
both. One that is lent to other images does so only as far as the command line asks.
"""

import logging
from collections.abc import Collection
from typing import Any

log = logging.getLogger(__name__)

_HARMLESS = {"flip": False, "autoaugment": False, "jitter": 0.0}
_VIEWS = "hmer_pll.pll.data.views.Views"
_FILES = "hmer_pll.pll.data.files.ImageFiles"


def keep_classes(config: dict[str, Any], asked: Collection[str]) -> None:
    """Changes `config`, which one of our experiments made. `asked` has the keys that were typed."""
    views, data = config.get("augmentation") or {}, (config.get("data") or {}).get("_target_", "")
    is_own = data == _FILES or not data.startswith("hmer_pll.")
    if views.get("_target_") != _VIEWS or not is_own or "augmentation" in asked:
        return
    for view in ("weak", "strong"):
        for step, harmless in _HARMLESS.items():
            key = f"augmentation.{view}.{step}"
            if views[view].get(step) and not {key, f"augmentation.{view}"} & set(asked):
                views[view][step] = harmless
                log.info("%s is off, since it could change the class of your images.", key)
