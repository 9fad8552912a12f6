"""An uploaded file as a source of an image. It never has a name on disk, so none can be left."""

import io
from dataclasses import dataclass, replace
from typing import BinaryIO

from fastapi import UploadFile
from starlette.exceptions import HTTPException

from hmer_pll.core.errors import FileError
from hmer_pll.core.io.images import ImageFile, Source
from hmer_pll.hmer.preprocessing.inkml import InkFile
from hmer_pll.hmer.preprocessing.inkml.document import Ink, parse_inkml


@dataclass(frozen=True)
class _Image(ImageFile):
    content: bytes = b""

    def _stream(self) -> BinaryIO:
        return io.BytesIO(self.content)


@dataclass(frozen=True)
class _Ink(InkFile):
    content: bytes = b""

    def parse(self) -> Ink:
        if len(self.content) > self.max_bytes:
            most = f"InkML may have at most {self.max_bytes / 1e6:.0f} MB"
            raise HTTPException(413, f"{self.path} is too large: {most}.")
        return parse_inkml(self.content, self.path)


def pages_of(file: UploadFile, max_pixels: int) -> list[Source]:
    """A source for each page. Only a PDF or a TIFF has several."""
    name, content = file.filename or "The file", file.file.read()
    if name.lower().endswith(".inkml"):
        return [_Ink(name, max_pixels, content=content)]
    whole = _Image(name, max_pixels, content=content)
    return [replace(whole, page=page) for page in whole.pages()]


def refusal(error: FileError, source: Source, max_pixels: int) -> HTTPException:
    """A file's fault as an HTTP error, in words for someone who has no flags and no settings."""
    if "max_file_pixels" in error.problem:
        most = f"a picture may have at most {max_pixels / 1e6:g} million pixels"
        return HTTPException(413, f"{error.file} is too large: {most}. Crop it or scale it down.")
    try:
        source.probe()
    except FileError:
        return HTTPException(400, str(error))
    return HTTPException(422, str(error).replace("with --lines", "line by line"))
