"""What depends on whether a setting was typed, or came with an experiment."""

import logging
from collections.abc import Collection
from typing import Any

from hmer_pll.core.errors import InputError

log = logging.getLogger(__name__)

_CHANGES = ("flip", "autoaugment", "randaugment", "jitter", "hue", "grey_rate")
_OFF = {"flip": False, "autoaugment": False}
_VIEWS = "hmer_pll.pll.data.views.Views"
_FILES = "hmer_pll.pll.data.files.ImageFiles"


def respect_typed(config: dict[str, Any], typed: Collection[str], ours: bool) -> None:
    """Refuse a typed key that has no effect, and make one of `ours` safe for a user's images."""
    ignored = [key for key in typed if key.startswith("network.decoder")]
    if ignored and (config.get("model") or {}).get("decoder"):
        raise InputError(
            f"This model has a decoder of its own, so {ignored[0]} has no effect. Its settings are "
            "under model.decoder."
        )
    if ours:  # a user's own experiment, and a stored configuration, ask for what they hold
        _preserve_labels(config, typed)


def _preserve_labels(config: dict[str, Any], asked: Collection[str]) -> None:
    """Turn off each view that could change the class of a user's image, unless it was asked for.

    A mirror turns `<` into `>`, and the classes may be colours. Neither harms CIFAR.
    """
    views, data = config.get("augmentation") or {}, (config.get("data") or {}).get("_target_", "")
    is_own = data == _FILES or not data.startswith("hmer_pll.")
    if views.get("_target_") != _VIEWS or not is_own or "augmentation" in asked:
        return
    for view in ("weak", "strong"):
        for step in _CHANGES:
            key = f"augmentation.{view}.{step}"
            if views[view].get(step) and not {key, f"augmentation.{view}"} & set(asked):
                views[view][step] = _OFF.get(step, 0)
                log.info("%s is off, since it could change the class of your images.", key)
