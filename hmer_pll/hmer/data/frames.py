"""Having the bundled reader frame each image once, in several processes, and keeping the frames.

A frame is a PNG that is named by a digest of its image, in a folder for the reader's weights. Its
text has all else that a run asks of an image, so a later start decodes none.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from hmer_pll.core.compute.cores import workers_for
from hmer_pll.core.data.hashes import writing_hash
from hmer_pll.core.data.survey import describe_pixels
from hmer_pll.core.errors import FileError, InputError
from hmer_pll.core.io.files import file_digest, replacing
from hmer_pll.core.io.images import ImageFile, Source, for_each_file
from hmer_pll.core.version import __version__
from hmer_pll.hmer.data.formula import Framed
from hmer_pll.hmer.preprocessing.picture import Picture
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.pointer.restoring import bundled_predictor
from hmer_pll.weights import BUNDLED

log = logging.getLogger(__name__)

_JOB = 16  # images


class Frames(Dataset[Framed | InputError]):
    """The frames in `cache_dir` that reach the network's size when they are scaled by `scale`."""

    def __init__(self, cache_dir: Path, scale: float) -> None:
        self.folder = cache_dir / _digest(__version__, file_digest(BUNDLED), scale)[:16]
        self.scale = scale

    @cached_property
    def _predictor(self) -> FormulaPredictor:
        return bundled_predictor(self.scale)

    def of(self, sources: Sequence[Source]) -> list[Framed | FileError]:
        """Each image's frame, or its fault."""
        found = list(for_each_file(self._stored, sources))
        lacking = {n: (sources[n], path) for n, path in enumerate(found) if isinstance(path, Path)}
        if lacking:
            log.info("Framing %s images, into %s.", f"{len(lacking):,}", self.folder)
        workers = workers_for(len(lacking) // _JOB)
        settings = {"num_workers": workers * (workers > 1), "collate_fn": list}
        jobs = DataLoader(self, _JOB, sampler=list(lacking.values()), **settings)  # type: ignore[arg-type]
        bar = tqdm(lacking, "Framing", disable=None, leave=False)
        for place, frame in zip(bar, chain.from_iterable(jobs), strict=True):
            if not isinstance(frame, Framed | FileError):
                raise frame
            found[place] = frame
        return found  # type: ignore[return-value]

    def _stored(self, source: Source) -> Framed | Path:
        """An image's frame, or where that is missing or damaged, the place for it."""
        if isinstance(source, ImageFile) and not source.archive:
            name = _digest(file_digest(Path(source.path)), source.page)
        else:
            name = _digest(describe_pixels(np.asarray(source.read("L"))))
        path = self.folder / name[:2] / f"{name[2:]}.png"
        with suppress(OSError, SyntaxError, KeyError):
            return _opened(source, path)
        return path

    def __getitem__(self, job: tuple[Source, Path]) -> Framed | InputError:
        """Frame an image. A fault is returned, since a worker would make a traceback of it."""
        source, path = job
        try:
            frame = Image.fromarray(self._predictor.model_input(source, "The image"))
            digest, size = describe_pixels(Picture(source, (0, 0)).original())
            text = PngImagePlugin.PngInfo()
            text.add_text("Image", json.dumps([size, digest.hex(), writing_hash(source).hex()]))
            with replacing(path) as stream:
                frame.save(stream, "PNG", pnginfo=text)
        except InputError as error:
            return error.with_traceback(None)
        return _opened(source, path)


def _opened(source: Source, path: Path) -> Framed:
    with Image.open(path, formats=["PNG"]) as frame:
        frame.verify()
    size, *digests = json.loads(frame.info["Image"])
    digest, hashed = map(bytes.fromhex, digests)
    return Framed(
        source, frame.size[::-1], file_size=tuple(size), file=path, digest=digest, hashed=hashed
    )


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()
