"""What became of each sample's answers, and the page of those that a person should check."""

from collections import defaultdict
from html import escape
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from hmer_pll.core.errors import FileError
from hmer_pll.core.io.images import InMemory
from hmer_pll.core.review.label_file import Cells, LabelFile
from hmer_pll.core.review.page import Section, Shown, Suspect, review_page
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.core.tables.writing import as_csv
from hmer_pll.pll.data.datamodule import PartialLabelData

Row = dict[str, Any]  # of training_labels.csv

_SHOWN = 100
_SETTLED = 0.9  # a sample whose chosen class has this belief is not ambiguous
_LEAST, _PICTURE = (128, 128), (360, 360)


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
        name, picture = _sample(data, row)
        if row["label"]:
            note += f"; true label: {row['label']}"
        label, suggested = (Shown(text, escape(text)) for text in (row["candidates"], suggestion))
        return Suspect(name, label, suggested, note, picture)

    wrong = sorted((row for row in rows if row["suggestion"]), key=lambda row: -row["outside"])
    # An image has one card: in the first section, unless the named classes are the likelier.
    unsettled = (row for row in rows if "|" in row["candidates"] and row["confidence"] < _SETTLED)
    ambiguous = [row for row in unsettled if row["outside"] <= 0.5]
    ambiguous = sorted(ambiguous, key=lambda row: row["confidence"])[:_SHOWN]
    wrong = [row for row in wrong[: 2 * _SHOWN] if row not in ambiguous]
    sections = [
        Section(
            "The answers are most likely all wrong",
            "Each has the model's probability that no answer is right.",
            [suspect(row, row["suggestion"], f"{row['outside']:.0%}") for row in wrong[:_SHOWN]],
        ),
        Section(
            "Still ambiguous",
            "Each has the belief in the suggested class. One more answer would help most here.",
            [suspect(row, row["chosen"], f"{row['confidence']:.0%}") for row in ambiguous],
        ),
    ]
    file = data.label_file or _answers(data, rows)
    return review_page(sections, file, classes=data.spec["classes"])


def _sample(data: PartialLabelData, row: Row) -> tuple[str, Image.Image | None]:
    """A sample's name in the label file, and its picture, as the user gave it."""
    name, own = row["image"], data.sets[row["split"]]
    if not data.has_images:
        return name, None
    if origin := data.origins.get((row["split"], name)) or data.origins.get(("train", name)):
        name, source = origin
    else:
        pixels = own.subset(torch.tensor([own.names.index(name)])).decoded()[0]
        source = InMemory(pixels.numpy(), name)
    try:
        picture = source.read("RGB", at_least=_PICTURE)
    except FileError:  # it was removed during the run
        return name, None
    picture.thumbnail(_PICTURE)
    small = max(picture.size) < _LEAST[0]
    return name, ImageOps.contain(picture, _LEAST, Image.Resampling.NEAREST) if small else picture


def _answers(data: PartialLabelData, rows: list[Row]) -> LabelFile:
    """A label file for data that has none. A class with three votes is in three rows."""
    classes, splits = np.array(data.spec["classes"]), dict.fromkeys(row["split"] for row in rows)
    votes = np.concatenate([data.sets[split].counts.numpy() for split in splits])
    table, lines = list[Row](), defaultdict(list)
    for row, own in zip(rows, votes, strict=True):
        for count in range(int(own.max())):
            said = {"image": row["image"], "candidates": "|".join(classes[own > count])}
            table.append(said | {key: row[key] for key in ("label", "split")})
            lines[row["image"]].append(len(table) + 1)
    cells = Cells(separator=",", lines=lines, answers=[1])
    return LabelFile(name="corrected.csv", text=f"\ufeff{as_csv(table)}", sheets=[cells])
