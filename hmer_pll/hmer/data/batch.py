"""Turning planned items into the tensors that the network takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from hmer_pll.core.compute.devices import Pinnable
from hmer_pll.hmer.data.batching import Item
from hmer_pll.hmer.data.candidate_sets import BatchSets, SetTable
from hmer_pll.hmer.data.formula import Formula, FormulaSpec
from hmer_pll.hmer.data.vocabulary import EOS, Vocabulary
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.models.padding import pad_together
from hmer_pll.hmer.preprocessing.picture import Pixels


@dataclass
class FormulaBatch(Pinnable):
    set_name: str  # train, val, test_2014, ...
    names: list[str]  # of every image; a pasted row has two
    labels: list[Tokens]  # one a row
    images: Tensor  # (batch, 1, height, width), padded with 0 at the right and bottom
    mask: Tensor  # (batch, height, width), true on each image's own area
    tokens: Tensor  # (batch, steps), ending in and padded with `eos`
    lengths: Tensor  # (batch), with the `eos`; it stays on the CPU, which plans the steps by it
    sets: BatchSets | None = None  # None if no formula of the whole set has one
    literal: bool = False  # whether a spelling counts in its scores, as a benchmark's does

    @property
    def transcriptions(self) -> list[str]:
        return [" ".join(label) for label in self.labels]

    def unpadded(self) -> list[Tensor]:
        """Each image at its own size, (1, height, width)."""
        heights, widths = self.mask[:, :, 0].sum(1).tolist(), self.mask[:, 0].sum(1).tolist()
        sizes = zip(self.images, heights, widths, strict=True)
        return [image[:, :height, :width] for image, height, width in sizes]


def padded_ids(labels: Sequence[Tokens], vocabulary: Vocabulary) -> tuple[Tensor, Tensor]:
    """Encode labels into a batch's `tokens` and `lengths`."""
    ids = [torch.tensor(vocabulary.encode(label)) for label in labels]
    padded = pad_sequence(ids, batch_first=True, padding_value=EOS)
    return padded, torch.tensor([len(row) for row in ids])


def network_input(pixels: Pixels, ink: int) -> Tensor:
    """Light ink on black, (height, width) -> (1, height, width) in [0, 1], with ink at `ink`."""
    return torch.from_numpy((pixels if ink else 255 - pixels) / np.float32(255))[None]


def as_picture(image: Tensor) -> Image.Image:
    """The network's input, (1, height, width), for people to look at."""
    return Image.fromarray((image[0] * 255).round().byte().cpu().numpy())


def side_by_side(images: Sequence[Pixels]) -> Pixels:
    """Join images from left to right, centred on one line."""
    height = max(len(image) for image in images)
    spare = [height - len(image) for image in images]
    pads = [((rows // 2, rows - rows // 2), (0, 0)) for rows in spare]
    return np.hstack([np.pad(image, pad) for image, pad in zip(images, pads, strict=True)])


class FormulaBatches(Dataset[FormulaBatch]):
    """A dataset of whole batches, each indexed by its plan, a list of items.

    Args:
        pad_multiple: Rounds a batch's size up. Convolution libraries prepare their code anew for
            each shape, so fewer shapes are faster.
    """

    def __init__(
        self, set_name: str, formulas: Sequence[Formula], spec: FormulaSpec, pad_multiple: int = 1
    ) -> None:
        self.set_name = set_name
        self.formulas = formulas
        self.vocabulary = Vocabulary(spec["vocabulary"])
        self.table = SetTable(formulas, self.vocabulary)
        self.ink = spec["ink"]
        self.pad_multiple = pad_multiple

    def __getitem__(self, items: Sequence[Item]) -> FormulaBatch:
        names, labels, images = [], [], []
        for item in items:
            formulas = [self.formulas[index] for index in item.indices]
            warped = [warp(f.pixels) for f, warp in zip(formulas, item.warps, strict=True)]
            names += [formula.name for formula in formulas]
            labels.append(tuple(token for formula in formulas for token in formula.tokens))
            images.append(network_input(side_by_side(warped), self.ink))
        return FormulaBatch(
            self.set_name,
            names,
            labels,
            *pad_together(images, self.pad_multiple),
            *padded_ids(labels, self.vocabulary),
            sets=self.table.of_batch([item.indices for item in items]) if self.table else None,
        )
