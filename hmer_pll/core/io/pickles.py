"""Reading pickles of NumPy arrays without running code from them."""

import pickle
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmer_pll.core.errors import InputError


class _Refused(Exception):
    pass


def _dtype(code: str, *_: object) -> np.dtype[Any]:
    # An array of objects can be made to point anywhere in memory.
    dtype = np.dtype(code, copy=True)
    if dtype.kind not in "biufSU":
        raise _Refused(f"an array of {dtype}")
    return dtype


def _empty_array(*_: object) -> NDArray[np.uint8]:
    return np.empty(0, np.uint8)


def _array(buffer: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], order: Any) -> NDArray[Any]:
    return np.frombuffer(buffer, dtype).reshape(shape, order=order)


def _scalar(dtype: np.dtype[Any], buffer: bytes) -> Any:
    return np.frombuffer(buffer, dtype).item()


_ALLOWED: dict[str, object] = {
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # bytes, in protocols up to 2
    "numpy.dtype": _dtype,
    "numpy.ndarray": None,  # only ever an argument of `_reconstruct`
    "numpy._core.multiarray._reconstruct": _empty_array,
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _array,
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        path = f"{module}.{name}"
        try:
            return _ALLOWED[path.replace("numpy.core.", "numpy._core.")]
        except KeyError:
            raise _Refused(path) from None


def is_pickle(path: Path) -> bool:
    """Whether a file is named as a pickle, or begins as that of a dict does, and no text."""
    if path.suffix.lower() in (".pkl", ".pickle"):
        return True
    with suppress(OSError, ValueError), path.open("rb") as stream:
        return stream.read(3).startswith((b"\x80", b"(dp", b"}q"))
    return False


def load_pickle(path: Path) -> Any:
    """Load arrays and plain containers, as Python 2 or 3 and NumPy 1 or 2 wrote them."""
    try:
        with path.open("rb") as stream:
            return _ArrayUnpickler(stream, encoding="latin-1").load()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except _Refused as error:
        raise InputError(
            f"{path} asks for {error}, which could run code. Save it again with nothing but "
            "NumPy arrays of numbers in plain dicts and lists."
        ) from error
    except Exception as error:  # damaged bytes can make the unpickler raise anything
        raise InputError(
            f"{path} is cut off, damaged or not a pickle ({error}). Copy or download it again."
        ) from error
