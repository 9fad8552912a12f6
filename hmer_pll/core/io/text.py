"""Reading users' text files."""

import codecs
import zlib
from importlib.resources.abc import Traversable
from zipfile import BadZipFile

from hmer_pll.core.errors import InputError

Lines = list[tuple[int, str]]

# No encoding would help with these, so the message says what they are.
_NO_TEXT = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(dp0\n", b"(dp1\n", b"(lp0\n"): (
        "a Python pickle"
    ),
    (b"PK\x03\x04",): "a zip archive, or a spreadsheet whose name does not end in .xlsx",
    (b"\xd0\xcf\x11\xe0",): "an Office file in the old format, such as .xls",
    (b"\x93NUMPY",): "a NumPy array",
    (b"PAR1\x15",): "a Parquet file",
    (b"\x1f\x8b",): "compressed with gzip",
    (b"%PDF-",): "a PDF",
    (b"{\\rtf",): "rich text (RTF)",
    (b"\x89PNG", b"\xff\xd8\xff"): "an image",
}


def read_rows(path: Traversable, encoding: str = "utf-8", setting: str = "data.encoding=") -> Lines:
    """The rows that are not blank, each with its line number.

    `setting` is how the calling command lets the user name another encoding.
    """
    content = read_bytes(path)
    for starts, kind in _NO_TEXT.items():
        if content.startswith(starts):
            raise InputError(f"{path} is {kind}, not plain text. Save its rows as text or CSV.")
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise InputError(f"{setting}{encoding} names no encoding. One is gbk.") from error
    except UnicodeError as error:
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        raise InputError(
            f"{path} is not {encoding.upper()} text ({error}). Save it as UTF-8, or name its "
            f"encoding, as in {setting}{'utf-16' if wide else 'gbk'}."
        ) from error
    if "\0" in text:
        raise InputError(
            f"{path} has zero bytes, so it is not {encoding.upper()} text. Save it as UTF-8, or "
            f"name its encoding, as in {setting}utf-16-le."
        )
    # Files that were joined have a byte-order mark where each began.
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    return [(line, row) for line, row in enumerate(text.split("\n"), start=1) if row.strip()]


def read_bytes(path: Traversable) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        cause = error.strerror or "No such file"  # an archive gives no cause
        raise InputError(f"Cannot read {path}: {cause}. Check the path.") from error
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Put a whole archive there.") from error
