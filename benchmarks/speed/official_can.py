"""The sides of LBH1024/CAN: the clone's own configuration, loader, models and training loop."""

import io
import pickle
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from benchmarks.speed.contest import Machine, Round, Turn
from hmer_pll.core.checkpoint import load_tensors
from hmer_pll.hmer.official import our_name


def _settings(clone: Path, crohme: Path, machine: Machine) -> dict[str, Any]:
    sys.path.insert(0, str(clone))
    return import_module("utils").load_config(str(clone / "config.yaml")) | {
        "device": torch.device(machine.device),
        "batch_size": 8,
        "word_num": len((crohme / "words_dict.txt").read_text("utf-8").split()),
        "word_path": str(crohme / "words_dict.txt"),
    }


class Training:
    def __init__(self, clone: Path, crohme: Path, machine: Machine) -> None:
        self.settings, self.machine = _settings(clone, crohme, machine), machine
        self.model = import_module("models.can").CAN(self.settings).to(machine.device)
        self.optimizer = torch.optim.Adadelta(self.model.parameters(), 1, 0.9, 1e-6, 1e-4)

    def __call__(self, work: Round) -> Turn:
        """Train on a round's images, in the random batches that the official loader makes."""
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
            labels, images = Path(folder, "labels.txt"), Path(folder, "images.pkl")
            labels.write_text("".join(f"{name}\t{text}\n" for name, text, _ in work.samples))
            images.write_bytes(pickle.dumps({name: pixels for name, _, pixels in work.samples}))
            settings = self.settings.copy()
            for part in ("train", "eval"):
                settings |= {f"{part}_image_path": str(images), f"{part}_label_path": str(labels)}
            loader, _ = import_module("dataset").get_crohme_dataset(settings)
        # It drops images from a batch that is too large, so count those that reach the model.
        sizes: list[int] = []
        counting = self.model.register_forward_pre_hook(lambda _, args: sizes.append(len(args[0])))
        train = import_module("training").train
        with counting, redirect_stderr(io.StringIO()):
            started = self.machine.clock()
            train(settings, self.model, self.optimizer, 0, loader)
        return Turn(sum(sizes), self.machine.clock() - started)


class Reading:
    """The official decoding, whose `Inference` takes one image at a time."""

    def __init__(self, clone: Path, crohme: Path, source: Path, machine: Machine) -> None:
        settings, self.machine = _settings(clone, crohme, machine), machine
        self.model = import_module("models.infer_model").Inference(settings, draw_map=False)
        checkpoint = load_tensors(source)
        self.tokens, self.ink = checkpoint["spec"]["vocabulary"], checkpoint["spec"]["ink"]
        weights = {
            name: checkpoint["state_dict"][f"network.{our_name(name)}"].reshape(value.shape)
            for name, value in self.model.state_dict().items()
        }
        self.model.load_state_dict(weights)
        self.model.to(machine.device).eval()

    @torch.no_grad()
    def __call__(self, work: Round) -> Turn:
        readings, device, started = {}, self.machine.device, self.machine.clock()
        for name, text, pixels in work.samples:
            image = torch.tensor(pixels if self.ink else 255 - pixels, device=device) / 255
            label = torch.tensor([[self.tokens.index(token) for token in text.split()]])
            written, *_ = self.model(image[None, None], label.to(device), name)
            readings[name] = " ".join(self.tokens[int(index)] for index in written)
        return Turn(len(readings), self.machine.clock() - started, readings)
