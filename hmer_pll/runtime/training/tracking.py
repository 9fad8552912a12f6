"""Following a run in W&B."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from PIL import Image

from hmer_pll.core.errors import InputError, require
from hmer_pll.runtime.cli.paths import without_paths
from hmer_pll.runtime.cli.shell import quote

log = logging.getLogger(__name__)

# W&B would add the command line, the working folder, the user's and the host's name, and the code.
_NOTHING_OF_THE_MACHINE: dict[str, Any] = {
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    "disable_git": True,
    "save_code": False,
    "host": "",
}


class Tracker(Callback):
    """Tracks nothing: `logger=none`. A run's folder has its curves whatever the logger."""

    def start(self, folder: Path, config: Mapping[str, Any], run_id: str, public: bool) -> None:
        """`run_id` is the same when the run is resumed. `public` data is none of the user's."""

    def log_epoch(self, row: Mapping[str, float]) -> None:
        pass

    def log_results(self, metrics: Mapping[str, float], examples: Iterable[dict[str, Any]]) -> None:
        pass

    def finish(self, failed: bool) -> None:
        pass


class WandbTracker(Tracker):
    def __init__(
        self,
        project: str = "hmer_pll",
        entity: str | None = None,
        mode: str = "auto",
        every_n_steps: int = 50,
        examples: bool = False,
    ) -> None:
        modes = ("auto", "online", "offline", "disabled")
        require(mode in modes, "logger.mode", mode, "auto, online, offline or disabled")
        require(every_n_steps > 0, "logger.every_n_steps", every_n_steps, "above 0")
        self.project = project
        self.entity = entity
        self.mode = mode
        self.every_n_steps = every_n_steps
        self.examples = examples

    def start(self, folder: Path, config: Mapping[str, Any], run_id: str, public: bool) -> None:
        import wandb  # takes a second, which `logger=none` and `--help` are spared

        mode: Any = self._choose_mode()
        if mode != "online":
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        if mode == "offline":
            # The table's pictures wait here for the upload; by default they are left in ~.
            os.environ["WANDB_DATA_DIR"] = str(folder.absolute() / "wandb")
        self.sends_examples = public or self.examples
        config = without_paths(config)
        if (sweep := config.get("sweep")) and not public:  # the folder above may be a user's home
            config["sweep"] = sweep = sweep.rpartition("/")[2]
        names = config["names"]
        # `experiment` and `model` are text at the top, so that a dashboard can group by them.
        top = {key: names[key] for key in ("experiment", "model")}
        settings: dict[str, Any] = {"silent": True, "console": "off", "symlink": False}
        try:
            self.run = wandb.init(
                project=self.project,
                entity=self.entity,
                group=sweep,
                name=folder.name if sweep else f"{names['experiment']}/{folder.name}",
                id=run_id,
                resume="allow" if mode == "online" else None,
                dir=folder,
                config={**config, **top, "model_settings": config["model"]},
                mode=mode,
                settings=wandb.Settings(**settings, **{} if public else _NOTHING_OF_THE_MACHINE),
            )
        except wandb.errors.Error as error:
            raise InputError(
                f"W&B does not start: {error}\nSet logger.mode=offline or logger=none."
            ) from error
        self.run.define_metric("*", step_metric="epoch")
        self.run.define_metric("step/*", step_metric="step")
        if mode == "offline":
            where = quote(str(Path(self.run.dir).parent))
            log.info("W&B is offline. To upload this run later: wandb login; wandb sync %s", where)
        elif mode == "online":
            log.info("W&B: %s", self.run.url)

    def _choose_mode(self) -> str:
        import wandb

        settings = wandb.setup().settings
        mode = settings.mode if self.mode == "auto" else self.mode
        if mode != "online" or _has_key(settings):
            return mode
        if self.mode == "online":
            raise InputError(
                "logger.mode=online needs a key. Run wandb login, or set WANDB_API_KEY."
            )
        return "offline"

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        done, steps = pl_module.place_in_epoch(batch_idx)
        step = trainer.current_epoch * steps + done
        if step % self.every_n_steps == 0:
            loss = outputs["loss"].item() * trainer.accumulate_grad_batches
            rate = trainer.optimizers[0].param_groups[0]["lr"]
            self.run.log({"step": step, "step/loss": loss, "step/learning_rate": rate})

    def log_epoch(self, row: Mapping[str, float]) -> None:
        self.run.log(dict(row))

    def log_results(self, metrics: Mapping[str, float], examples: Iterable[dict[str, Any]]) -> None:
        import wandb

        self.run.summary.update(dict(metrics))
        if self.sends_examples and (examples := list(examples)):
            cells = [
                [
                    wandb.Image(cell) if isinstance(cell, Image.Image) else cell
                    for cell in row.values()
                ]
                for row in examples
            ]
            self.run.log({"examples": wandb.Table(list(examples[0]), cells)})

    def finish(self, failed: bool) -> None:
        self.run.finish(exit_code=int(failed))


def _has_key(settings: Any) -> bool:
    """In the environment, or where `wandb login` stores it."""
    from requests.utils import get_netrc_auth

    return bool(
        settings.api_key or settings.identity_token_file or get_netrc_auth(settings.base_url)
    )
