"""Reading users' text files."""

from pathlib import Path

from hmer_pll.core.errors import InputError


def read_rows(
    path: Path, encoding: str = "utf-8", setting: str = "data.encoding="
) -> list[tuple[int, str]]:
    """The rows that are not blank, each with its line number.

    `setting` is how the calling command lets the user name another encoding.
    """
    try:
        text = path.read_text(encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except LookupError as error:
        raise InputError(f"{setting}{encoding} names no encoding. One is gbk.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.upper()} text ({error}). Save it as UTF-8, or name its "
            f"encoding, as in {setting}gbk."
        ) from error
    rows = enumerate(text.removeprefix("\ufeff").split("\n"), start=1)
    return [(line, row) for line, row in rows if row.strip()]
