"""The loggers of a run. Any of Lightning's will do; W&B's needs more care than it gives."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from lightning.pytorch.loggers import Logger, WandbLogger
from lightning.pytorch.utilities import rank_zero_only
from PIL import Image

from hmer_pll.core.compute.distributed import rank
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.paths import without_paths
from hmer_pll.runtime.cli.shell import quote
from hmer_pll.runtime.training.binding import build, is_node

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


def build_loggers(group: Mapping[str, Any], folder: Path) -> list[Logger]:
    """Build the group's own `_target_`, if it has one, and each node in it."""
    nodes = {f"logger.{name}": node for name, node in group.items() if is_node(node)}
    own = {k: v for k, v in group.items() if not is_node(v) and k != "every_n_steps"}
    nodes = ({"logger": own} if own else {}) | nodes
    return [build(node, key, save_dir=folder) for key, node in nodes.items()]


@contextmanager
def logging_to(
    loggers: Sequence[Logger], config: Mapping[str, Any], public: bool
) -> Iterator[None]:
    """Start and finish the loggers around a whole run. `public` data is none of the user's."""
    settings = without_paths(config)
    for logger in loggers if rank() == 0 else ():
        if isinstance(logger, Wandb):
            logger.start(settings, public)
        else:
            logger.log_hyperparams(settings)
    failed = True
    try:
        yield
        failed = False
    finally:
        for logger in loggers:
            if isinstance(logger, WandbLogger):  # or a sweep's jobs would merge into one run
                logger.experiment.finish(exit_code=int(failed))


class Wandb(WandbLogger):
    """A W&B logger that never waits at a prompt, keeps a user's data at home, and counts from 1."""

    def __init__(
        self,
        save_dir: Path,
        project: str = "hmer_pll",
        entity: str | None = None,
        mode: Literal["auto", "online", "offline", "disabled"] = "auto",
        examples: bool = False,
    ) -> None:
        super().__init__(project=project, save_dir=save_dir)
        self.folder, self.entity, self.mode, self.examples = Path(save_dir), entity, mode, examples
        self.training = True

    def start(self, config: dict[str, Any], public: bool) -> None:
        import wandb  # takes a second, which other loggers and `--help` are spared

        mode: Any = self._choose_mode()
        if mode != "online":
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        if mode == "offline":
            # The table's pictures wait here for the upload; by default they are left in ~.
            os.environ["WANDB_DATA_DIR"] = str(self.folder.absolute() / "wandb")
        self.examples |= public
        if (sweep := config.get("sweep")) and not public:  # the folder above may be a user's home
            sweep = sweep.rpartition("/")[2]
        # `experiment` and `model` are text at the top, so that a dashboard can group by them.
        top = {key: config["names"][key] for key in ("experiment", "model")}
        settings: dict[str, Any] = {"silent": True, "console": "off", "symlink": False}
        try:
            self._experiment = run = wandb.init(
                project=self.name,
                entity=self.entity,
                group=sweep,
                name=self.folder.name if sweep else f"{top['experiment']}/{self.folder.name}",
                id=config["run_id"],
                resume="allow",  # offline too, or syncing a later start overwrites an earlier one
                dir=self.folder,
                config=config | top | {"model_settings": config["model"], "sweep": sweep},
                mode=mode,
                settings=wandb.Settings(**settings, **{} if public else _NOTHING_OF_THE_MACHINE),
            )
        except wandb.errors.Error as error:
            raise InputError(
                f"W&B does not start: {error}\nSet logger.mode=offline or logger=none."
            ) from error
        run.define_metric("*", step_metric="epoch")
        run.define_metric("step/*", step_metric="step")
        if mode == "offline":
            where = quote(str(Path(run.dir).parent))
            log.info("W&B is offline. To upload this run later: wandb login; wandb sync %s", where)
        elif mode == "online":
            log.info("W&B: %s", run.url)

    def _choose_mode(self) -> str:
        import wandb
        from wandb.sdk.lib.wbauth import read_netrc_auth

        settings = wandb.setup().settings
        mode = settings.mode if self.mode == "auto" else self.mode
        if mode != "online" or settings.api_key or settings.identity_token_file:
            return mode
        if read_netrc_auth(host=settings.base_url):  # where `wandb login` stores the key
            return mode
        if self.mode == "online":
            raise InputError(
                "logger.mode=online needs a key. Run wandb login, or set WANDB_API_KEY."
            )
        return "offline"

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Log a point of the curves. The test figures are none, and go through `log_results`."""
        if self.training:
            epoch = {"epoch": metrics["epoch"] + 1} if "epoch" in metrics else {}
            self.experiment.log({**metrics, **epoch, **({} if step is None else {"step": step})})

    def finalize(self, status: str) -> None:
        self.training = False

    @rank_zero_only
    def log_results(self, metrics: Mapping[str, float], examples: Iterable[dict[str, Any]]) -> None:
        import wandb

        def cell(value: Any) -> Any:
            return wandb.Image(value) if isinstance(value, Image.Image) else value

        if self.examples and (rows := list(examples)):
            cells = [list(map(cell, row.values())) for row in rows]
            self.experiment.log({"examples": wandb.Table(list(rows[0]), cells)})
        self.experiment.summary.update(dict(metrics))
