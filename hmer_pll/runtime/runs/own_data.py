"""The data of a checkpoint's own run, whose paths only the run's folder knows."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from torch import Tensor

from hmer_pll.core.arguments import path_arguments
from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint
from hmer_pll.core.data.seen import packed
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.paths import WITHHELD
from hmer_pll.core.parts import Trust, factory
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.runtime.runs.run_folder import RunFolder

log = logging.getLogger(__name__)

# A checkpoint's author does not choose what its reader downloads, or how many processes start.
_NOT_FROM_A_CHECKPOINT = ("url", "checksum", "num_workers")

Arguments = dict[str, Any]


def own_data(checkpoint: Checkpoint, source: Path, trust: Trust) -> tuple[Any, Arguments]:
    """The dataset's class and arguments. The paths stay withheld outside the run's own folder."""
    stored = factory(checkpoint["data"], trust)
    arguments = {k: v for k, v in stored.keywords.items() if k not in _NOT_FROM_A_CHECKPOINT}
    withheld = {key for key, value in arguments.items() if value == WITHHELD}
    with suppress(InputError):
        settings = RunFolder(source.resolve().parent.parent).read_config()["data"]
        shared = arguments.keys() & settings.keys() - withheld - path_arguments(stored.func)
        if all(arguments[key] == settings[key] for key in shared if not callable(arguments[key])):
            arguments |= {key: settings[key] for key in withheld & settings.keys()}
    return stored.func, arguments


def seen_by(checkpoint: Checkpoint, source: Path, trust: Trust) -> Tensor | None:
    """What a checkpoint has seen. Where it does not say, its run's files do, if unchanged."""
    if checkpoint["seen"] is not None:
        return checkpoint["seen"]
    with suppress(InputError):
        make, arguments = own_data(checkpoint, source, trust)
        if any(map(arguments.get, ("images", "features", "root"))):  # so nothing is downloaded
            if "classes" in checkpoint["spec"]:
                arguments["candidate_sets"] = Uniform(checkpoint["origin"].get("partial_rate"))
            data, last = make(**arguments), load_checkpoint(source.with_name("last.ckpt"))
            data.seed = checkpoint["origin"].get("seed", 0)
            data.load(checkpoint["spec"])
            data.load_state_dict(last.get(make.__qualname__, {}))
            return packed(data.seen(), {})
    log.warning("%s does not record what it was trained on, so all samples count as new.", source)
    return None
