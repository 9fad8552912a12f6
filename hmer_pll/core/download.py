"""Downloading a dataset's archive."""

import hashlib
import io
import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from hmer_pll.core.errors import DownloadError
from hmer_pll.core.files import write_bytes

_TIMEOUT_SECONDS = 20


def git_blob_sha1(content: bytes) -> str:
    """The checksum that `git hash-object` prints."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(url: str, path: Path, checksum: str) -> None:
    """Store the file at `path`, if it arrives whole and has this git blob SHA-1."""
    remedy = f"Download it on another machine and put it at {path.absolute()}."
    received = io.BytesIO()
    try:
        with (
            urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            tqdm.wrapattr(response, "read", total=response.length, disable=None) as watched,
        ):
            shutil.copyfileobj(watched, received)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise DownloadError(f"Cannot download {url}: {cause}.\n{remedy}") from error
    if (found := git_blob_sha1(received.getvalue())) != checksum:
        raise DownloadError(
            f"{url} arrived cut off or changed: its checksum is {found}, not {checksum}.\n{remedy}"
        )
    write_bytes(path, received.getvalue())
