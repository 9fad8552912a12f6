"""What both halves' predictors share: taking any image, batching, and going on past a bad file."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.io.images import MAX_FILE_PIXELS, ImageFile, InMemory, Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Given = str | os.PathLike[str] | Image.Image | NDArray[Any]

_BATCHES_SORTED_TOGETHER = 16


class Answer(Protocol):
    """As a string, it is what `predict` prints."""

    @property
    def confidence(self) -> float: ...

    def as_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Unanswered:
    """What `predict` gives for an image whose fault shows only then. `each` adds its name."""

    problem: str  # as a `FileError`'s


Prepared = TypeVar("Prepared")
Prediction = TypeVar("Prediction", bound=Answer)


class Predictor(ABC, Generic[Prepared, Prediction]):
    """Call it with a path, a Pillow image or an array, or with a list of them.

    Attributes:
        batch_size: How many images go through the network together.
        max_file_pixels: A larger file is refused before it is decoded.
        calibrated: Whether the confidence was fitted on a validation set. If not, it is the
            network's own probability.
    """

    def __init__(self, calibrated: bool) -> None:
        self.batch_size = 8
        self.max_file_pixels = MAX_FILE_PIXELS
        self.calibrated = calibrated

    @abstractmethod
    def prepare(self, source: Source, name: str) -> Prepared:
        """Raises a `FileError` for an image that cannot be used."""

    @abstractmethod
    def predict(self, prepared: Sequence[Prepared]) -> Sequence[Prediction | Unanswered]: ...

    @abstractmethod
    def figures(self, prediction: Prediction) -> dict[str, "Figure"]:
        """Pictures that explain a prediction, by name."""

    def cost(self, prepared: Prepared) -> int:
        """Images of about one cost share a batch."""
        return 0

    def open(self, path: str) -> Source:
        return ImageFile(path, self.max_file_pixels)

    @overload
    def __call__(self, images: Given) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, images: Iterable[Given]) -> list[Prediction]: ...
    def __call__(self, images: Given | Iterable[Given]) -> Prediction | list[Prediction]:
        """Raises a `FileError` at the first image that cannot be read. `each` goes on."""
        if _is_one(images):
            return self([images])[0]  # type: ignore[list-item]
        predictions = []
        for result in self.each(images):  # type: ignore[arg-type]
            if isinstance(result, FileError):
                raise result
            predictions.append(result)
        return predictions

    def each(self, images: Iterable[Given | Source]) -> Iterator[Prediction | FileError]:
        """In order, and as they are ready. An image's fault is its result."""
        require(self.batch_size > 0, "batch_size", self.batch_size, "1 or more")
        sources = (self._source(image, number) for number, image in enumerate(images, 1))
        attempts = ((name, self._attempt(source, name)) for source, name in sources)
        while chunk := list(islice(attempts, self.batch_size * _BATCHES_SORTED_TOGETHER)):
            results: list[Any] = [attempt for _, attempt in chunk]
            sound = {n: one for n, one in enumerate(results) if not isinstance(one, FileError)}
            for batch in _batches({n: self.cost(one) for n, one in sound.items()}, self.batch_size):
                for n, found in zip(batch, self.predict([sound[n] for n in batch]), strict=True):
                    results[n] = found
                    if isinstance(found, Unanswered):
                        results[n] = FileError(chunk[n][0], found.problem)
            yield from results

    def _source(self, image: Given | Source, number: int) -> tuple[Source, str]:
        """With the name that a message gives it."""
        name = f"Image {number}"
        source: Source
        if isinstance(image, str | os.PathLike):
            source = self.open(os.fspath(image))
        elif isinstance(image, Image.Image | np.ndarray):
            source = InMemory(image, name, self.max_file_pixels)
        elif hasattr(image, "probe"):
            source = image
        else:
            raise InputError(
                f"{name} is a {type(image).__name__}. Give a path, a Pillow image or a NumPy array."
            )
        return source, getattr(source, "path", name)

    def _attempt(self, source: Source, name: str) -> Prepared | FileError:
        try:
            return self.prepare(source, name)
        except FileError as error:
            # Without its traceback, which would keep the decoded image alive.
            problem = error.problem.replace("data.max_", "max_")  # here it is no key of `data`
            return FileError(error.file, problem, error.line)


def _batches(costs: dict[int, int], size: int) -> list[list[int]]:
    """A batch is padded to its largest image, so a far larger one starts another."""
    batches: list[list[int]] = []
    for key in sorted(costs, key=costs.__getitem__):
        if not batches or len(batches[-1]) == size or costs[key] > 2 * costs[batches[-1][0]]:
            batches.append([])
        batches[-1].append(key)
    return batches


def _is_one(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.ndim < 4
    return isinstance(images, str | bytes) or not isinstance(images, Iterable)
