"""Reading users' text files."""

import zlib
from importlib.resources.abc import Traversable
from zipfile import BadZipFile

from hmer_pll.core.errors import InputError

Lines = list[tuple[int, str]]


def read_rows(path: Traversable, encoding: str = "utf-8", setting: str = "data.encoding=") -> Lines:
    """The rows that are not blank, each with its line number.

    `setting` is how the calling command lets the user name another encoding.
    """
    try:
        text = path.read_text(encoding=encoding)
    except OSError as error:
        cause = error.strerror or "No such file"  # an archive gives no cause
        raise InputError(f"Cannot read {path}: {cause}. Check the path.") from error
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Put a whole archive there.") from error
    except LookupError as error:
        raise InputError(f"{setting}{encoding} names no encoding. One is gbk.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.upper()} text ({error}). Save it as UTF-8, or name its "
            f"encoding, as in {setting}gbk."
        ) from error
    # Files that were joined have a byte-order mark where each began.
    rows = enumerate(text.replace("\ufeff", "").split("\n"), start=1)
    return [(line, row) for line, row in rows if row.strip()]
