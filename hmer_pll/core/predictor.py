"""What both halves' predictors share: taking any image, batching, passing a bad file, export."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    NamedTuple,
    Protocol,
    Self,
    TypeVar,
    overload,
    runtime_checkable,
)

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.io.images import MAX_FILE_PIXELS, ImageFile, InMemory, Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from torch import Tensor, nn

Given = str | os.PathLike[str] | Image.Image | NDArray[Any] | Source

MAX_TOP = 20
_BATCHES_AHEAD = 16  # preprocessed together, so that images of about one size can share a batch


class Answer(Protocol):
    """One formula or class that was found. As a string, it is what `predict` prints."""

    @property
    def confidence(self) -> float: ...

    @property
    def hint(self) -> str | None:
        """A remark for the user, if any. The text goes on from the image's name."""

    def as_dict(self) -> dict[str, Any]: ...


@runtime_checkable
class _AnySource(Source, Protocol): ...


@runtime_checkable
class _Named(Protocol):
    path: str


@dataclass(frozen=True)
class Unanswered:
    """A fault that shows only once the model has run. `each` adds the image's name."""

    problem: str  # as a `FileError`'s


class Graph(NamedTuple):
    """One call of an engine, as a module to trace."""

    module: "nn.Module"
    # In the order of its arguments: an example, and the axes that may have another length.
    inputs: Mapping[str, tuple["Tensor", Sequence[int]]]
    outputs: Sequence[str]
    may_fix: Sequence[int] = ()  # those axes on whose length a network is free to insist


@runtime_checkable
class Traceable(Protocol):
    """An engine that runs on PyTorch, and so can be exported."""

    def graphs(self) -> dict[str, Graph]: ...


class Portable(NamedTuple):
    """What `export` needs to make a predictor again around another engine."""

    kind: str
    engine: object
    settings: dict[str, Any]  # plain values


Prepared = TypeVar("Prepared")
Prediction = TypeVar("Prediction", bound=Answer | Sequence[Answer])


def named_answers(name: str, prediction: Answer | Sequence[Answer]) -> dict[str, Answer]:
    """Name an image's answers. Several, such as a page's lines, are NAME/1, NAME/2 and so on."""
    if isinstance(prediction, Sequence):
        return {f"{name}/{number}": answer for number, answer in enumerate(prediction, 1)}
    return {name: prediction}


class Predictor(ABC, Generic[Prepared, Prediction]):
    """A trained model, to be called with a path, a Pillow image or an array, or a list of them.

    Attributes:
        batch_size: How many images go through the network together.
        max_file_pixels: A larger file is refused before it is decoded.
        top: If it is set, each prediction has up to so many `alternatives`, itself the first.
        calibrated: Whether the confidence was fitted on a validation set. If not, it is the
            network's own probability.
    """

    # The attributes that a flag or a request may set.
    settings: ClassVar[tuple[str, ...]] = ("batch_size", "max_file_pixels", "top")

    def __init__(self, calibrated: bool) -> None:
        self.batch_size = 8
        self.max_file_pixels = MAX_FILE_PIXELS
        self.top: int | None = None
        self.calibrated = calibrated

    @abstractmethod
    def model_input(self, source: Source, name: str) -> NDArray[np.uint8]:
        """The pixels that the model gets of an image, from `preprocess`."""

    @abstractmethod
    def preprocess(self, source: Source, name: str) -> Prepared:
        """Make an image ready for `predict`. Raises a `FileError` if it cannot be used."""

    @abstractmethod
    def predict(self, prepared: Sequence[Prepared]) -> Sequence[Prediction | Unanswered]:
        """Answer any number of preprocessed images, at most `batch_size` at a time."""

    @abstractmethod
    def figures(self, prediction: Any) -> dict[str, "Figure"]:
        """Pictures that explain one answer, by name."""

    @property
    def threshold(self) -> float | None:
        """The confidence from which an answer is accepted, if `calibrate` has set one."""
        return None

    def accepts(self, confidence: float) -> bool | None:
        return None if self.threshold is None else confidence >= self.threshold

    def portable(self) -> Portable:
        raise InputError(f"{type(self).__name__} cannot be exported.")

    def configured(self, **settings: object) -> Self:
        """A copy with these settings, which shares the model. None and False change nothing."""
        changed = copy.copy(self)
        for setting, value in settings.items():
            if value is None or value is False:
                continue
            if setting not in self.settings:
                flag = setting.replace("_", "-")
                raise InputError(f"--{flag} has no effect on this model. Leave it out.")
            setattr(changed, setting, value)
        return changed

    def open(self, path: str) -> Source:
        return ImageFile(path, self.max_file_pixels, page=None)

    @overload
    def __call__(self, images: Given) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, images: Iterable[Given]) -> list[Prediction]: ...
    def __call__(self, images: Given | Iterable[Given]) -> Prediction | list[Prediction]:
        """Predict, and raise a `FileError` at the first image that cannot be read."""
        if _is_one(images):
            return self([images])[0]  # type: ignore[list-item]
        predictions = []
        for result in self.each(images):  # type: ignore[arg-type]
            if isinstance(result, FileError):
                raise result
            predictions.append(result)
        return predictions

    def each(self, images: Iterable[Given]) -> Iterator[Prediction | FileError]:
        """Yield each image's prediction in order, or the `FileError` that it met."""
        require(self.batch_size > 0, "batch_size", self.batch_size, "1 or more")
        require(self.top is None or 0 < self.top <= MAX_TOP, "top", self.top, f"1 to {MAX_TOP}")
        sources = (self._source(image, number) for number, image in enumerate(images, 1))
        attempts = ((name, self._attempt(source, name)) for source, name in sources)
        while chunk := list(islice(attempts, self.batch_size * _BATCHES_AHEAD)):
            sound = [one for _, one in chunk if not isinstance(one, FileError)]
            predictions = iter(self.predict(sound) if sound else ())
            for name, attempt in chunk:
                found = attempt if isinstance(attempt, FileError) else next(predictions)
                yield FileError(name, found.problem) if isinstance(found, Unanswered) else found

    def _source(self, image: Given, number: int) -> tuple[Source, str]:
        """An image as a source, and the name that a message gives it."""
        name = f"Image {number}"
        source: Source
        if isinstance(image, str | os.PathLike):
            source = self.open(os.fspath(image))
        elif isinstance(image, Image.Image | np.ndarray):
            source = InMemory(image, name, self.max_file_pixels)
        elif isinstance(image, _AnySource):
            source = image
        else:
            raise InputError(
                f"{name} is a {type(image).__name__}. Give a path, a Pillow image or a NumPy array."
            )
        return source, source.path if isinstance(source, _Named) else name

    def _attempt(self, source: Source, name: str) -> Prepared | FileError:
        try:
            return self.preprocess(source, name)
        except FileError as error:
            # Without its traceback, which would keep the decoded image alive.
            problem = error.problem.replace("data.max_", "max_")  # here it is no key of `data`
            return FileError(error.file, problem, error.line)


def _is_one(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.ndim < 4
    return isinstance(images, str | bytes) or not isinstance(images, Iterable)
