"""What core/compute/lightning_state.py assumes of Lightning. If a test fails, change that file."""

import lightning
import pytest
import torch
from lightning.pytorch.demos.boring_classes import BoringModel

from hmer_pll.core.compute import lightning_state

CHANGED = f"Lightning {lightning.__version__} has changed: see core/compute/lightning_state.py"


class Watching(lightning.Callback):
    def __init__(self):
        self.seen = []

    def on_train_start(self, trainer, module):
        self.seen.append(lightning_state.is_between_epochs(trainer))

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        self.seen.append((trainer.current_epoch, batch_idx, trainer.global_step))
        if trainer.global_step == 2:
            trainer.save_checkpoint("within.ckpt")

    def on_train_epoch_end(self, trainer, module):
        self.seen.append("end")
        if trainer.current_epoch == 0:
            trainer.save_checkpoint("ended.ckpt")

    def on_save_checkpoint(self, trainer, module, checkpoint):
        if self.seen[-1] == "end":
            lightning_state.mark_epoch_ended(checkpoint, trainer)


def fit(start=None, **limits):
    watching, batches = Watching(), torch.utils.data.DataLoader(torch.zeros(3, 32))
    trainer = lightning.Trainer(
        accelerator="cpu", callbacks=watching, logger=False, enable_checkpointing=False, **limits
    )
    trainer.fit(BoringModel(), batches, ckpt_path=start)
    return watching.seen


@pytest.mark.parametrize("limits", [{"max_epochs": 2}, {"max_steps": 6}])
def test_a_marked_checkpoint_resumes_with_the_next_epoch(limits):
    whole = fit(**limits)
    assert whole[0] is True, CHANGED
    assert fit("ended.ckpt", **limits) == [True, *whole[whole.index("end") + 1 :]], CHANGED
    assert fit("within.ckpt", **limits)[0] is False, CHANGED


def test_a_modules_trainer_is_found():
    module, trainer = BoringModel(), lightning.Trainer(accelerator="cpu", logger=False)
    assert lightning_state.trainer_of(module) is None, CHANGED
    module.trainer = trainer
    assert lightning_state.trainer_of(module) is trainer, CHANGED
