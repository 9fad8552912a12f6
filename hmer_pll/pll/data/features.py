"""Partial labels on rows of numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from hmer_pll.core.arguments import Count, Whole
from hmer_pll.core.data.survey import Record
from hmer_pll.core.errors import InputError, require
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.data.formats.answers import classes_of
from hmer_pll.pll.data.formats.feature_tables import Table, read_features
from hmer_pll.pll.data.formats.label_rules import RULES
from hmer_pll.pll.data.images import NO_LABEL, ImageSet, record
from hmer_pll.pll.data.views import RowViews, Views


@dataclass(kw_only=True, eq=False)
class FeatureData(PartialLabelData):
    """A dataset of rows of numbers. A subclass's `read` gives sets from `ImageSet.of_rows`."""

    has_images = False
    deduplicates = None  # two samples may well have the same few numbers

    augmentation: Views | RowViews = field(default_factory=RowViews)
    candidate_sets: Uniform = field(default_factory=lambda: Uniform(None))


@dataclass(kw_only=True, eq=False)
class FeatureFiles(FeatureData):
    """Rows of numbers from files. The settings are described in conf/data/feature_files.yaml."""

    features: str | Path | None = None
    candidates: str | Path | None = None
    test_features: str | Path | None = None
    test_candidates: str | Path | None = None
    classes: Sequence[str | int] | None = None
    trusted_features: Sequence[str | int] | None = None
    folds: Count | None = None
    fold: Whole = 0
    encoding: str = "utf-8"
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.columns: list[str] = []  # the features' titles, where their file has any
        require(self.folds != 1, "data.folds", 1, "2 or more, or null")
        require(self.fold < (self.folds or 1), "data.fold", self.fold, "below data.folds")

    def load_splits(self) -> None:
        self.columns, self._width = list(self.given.get("columns", [])), self.given.get("features")
        super().load_splits()
        self.spec = {**self.spec, "columns": self.columns}

    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        tables: dict[str, Table] = {}
        classes = self.inherited.get("classes", [])
        if training or not self.test_features:
            if self.features is None:
                raise InputError("Name your table: data.features=FILE.")
            table = self._table(self.features, self.candidates, classes, training)
            tables, self.label_file = self._splits(table), table.label_file
            if not classes:  # a run that has begun keeps its features
                learnt = (a for name in tables if name != "test" for a in tables[name].answers)
                classes = table.every_class or classes_of(
                    learnt, list(map(str, self.classes or ()))
                )
                table.refuse_leaks(classes, list(map(str, self.trusted_features or ())))
        if self.test_features:
            tables["test"] = self._table(self.test_features, self.test_candidates, classes, False)
        tables = {name: table for name, table in tables.items() if training or name == "test"}
        self.audit.settle_faults(tables, self.skip_invalid)
        return {name: table.as_set(classes) for name, table in tables.items()}, classes

    def _table(
        self, features: str | Path, candidates: str | Path | None, known: list[str], learnt: bool
    ) -> Table:
        paths = Path(features), Path(candidates) if candidates else None
        rules, listed = RULES[self.label_rules], list(map(str, self.classes or ()))
        table = read_features(*paths, self.encoding, self.audit.faults, rules, known, listed)
        self.columns = self.columns or table.columns
        self._width = self._width or table.rows.shape[1]
        return table.in_order(self.columns, self._width).sound(self.audit.faults, learnt)

    def _splits(self, table: Table) -> dict[str, Table]:
        splits = [answer.split for answer in table.answers]
        if self.folds:
            if self.test_features or set(splits) - {"train"}:
                raise InputError("The rows have their splits already. Set data.folds=null.")
            for row in self.shuffled(len(splits))[self.fold :: self.folds].tolist():
                splits[row] = "test"
        names = [name for name in ("train", "val", "test") if name in ("train", *splits)]
        return {name: table.where([split == name for split in splits]) for name in names}

    def records(self) -> Iterator[Record]:
        for split, (rows, classes) in self.as_read.items():
            sets = torch.zeros(len(rows), 0) if rows.candidates is None else rows.candidates
            columns = rows.names, self.hashes(rows), rows.digests or (), rows.labels.tolist(), sets
            for name, hashed, digest, label, own in zip(*columns, strict=True):
                candidates = [classes[index] for index in own.nonzero()[:, 0]]
                truth = classes[label] if label > NO_LABEL else ""
                yield record(
                    split, name, hashed, (digest, (1, *rows.inputs.shape[1:])), truth, candidates
                )
