"""What every way of training a network has in common."""

import inspect
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import lightning
import torch
from lightning import Callback, LightningModule
from torch import Tensor, nn
from torchmetrics import Metric

from hmer_pll.core.arguments import check_ranges
from hmer_pll.core.callbacks.data_callback import DataCallback
from hmer_pll.core.callbacks.evaluator import Evaluator
from hmer_pll.core.callbacks.finite_loss import FiniteLoss
from hmer_pll.core.callbacks.learning_rate import LearningRate
from hmer_pll.core.callbacks.loss_means import LossMeans
from hmer_pll.core.callbacks.randomness import Randomness
from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint, load_weights
from hmer_pll.core.compute.distributed import gather_objects, rank, world_size
from hmer_pll.core.compute.lightning_state import move_averages, trainer_of
from hmer_pll.core.compute.precision import true_fp32
from hmer_pll.core.errors import InputError
from hmer_pll.core.parts import Part, Trust, arguments_of, describe, named_class
from hmer_pll.core.predictor import Predictor
from hmer_pll.core.schedules import Cosine
from hmer_pll.core.stored.checkpoints import FORMAT_VERSION
from hmer_pll.core.tables.writing import Rows

Metrics = TypeVar("Metrics", bound=nn.Module)


@dataclass
class Provenance:
    """Where a model's weights come from. A checkpoint has each field under its name."""

    origin: dict[str, Any] = field(default_factory=dict)  # the run's experiment, seed and so on
    data: Part = field(default_factory=lambda: Part(name="", args={}, parts={}))
    notices: list[str] = field(default_factory=list)
    seen: Tensor | None = None  # the samples of this run and of those before it, `packed`

    def add_notices(self, notices: Iterable[str]) -> None:
        self.notices = list(dict.fromkeys([*self.notices, *notices]))


def _start_fused_momentum(optimizer: torch.optim.Optimizer) -> None:
    """Start fused SGD's momentum at 0. A first step that overflows in fp16 would leave it unset."""
    for group in optimizer.param_groups:
        for weight in group["params"] if group.get("fused") and group.get("momentum") else ():
            optimizer.state[weight]["momentum_buffer"] = torch.zeros_like(weight)


class Method(LightningModule, ABC):
    """A network with its loss and metrics. The first argument of a subclass is the data's `spec`.

    A batch has `names`, those of its samples. Metrics are logged as `SPLIT/NAME`, once an epoch.

    Attributes:
        make_optimizer: Called with the parameters.
        make_scheduler: Called with the optimiser. None keeps the learning rate constant.
        scheduler_config: Lightning's other keys for it, such as `interval` and `monitor`.
        exact: Score in fp32, so that no figure depends on the hardware.
        calibration: What the predictor needs beside the weights.
        reports: After `fit`, what the candidate sets came to, by the names of a run's files.
        predictions: What the last evaluation made of each sample, by split and name.
    """

    network: nn.Module
    spec: Mapping[str, Any]
    # For both, larger is better. The second picks the best checkpoint on the validation split.
    headline_metric: str
    selection_metric: ClassVar[str]
    data_callback: ClassVar[type[DataCallback[Any, Any]]]
    evaluator: ClassVar[type[Evaluator[Any]]]
    _part: Part

    def __new__(cls, *given: Any, **named: Any) -> Self:
        """Notes a subclass's arguments as they were given, so that a checkpoint can repeat them."""
        method = super().__new__(cls)
        bases: Any = cls.__mro__
        signatures = (inspect.getfullargspec(base.__init__).args for base in bases)
        _, spec, *names = next((found for found in signatures if found[1:]), ("self", "spec"))
        arguments = dict(zip(names, given[1:], strict=False)) | named
        arguments.pop(spec, None)
        check_ranges(cls, arguments)
        method.__dict__["_part"] = describe(cls, arguments)
        return method

    def __init__(self) -> None:
        super().__init__()
        self.make_optimizer: Callable[..., torch.optim.Optimizer] = torch.optim.AdamW
        self.make_scheduler: Callable[..., Any] | None = Cosine
        self.scheduler_config: dict[str, Any] = {}
        self.exact = True
        self.calibration: dict[str, Any] = {}
        self.provenance = Provenance()
        self.reports: dict[str, Rows | str | bytes] = {}
        self.predictions: dict[str, dict[str, str]] = {}
        self.step_losses: dict[str, Tensor] = {}  # of the last step
        self._metrics: dict[str, Any] = {}

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """`loss`, which is minimised, and any terms of it that are worth a curve."""

    def examples(self, batch: Any) -> list[dict[str, Any]]:
        """Rows for a table that shows the model at work: Pillow images and text, by column."""
        return []

    def initialise_new_symbols(self, symbols: Sequence[str]) -> None:
        """Initialise the tokens or classes that the weights of `init_from` lacked."""

    def predictor(self, calibration: Mapping[str, Any] | None = None) -> Predictor[Any, Any]:
        """The predictor for users' images. Needs evaluation mode."""
        raise InputError(f"{type(self).__name__} has no predictor. Give it one.")

    @property
    def epochs(self) -> float:
        """The run's length, which may be infinite. Outside a trainer, 1."""
        trainer = trainer_of(self)
        if trainer is None or trainer.max_epochs != -1:
            return (trainer and trainer.max_epochs) or 1
        steps = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
        return math.ceil(trainer.max_steps / steps) if trainer.max_steps > 0 else math.inf

    def configure_callbacks(self) -> list[Callback]:
        own: list[Callback] = [self.data_callback(), self.evaluator()]
        return [Randomness(), FiniteLoss(), LearningRate(), LossMeans(), *own]

    def optimise_with(
        self,
        optimizer: Callable[..., torch.optim.Optimizer],
        scheduler: Callable[..., Any] | None,
        **scheduler_config: Any,
    ) -> None:
        """Use these factories. They are tried at once, so a wrong setting shows before `fit`."""
        tried = optimizer(self.parameters())
        if scheduler:
            scheduler(tried)
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        self.scheduler_config = scheduler_config

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer(self.parameters(), **self._fused())
        _start_fused_momentum(optimizer)
        if self.make_scheduler is None:
            return optimizer
        scheduler = {"scheduler": self.make_scheduler(optimizer)} | self.scheduler_config
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def _fused(self) -> dict[str, bool]:
        """Ask for a fused optimiser on CUDA, unless it says otherwise or fp16 steps are clipped."""
        if self.device.type != "cuda":
            return {}
        setting = inspect.signature(self.make_optimizer).parameters.get("fused")
        # Lightning cannot clip the gradients of a fused step in fp16.
        clipped = self.trainer.precision == "16-mixed" and self.trainer.gradient_clip_val
        return {"fused": True} if setting and setting.default is None and not clipped else {}

    def on_fit_start(self) -> None:
        move_averages(self)

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        losses = self.losses(batch)
        self.step_losses = {name: value.detach().float() for name, value in losses.items()}
        self.log("step/loss", losses["loss"])
        every = self.trainer.log_every_n_steps  # type: ignore[attr-defined]
        if every and (self.global_step + 1) % every == 0:  # to show it, the device is waited for
            self.trainer.progress_bar_metrics["loss"] = losses["loss"].item()
        return losses["loss"]

    def scoring_precision(self) -> AbstractContextManager[Any]:
        return true_fp32(self.device) if self.exact else nullcontext()

    def metrics_of(self, split: str, make: Callable[[], Metrics]) -> Metrics:
        """The split's metrics in this evaluation. What they `compute` is logged at its end."""
        if split not in self._metrics:
            self._metrics[split] = make().to(self.device)
            self.predictions[split] = {}
        return self._metrics[split]

    def _share_buffers(self) -> None:
        """Give every process the first one's batch-norm statistics, in place of its own."""
        if world_size() > 1:
            for buffer in self.buffers():
                torch.distributed.broadcast(buffer, src=0)

    on_validation_epoch_start = on_test_epoch_start = on_train_epoch_end = _share_buffers

    def on_validation_epoch_end(self) -> None:
        for split, metrics in self._metrics.items():
            shares = gather_objects(self.predictions[split])
            # A process for which no batch was left has repeated the first one's.
            if rank() and shares[0] and shares[rank()].keys() == shares[0].keys():
                for part in metrics.modules():
                    if isinstance(part, Metric):
                        part.reset()
            self.predictions[split] = {k: v for share in shares[::-1] for k, v in share.items()}
            for name, value in metrics.compute().items():
                self.log(f"{split}/{name}", value.double())
        self._metrics = {}

    on_test_epoch_end = on_validation_epoch_end

    def checkpoint(self) -> Checkpoint:
        """The model as it is now, without what only a resume needs."""
        return {
            "format_version": FORMAT_VERSION,
            "pytorch-lightning_version": lightning.__version__,
            "spec": dict(self.spec),
            "method": self._part,
            "state_dict": self.state_dict(),
            "calibration": self.calibration,
            **vars(self.provenance),
        }

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # What a callback has put there stays, such as an average of the weights.
        checkpoint.update(self.checkpoint() | checkpoint)

    def on_load_checkpoint(self, checkpoint: Mapping[str, Any]) -> None:
        own, self.calibration = self.provenance, checkpoint.get("calibration", {})
        origin = checkpoint["origin"] | own.origin
        self.provenance = Provenance(origin, checkpoint["data"], checkpoint["notices"])
        self.provenance.seen = checkpoint.get("seen")
        self.provenance.add_notices(own.notices)

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | os.PathLike[str],
        map_location: str | torch.device | None = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        trust: Trust = None,
        **arguments: Any,
    ) -> Self:
        """Load any format, running no code from the file. `arguments` replace the stored ones."""
        stored = load_checkpoint(path := Path(checkpoint_path))
        known = named_class(stored["method"]["name"])
        make: Any = known if known and issubclass(known, cls) else cls
        spec = arguments.pop("spec", stored["spec"])
        method: Self = make(spec, **arguments_of(stored["method"], trust, **arguments))
        method.on_load_checkpoint(stored)
        if strict is False:
            method.load_state_dict(stored["state_dict"], strict=False)
        else:
            load_weights(method, stored["state_dict"], path)
        return method.to(map_location or "cpu")
