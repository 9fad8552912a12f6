"""What became of each sample's answers, and the page of those that a person should check."""

from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from hmer_pll.core.review.page import LabelFile, Section, Shown, Suspect, review_page
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.datamodule import PartialLabelData

Row = dict[str, Any]  # of training_labels.csv

_SHOWN = 100
_SETTLED = 0.9  # a sample whose chosen class has this belief is not ambiguous
_THUMBNAIL = (128, 128)


def label_rows(
    data: PartialLabelData, split: str, beliefs: Tensor, logits: Tensor | None
) -> list[Row]:
    own, classes = data.sets[split], np.array(data.spec["classes"])
    named = own.counts > 0
    confidences, chosen = beliefs.max(dim=1)
    columns = {
        "image": own.names,
        "split": [split] * len(own),
        "candidates": ["|".join(classes[row]) for row in named.numpy()],
        "chosen": classes[chosen.numpy()].tolist(),
        "confidence": confidences.double().round(decimals=4).tolist(),
        "label": [classes[label] if label >= 0 else "" for label in own.labels.tolist()],
    }
    if logits is not None:
        posterior = restricted_softmax(logits.double(), data.voting.log_likelihoods(own))
        outside = posterior.masked_fill(named, 0)
        columns["outside"] = outside.sum(dim=1).round(decimals=6).tolist()
        columns["suggestion"] = np.where(named.all(1), "", classes[outside.argmax(1)]).tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def suspects_page(data: PartialLabelData, rows: list[Row]) -> str:
    def suspect(row: Row, suggestion: str, note: str) -> Suspect:
        picture, own = None, data.sets[row["split"]]
        if data.has_images:
            pixels = own.subset(torch.tensor([own.names.index(row["image"])])).decoded()[0]
            image = Image.fromarray(pixels.numpy())
            picture = ImageOps.contain(image, _THUMBNAIL, Image.Resampling.NEAREST)
        if row["label"]:
            note += f"; true label: {row['label']}"
        label, suggested = (Shown(text, escape(text)) for text in (row["candidates"], suggestion))
        return Suspect(row["image"], label, suggested, note, picture)

    wrong = sorted((row for row in rows if row["suggestion"]), key=lambda row: -row["outside"])
    unsettled = (row for row in rows if "|" in row["candidates"] and row["confidence"] < _SETTLED)
    ambiguous = sorted(unsettled, key=lambda row: row["confidence"])
    sections = [
        Section(
            "The answers are most likely all wrong",
            "Each has the model's probability that no answer is right.",
            [suspect(row, row["suggestion"], f"{row['outside']:.0%}") for row in wrong[:_SHOWN]],
        ),
        Section(
            "Still ambiguous",
            "Each has the belief in the suggested class. One more answer would help most here.",
            [suspect(row, row["chosen"], f"{row['confidence']:.0%}") for row in ambiguous[:_SHOWN]],
        ),
    ]
    header = ("image", "candidates", "label", "split")
    labels = LabelFile(header, list(_answers(data, rows)), data.spec["classes"])
    return review_page(sections, labels)


def _answers(data: PartialLabelData, rows: list[Row]) -> Iterator[tuple[str, ...]]:
    """The label file's rows. A class with three votes is in three of them, so none is lost."""
    classes, splits = np.array(data.spec["classes"]), dict.fromkeys(row["split"] for row in rows)
    votes = np.concatenate([data.sets[split].counts.numpy() for split in splits])
    for row, own in zip(rows, votes, strict=True):
        for count in range(int(own.max())):
            yield row["image"], "|".join(classes[own > count]), row["label"], row["split"]
