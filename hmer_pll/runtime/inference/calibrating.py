"""Fitting a checkpoint's confidence, and a threshold on it, to a user's own labelled images."""

import logging
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmer_pll.core.calibration.acceptance import curve_of, divide, find_threshold, require_enough
from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from hmer_pll.core.data.hashes import picture_hash, writing_hash
from hmer_pll.core.data.seen import TRAINED, unpacked, uses_of_images
from hmer_pll.core.errors import Fault, FileError, InputError, refuse_faults
from hmer_pll.core.io.folders import list_folder
from hmer_pll.core.io.images import ImageFile, Source
from hmer_pll.core.io.names import split_named
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.latex.comparing import as_read
from hmer_pll.hmer.reading.confidence import calibrate_on
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.pll.class_predictor import ClassPredictor, fit_temperature
from hmer_pll.pll.data.formats.answers import from_folders, from_sheet, read_answers
from hmer_pll.runtime.inference.labelled import labelled_formulas
from hmer_pll.runtime.inference.loading import restore_predictor
from hmer_pll.runtime.runs.own_data import seen_by

log = logging.getLogger(__name__)


class Sample(NamedTuple):
    name: str
    source: Source
    label: Any
    split: str | None


class Task(NamedTuple):
    """What differs between the two kinds of model."""

    samples: list[Sample]
    fit: Callable[[Sequence[Sample]], dict[str, Any]]  # gives keys of the calibration
    is_right: Callable[[Any, Any], bool]  # from a label and an answer
    hash_of: Callable[[Source], bytes]


def calibrate(path: Path, options: Namespace) -> dict[str, Any]:
    """Write the calibrated checkpoint to `--out`, and return the figures to print."""
    stored, precision = load_checkpoint(path), options.precision
    predictor: Any = restore_predictor(stored, path, options.trust, options.device)
    calibration = stored["calibration"] = dict(stored.get("calibration", {}))
    if isinstance(predictor, FormulaPredictor):
        task = _formulas(predictor, options)
    else:
        task = _classes(predictor, calibration.get("temperature", 1.0), options)
    if {sample.split for sample in task.samples} & {"train", "val"}:
        log.info("Only the samples whose split is val are used.")
        task.samples[:] = [sample for sample in task.samples if sample.split == "val"]
    samples = _unseen(task, stored, path, options)
    if precision:
        require_enough(len(samples), precision)
    fitted, tested = divide(samples, for_a_threshold=bool(precision))
    calibration.pop("accept", None)  # it was a threshold on another confidence
    calibration |= task.fit(fitted)
    figures: dict[str, Any] = {"count": len(fitted), "threshold": None, "coverage": None}
    if precision:
        calibrated = restore_predictor(stored, path, options.trust, options.device)
        judged = _require_some(
            (answer.confidence, task.is_right(sample.label, answer))
            for sample, answer in _answered(calibrated, tested)
        )
        confidences, right = zip(*judged, strict=True)
        threshold = find_threshold(curve_of(confidences, right), precision, len(samples))
        calibration["accept"] = {"threshold": threshold, "precision": precision}
        coverage = sum(confidence >= threshold for confidence in confidences) / len(tested)
        figures = {"count": len(samples), "threshold": threshold, "coverage": coverage}
    save_checkpoint(stored, options.out, replace=False)
    return figures | {"seen": len(task.samples) - len(samples)}


def _unseen(task: Task, stored: Checkpoint, path: Path, options: Namespace) -> list[Sample]:
    """The samples that were not trained on. On the others it is far surer, and more right."""
    seen = unpacked(seen_by(stored, path, options.trust))
    uses = uses_of_images([sample.source for sample in task.samples], task.hash_of, seen)
    samples = [sample for sample, use in zip(task.samples, uses, strict=True) if use != TRAINED]
    if TRAINED in uses:
        log.warning("Left out: %s that the model was trained on.", uses.count(TRAINED))
    if not samples:
        raise InputError(
            f"{options.labels or options.images} is training data, and what holds there would not "
            "hold on new images. Name samples that the model has not seen."
        )
    return samples


def _answered(predictor: Any, samples: Sequence[Sample]) -> Iterator[tuple[Sample, Any]]:
    """The samples with the answers that `predict` will give. One with none is never accepted."""
    answers = zip(samples, predictor.each(sample.source for sample in samples), strict=True)
    return (pair for pair in answers if _is_usable(*pair))


def _is_usable(sample: Sample, found: object) -> bool:
    if isinstance(found, FileError):
        log.warning("Skipped: %s %s.", sample.name, found.problem)
    return not isinstance(found, FileError)


def _require_some(found: Iterable[Any]) -> list[Any]:
    if not (usable := list(found)):
        raise InputError("The images that can be read are too few. Add more.")
    return usable


def _formulas(predictor: FormulaPredictor, options: Namespace) -> Task:
    def fit(samples: Sequence[Sample]) -> dict[str, Any]:
        formulas = []
        for sample in samples:
            try:
                pixels = predictor.model_input(sample.source, sample.name)
                formulas.append(Formula(sample.name, sample.label.tokens, pixels))
            except FileError as error:
                _is_usable(sample, error)
        return {"confidence": calibrate_on(_require_some(formulas), predictor.reader)}

    def is_right(label: Any, answer: Any) -> bool:
        """Whether the answer is right, as `score` judges it."""
        known = frozenset(predictor.reader.vocabulary)
        return as_read(label.tokens, answer.tokens, known) == tuple(answer.tokens)

    pairs = labelled_formulas(predictor, options)
    samples = [Sample(row.name, source, row, split_named(row.split)) for row, source in pairs]
    return Task(samples, fit, is_right, writing_hash)


def _classes(predictor: ClassPredictor, temperature: float, options: Namespace) -> Task:
    def fit(samples: Sequence[Sample]) -> dict[str, Any]:
        usable = _require_some(_answered(predictor, samples))
        shares = [[answer.probabilities[name] for name in classes] for _, answer in usable]
        sets = [[name in sample.label for name in classes] for sample, _ in usable]
        logits = temperature * np.log(np.maximum(shares, np.finfo(np.float32).tiny))
        return {"temperature": fit_temperature(logits, sets)}

    folder, classes, faults = options.images, predictor.classes, list[Fault]()
    if not (images := list_folder(folder).images):
        raise InputError(f"{folder} is no folder of images. Name the one that holds them.")
    if options.labels:
        sheet = read_answers(options.labels, options.encoding, faults)
        answers, _ = from_sheet(options.labels, sheet, list(images), "test", faults, classes)
    else:
        answers = from_folders(folder, list(images), "test", faults)
    samples = []
    for answer in answers:
        label, (file, page) = {answer.label} - {""} or set(answer.candidates), images[answer.image]
        if not label or (options.precision and len(label) > 1):
            faults.append(answer.fault(f"{answer.image} has no single true class"))
        source = ImageFile(str(folder / file), page=page)
        samples.append(Sample(answer.image, source, label, answer.split))
    refuse_faults(faults, "Each image needs its class. Without --precision, candidates will do.")
    if not any(sample.label & set(classes) for sample in samples):
        raise InputError(f"No label is one of the model's classes, such as {classes[0]}.")
    return Task(samples, fit, lambda label, answer: answer.label in label, picture_hash)
