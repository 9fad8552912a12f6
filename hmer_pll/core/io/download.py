"""Downloading a dataset's archive."""

import hashlib
import io
import shutil
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from hmer_pll.core.errors import ChecksumError, DownloadError
from hmer_pll.core.io.files import write_bytes

_TIMEOUT_SECONDS = 20


def git_blob_sha1(content: bytes) -> str:
    """The checksum that `git hash-object` prints."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def download(
    url: str, path: Path, checksum: str, digest: Callable[[bytes], str], missing: Path
) -> None:
    """Store the file at `path`, if it arrives whole. `missing` is the folder that it is for."""
    absent = f"The data is not in {missing.absolute()}."
    remedy = (
        f"Download it on another machine and put it at {path.absolute()}.\nIf you have the data "
        f"already, data_dir= names the folder that holds {missing.name}/."
    )
    received = io.BytesIO()
    try:
        with (
            urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            tqdm.wrapattr(response, "read", total=response.length, disable=None) as watched,
        ):
            shutil.copyfileobj(watched, received)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise DownloadError(f"{absent}\nCannot download {url}: {cause}.\n{remedy}") from error
    if (found := digest(received.getvalue())) != checksum:
        raise ChecksumError(
            f"{absent}\n{url} arrived cut off or changed: its checksum is {found}, not "
            f"{checksum}.\n{remedy}"
        )
    write_bytes(path, received.getvalue())
