"""A worker's job: from a few pictures to their text, unless an earlier run's still holds."""

import hashlib
import logging
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmer_pll.core.errors import FileError, InputError
from hmer_pll.core.io.files import file_digest
from hmer_pll.core.io.images import ImageFile, InMemory
from hmer_pll.core.io.png import picture_path, save_crop, save_figures
from hmer_pll.core.predictor import Predictor, named_answers
from hmer_pll.core.version import __version__
from hmer_pll.runtime.inference.bulk.formats import FORMATS, PRINTED
from hmer_pll.runtime.inference.inputs import Input

Load = Callable[[], Predictor[Any, Any]]

_SETTINGS = ("top", "lines", "beam", "as_is", "max_file_pixels")  # those that change an answer


class Record(NamedTuple):
    """What became of one picture."""

    name: str
    stamp: str  # a digest of the picture, the model and the settings
    text: str
    rows: Sequence[str] = ()  # their names
    hints: Sequence[str] = ()
    error: FileError | None = None
    kept: bool = False  # from an earlier run


Job = Sequence[tuple[str, Input, Record | None]]


class Recorder:
    """A predictor with the flags of `predict`. Called with a job, it gives the records."""

    def __init__(
        self, predictor: Predictor[Any, Any], options: Namespace, names: Sequence[str], model: Path
    ) -> None:
        settings = {key: getattr(options, key) for key in _SETTINGS}
        self.predictor = predictor.configured(batch_size=options.batch_size, **settings)
        self.predictor([])  # which checks the settings, before a file is touched
        self.options, self.key = options, None
        if options.crops and "lines" not in predictor.settings:
            raise InputError("--crops is for formulas, and this model classifies. Leave it out.")
        self.format = (
            FORMATS[".jsonl"] if options.json or options.top or options.expect else PRINTED
        )
        if options.expect:
            from hmer_pll.runtime.inference.keys import Key  # a classifier's export has no SciPy

            self.key = Key(self.predictor, names, options)
        self._digest = lru_cache(1)(file_digest)  # a PDF's pages come one after the other
        if options.out:
            self.format = FORMATS[options.out.suffix.lower()]
            files = [model, *sorted(model.glob("*.onnx")), model / "model.json", options.expect]
            flags = settings, options.encoding, options.label_format, options.plots, options.crops
            self._conditions = __version__, flags, [file_digest(file) for file in files if file]

    def __call__(self, job: Job) -> list[Record]:
        stamps = {name: self._stamp(source) for name, source, _ in job}
        kept = {name: old for name, _, old in job if old and self._holds(old, stamps[name])}
        results = self.predictor.each(source for name, source, _ in job if name not in kept)
        return [kept.get(n) or self._record(n, stamp, next(results)) for n, stamp in stamps.items()]

    def _stamp(self, source: Input) -> str:
        if not self.options.out:
            return ""
        if isinstance(source, InMemory):
            pixels = np.ascontiguousarray(source.image)
            content: object = pixels.shape, hashlib.sha256(pixels.data).hexdigest()
        else:
            content = self._digest(Path(source.path)), isinstance(source, ImageFile) and source.page
        return hashlib.sha256(repr((self._conditions, content)).encode()).hexdigest()

    def _holds(self, record: Record, stamp: str) -> bool:
        crops = self.options.crops
        lacking = crops and not all(picture_path(crops, row).exists() for row in record.rows)
        return record.stamp == stamp and not lacking

    def _record(self, name: str, stamp: str, result: Any) -> Record:
        if isinstance(result, FileError):  # with no stamp, so that it is tried again
            return Record(name, "", self.format.render(name, {}, result.problem), error=result)
        answers: dict[str, Any] = named_answers(name, result)
        hints = []
        if key := self.key:
            hints = [f"{row} has no expected answer." for row in answers if row not in key.answers]
            answers = {row: key.applied(row, answer) for row, answer in answers.items()}
        for row, answer in answers.items():
            if self.options.crops:
                save_crop(answer.image, self.options.crops, row)
            if self.options.plots:
                save_figures(self.predictor.figures(answer), self.options.plots, row)
        hints += [f"{row} {answer.hint}" for row, answer in answers.items() if answer.hint]
        return Record(name, stamp, self.format.render(name, answers, None), list(answers), hints)


def load_recorder(load: Load, options: Namespace, names: Sequence[str], model: Path) -> Recorder:
    logging.disable()  # it is a worker's, and the command's own has given these warnings
    return Recorder(load(), options, names, model)
