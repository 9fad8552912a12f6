"""Time our CAN's training against the official code's, in turns, on the same CROHME images.

Both have the paper's network, 8 images a batch at full size, fp32 and the same threads, and both
load their own batches. docs/results.md gives the method and the figures.
"""

import argparse
import contextlib
import importlib
import io
import pickle
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from hmer_pll.core.schedules import Cosine
from hmer_pll.hmer.data.augmentation import Augmentation
from hmer_pll.hmer.data.batch import FormulaBatches
from hmer_pll.hmer.data.batching import Item, plan_training
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.runtime.trainer import build_trainer

Plan = Sequence[Sequence[Item]]

BATCH_SIZE = 8
ADADELTA = partial(torch.optim.Adadelta, lr=1.0, rho=0.9, eps=1e-6, weight_decay=1e-4)


class Ours:
    def __init__(self, data: Crohme, device: str) -> None:
        spec = FormulaSpec(vocabulary=data.spec["vocabulary"], scale=1.0, ink=1)
        self.batches = FormulaBatches("train", data.sets["train"], spec)
        self.module = FormulaModule(spec)
        self.module.make_optimizer, self.module.schedule = ADADELTA, Cosine(warmup_epochs=1)
        self.settings = {"accelerator": device, "devices": 1, "precision": "32-true"} | {
            "max_epochs": 1,
            "gradient_clip_val": 100.0,
            "limit_val_batches": 0,
        }

    def train(self, plan: Plan) -> tuple[int, float]:
        """The images trained on, and the seconds that it took."""
        trainer = build_trainer(self.settings)
        started = time.perf_counter()
        trainer.fit(self.module, DataLoader(self.batches, batch_size=None, sampler=plan))
        return sum(map(len, plan)), time.perf_counter() - started


class Official:
    """The clone's own configuration, loader, model and training loop, unchanged."""

    def __init__(self, clone: Path, root: Path, data: Crohme, device: str) -> None:
        sys.path.insert(0, str(clone))
        self.formulas = data.sets["train"]
        self.params = importlib.import_module("utils").load_config(str(clone / "config.yaml"))
        self.params |= {
            "device": torch.device(device),
            "batch_size": BATCH_SIZE,
            "word_num": len(data.spec["vocabulary"]),
            "word_path": str(root / "words_dict.txt"),
            "eval_image_path": str(root / "14_test_images.pkl"),
            "eval_label_path": str(root / "14_test_labels.txt"),
        }
        self.model = importlib.import_module("models.can").CAN(self.params).to(device)
        self.optimizer = ADADELTA(self.model.parameters())

    def train(self, plan: Plan) -> tuple[int, float]:
        """The plan's images, in the random batches that its loader makes of them."""
        chosen = [self.formulas[item.indices[0]] for batch in plan for item in batch]
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            labels = Path(folder, "labels.txt")
            labels.write_text("".join(f"{f.name}\t{' '.join(f.tokens)}\n" for f in chosen), "utf-8")
            images = Path(folder, "images.pkl")
            images.write_bytes(pickle.dumps({f.name: f.pixels for f in chosen}))
            params = self.params | {
                "train_image_path": str(images),
                "train_label_path": str(labels),
            }
            loader, _ = importlib.import_module("dataset").get_crohme_dataset(params)
        # It drops images from a batch that is too large, so count those that reach the model.
        sizes: list[int] = []
        with self.model.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0]))):
            started = time.perf_counter()
            importlib.import_module("training").train(params, self.model, self.optimizer, 0, loader)
            return sum(sizes), time.perf_counter() - started


def sample_rounds(data: Crohme, rounds: int, batches: int) -> list[Plan]:
    """Batches of one real epoch, evenly spaced from the smallest to the largest."""
    rng = np.random.default_rng(0)
    epoch = plan_training(data.sets["train"], BATCH_SIZE, 1.0, Augmentation(), rng)
    epoch.sort(key=lambda batch: sum(item.size[0] * item.size[1] for item in batch))
    wanted = rounds * batches
    sample = [epoch[int((place + 0.5) * len(epoch) / wanted)] for place in range(wanted)]
    return [sample[start::rounds] for start in range(rounds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--official", type=Path, required=True, help="a clone of LBH1024/CAN")
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, default=8, help="in each round")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()
    if not (options.official / "models" / "can.py").is_file():
        parser.error(f"{options.official} is not a clone of github.com/LBH1024/CAN")

    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    data = Crohme(data_dir=options.data_dir, val_fraction=0)
    data.load()
    sides: dict[str, Any] = {
        "ours": Ours(data, options.device),
        "official": Official(options.official, options.data_dir / "crohme", data, options.device),
    }
    for side in sides.values():
        side.train(sample_rounds(data, 1, 1)[0])  # warm-up

    print(f"torch {torch.__version__}, {options.device}, {options.threads} threads, fp32")
    totals = {name: np.zeros(2) for name in sides}
    for number, plan in enumerate(sample_rounds(data, options.rounds, options.batches), start=1):
        measured = {name: np.array(side.train(plan)) for name, side in sides.items()}
        totals = {name: totals[name] + measured[name] for name in sides}
        report(f"round {number}", measured)
    report("all", totals)


def report(title: str, measured: dict[str, Any]) -> None:
    rates = {name: images / seconds for name, (images, seconds) in measured.items()}
    each = [f"{name} {rates[name]:.2f} images/s ({measured[name][0]:.0f} images)" for name in rates]
    print(f"{title}: {', '.join(each)}, ratio {rates['ours'] / rates['official']:.2f}", flush=True)


if __name__ == "__main__":
    main()
