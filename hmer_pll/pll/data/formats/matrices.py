"""Arrays in NumPy's and MATLAB's files, by what they hold."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import io

from hmer_pll.core.errors import InputError

MAX_NUMBERS = 10**9
_KEYS = {
    "features": ("data", "features", "x"),
    "candidates": ("partial_target", "candidates", "p_target"),
    "labels": ("target", "labels", "label", "y"),
}

# By their roles, as in `_KEYS`. The labels are one-hot, or a column of classes.
Matrices = dict[str, NDArray[Any]]


def has_arrays(path: Path) -> bool:
    return path.suffix.lower() in (".mat", ".npy", ".npz")


def arrays_in(path: Path, alone: str) -> Matrices:
    """The matrices of a file. If it has only one, that has the role `alone`."""
    try:
        stored = io.loadmat(path) if path.suffix.lower() == ".mat" else np.load(path)
        named = {"": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except NotImplementedError as error:
        raise InputError(f"{path} is of MATLAB's version 7.3. Save it with -v7.") from error
    except Exception as error:  # damaged bytes can make a reader raise anything
        cause = getattr(error, "strerror", None) or "it is damaged, or holds Python objects"
        raise InputError(f"Cannot read {path}: {cause}. Save plain arrays of numbers.") from error
    named = {key.lower(): array for key, array in named.items() if not key.startswith("__")}
    found = {role: named[key] for role, keys in _KEYS.items() for key in keys[::-1] if key in named}
    if len(named) == 1:
        found = {alone: next(iter(named.values()))}
    if alone not in found:
        raise InputError(
            f"{path} has the arrays {', '.join(named)}. Name the one with the {alone} "
            f"{' or '.join(_KEYS[alone][:2])}."
        )
    return {role: _dense(array, role, path) for role, array in found.items()}


def _dense(array: Any, role: str, path: Path) -> NDArray[Any]:
    if np.prod(array.shape, dtype=float) > MAX_NUMBERS:
        raise InputError(f"{path}: its {role} are more than {MAX_NUMBERS:,} numbers.")
    array = array if isinstance(array, np.ndarray) else array.toarray()  # MATLAB's may be sparse
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"{path}: its {role} are {array.dtype} of the shape {array.shape}, and not a table of "
            "numbers."
        )
    return array.reshape(len(array), -1)


def oriented(arrays: Matrices, path: Path, samples: int | None = None) -> Matrices:
    """The matrices with a row for each sample, along the longest side that all of them have."""
    sides = set.intersection(*(set(array.shape) for array in arrays.values()))
    if len(arrays) == 1 and not samples:
        sides = {len(arrays["features"])}
    if not (sides := sides & {samples} if samples else sides):
        shapes = ", ".join(f"{role} {array.shape}" for role, array in arrays.items())
        raise InputError(f"The arrays of {path} do not have the same number of samples: {shapes}.")
    turned = {}
    for role, array in arrays.items():
        # The field's .mat files have classes × samples, which a square one does not show.
        usual = array.T if path.suffix.lower() == ".mat" and role != "features" else array
        turned[role] = usual if len(usual) == max(sides) else usual.T
    return turned
