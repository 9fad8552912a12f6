"""The jobs of one command: a single run, or those of a sweep, none of which stops another."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode

from hmer_pll.core.compute import slurm
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.runtime.cli import command, signals

log = logging.getLogger(__name__)


def job_name(sweep: Sequence[str], own: Sequence[str]) -> str:
    """What sets a job apart, from the sweep's overrides and its own: `partial_rate-0.1_seed-2`."""
    parsed = OverridesParser.create().parse_overrides(list(sweep))
    swept = {override.key_or_group: override.is_sweep_override() for override in parsed}
    pairs = (text.lstrip("+~").partition("=")[::2] for text in own)
    # A key that the command does not name comes from a sweeper's own `params`.
    parts = (f"{key}={value}" for key, value in pairs if swept.get(key, True) and value)
    return "_".join(re.sub(r"[^\w.+-]+", "-", part).strip("-.") for part in parts) or "run"


class Jobs:
    """Runs jobs, keeping failures from Hydra, which would add its words and tell of one only."""

    def __init__(
        self, job: Callable[[dict[str, Any]], float | None], overrides: Sequence[str]
    ) -> None:
        self.job = job
        self.overrides = overrides
        self.swept: list[str] = []
        self.failures: dict[str, Exception] = {}
        self.sweep_dir: Path | None = None
        self.is_copy = False
        self.returned: float | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Mark the pickled copy from which a launcher such as submitit runs a job elsewhere."""
        return self.__dict__ | {"is_copy": True}

    def run(self, config: dict[str, Any]) -> float | None:
        hydra = HydraConfig.get()
        name, self.returned = "", None
        with command.messages():
            try:
                if hydra.mode == RunMode.MULTIRUN:
                    name = job_name(self.overrides, hydra.overrides.task)
                    config = self._as_part_of_sweep(config, Path(hydra.runtime.output_dir), name)
                with signals.failing_as_stopped():
                    self.returned = self.job(config)
            except Exception as error:
                self.failures[name] = error
                if name:
                    expected = isinstance(error, InputError | RunError)
                    log.error("%s failed: %s", name, error, exc_info=not expected)
                if self.is_copy:  # Hydra raises it in the command's process, after all jobs
                    raise (InputError if isinstance(error, InputError) else RunError)(
                        f"{name} failed, and later jobs may have too: {error}\nTheir logs are "
                        f"under {self.sweep_dir}."
                    ) from error
        return self.returned

    def _as_part_of_sweep(self, config: dict[str, Any], folder: Path, name: str) -> dict[str, Any]:
        self.swept.append(name)
        self.sweep_dir = folder
        print(f"\n{name}", flush=True)  # the heading of its table
        if config.get("run_dir") is not None:
            raise InputError("Each job has its own folder. Set hydra.sweep.dir, not run_dir.")
        # After a job that fails on one process only, the others would be in different jobs.
        if ("TORCHELASTIC_RUN_ID" in os.environ or slurm.tasks() > 1) and not self.is_copy:
            raise InputError(
                "torchrun and srun start one run. For a sweep, use trainer=ddp on one machine, or "
                "hydra/launcher=submitit_slurm."
            )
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
