"""All that we read or write of Lightning's state where it has no public hook.

pyproject.toml allows only the minor versions that this was tried with, and
tests/core/compute/test_lightning_state.py says which assumption a new one breaks.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # opening a checkpoint must not import Lightning, which takes seconds
    from lightning import LightningModule, Trainer


def trainer_of(module: "LightningModule") -> "Trainer | None":
    """The module's trainer. The public property raises an error where there is none."""
    return module._trainer


def move_averages(module: "LightningModule") -> None:
    """Put each average of the weights beside them. It was copied before they left the CPU."""
    from lightning.pytorch.callbacks import WeightAveraging

    for callback in module.trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, WeightAveraging) and callback._average_model is not None:
            callback._average_model.to(callback._device or module.device)


def is_between_epochs(trainer: "Trainer") -> bool:
    """Whether training begins or resumes with an epoch's first batch."""
    return trainer.fit_loop.batch_idx < 0


def mark_epoch_ended(checkpoint: dict[str, Any], trainer: "Trainer") -> None:
    """Make a checkpoint from `on_train_epoch_end` resume with the next epoch.

    No hook comes after an epoch is counted. With `max_steps`, a resume would end it a second time.
    """
    done = trainer.current_epoch + 1, trainer.global_step, trainer.fit_loop.total_batch_idx + 1
    checkpoint["loops"] = between_epochs(*done)


def between_epochs(epochs: int, steps: int, batches: int) -> dict[str, Any]:
    """The `loops` of a Lightning checkpoint after so many epochs, optimiser steps and batches."""

    def counted(total: int, current: int) -> dict[str, Any]:
        stages = ("ready", "started", "processed", "completed")
        return {"total": dict.fromkeys(stages, total), "current": dict.fromkeys(stages, current)}

    optimizer = {"step": counted(steps, 0), "zero_grad": counted(steps, 0)}
    fit = {
        "epoch_progress": counted(epochs, epochs),
        "epoch_loop.state_dict": {"_batches_that_stepped": steps},
        "epoch_loop.batch_progress": counted(batches, 0) | {"is_last_batch": False},
        "epoch_loop.automatic_optimization.optim_progress": {"optimizer": optimizer},
        "epoch_loop.manual_optimization.optim_step_progress": counted(steps, 0),
    }
    return {"fit_loop": fit, "validate_loop": {}, "test_loop": {}, "predict_loop": {}}
