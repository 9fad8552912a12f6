"""The jobs of one command: a single run, or those of a sweep, none of which stops another."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode

from hmer_pll.core.errors import InputError, RunError

log = logging.getLogger(__name__)


def job_name(sweep: Sequence[str], own: Sequence[str]) -> str:
    """What sets a job apart, from the sweep's overrides and its own: `partial_rate-0.1_seed-2`."""
    parsed = OverridesParser.create().parse_overrides(list(sweep))
    swept = {override.key_or_group for override in parsed if override.is_sweep_override()}
    pairs = (text.lstrip("+").partition("=")[::2] for text in own)
    parts = (f"{key}={value}" for key, value in pairs if key in swept)
    return "_".join(re.sub(r"[^\w.+-]+", "-", part).strip("-.") for part in parts) or "run"


class Jobs:
    """Failures are kept from Hydra, which would add its own words and tell of one only."""

    def __init__(self, job: Callable[[dict[str, Any]], None], overrides: Sequence[str]) -> None:
        self.job = job
        self.overrides = overrides
        self.swept: list[str] = []
        self.failures: dict[str, Exception] = {}

    def run(self, config: dict[str, Any]) -> None:
        hydra = HydraConfig.get()
        name = ""
        try:
            if hydra.mode == RunMode.MULTIRUN:
                name = job_name(self.overrides, hydra.overrides.task)
                config = self._as_part_of_sweep(config, Path(hydra.runtime.output_dir), name)
            self.job(config)
        except Exception as error:
            self.failures[name] = error
            if name:
                expected = isinstance(error, InputError | RunError)
                log.error("%s failed: %s", name, error, exc_info=not expected)

    def _as_part_of_sweep(self, config: dict[str, Any], folder: Path, name: str) -> dict[str, Any]:
        self.swept.append(name)
        print(f"\n{name}", flush=True)  # the heading of its table
        if config.get("run_dir") is not None:
            raise InputError("Each job has its own folder. Set hydra.sweep.dir, not run_dir.")
        return config | {"run_dir": str(folder / name), "sweep": "/".join(folder.parts[-2:])}

    def raise_failures(self) -> None:
        if not self.failures:
            return
        if not self.swept:
            raise self.failures[""]
        refused = all(isinstance(error, InputError) for error in self.failures.values())
        raise (InputError if refused else RunError)(
            f"{len(self.failures)} of {len(self.swept)} jobs failed, for the reasons above: "
            f"{', '.join(self.failures)}."
        )
