import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.pickles import load_pickle

ARRAY = np.arange(200, 212, dtype=np.uint8).reshape(3, 4)
PATH = Path("images.pkl")


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("array", [ARRAY, ARRAY.T, ARRAY[:, ::2]])
def test_every_protocol(protocol, array):
    PATH.write_bytes(pickle.dumps(OrderedDict({np.str_("公式"): array}), protocol))
    assert np.array_equal(load_pickle(PATH)["公式"], array)


def test_the_module_names_of_numpy_1():
    PATH.write_bytes(pickle.dumps(ARRAY, 2).replace(b"numpy._core", b"numpy.core"))
    assert np.array_equal(load_pickle(PATH), ARRAY)


def test_code_is_refused_by_name_and_not_run():
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    PATH.write_bytes(pickle.dumps({"a": Trap()}))
    with pytest.raises(InputError, match=r"asks for _?io\.open"):
        load_pickle(PATH)
    assert not Path("sprung").exists()


def test_an_array_of_objects_is_refused():
    PATH.write_bytes(pickle.dumps(np.array([{}])))
    with pytest.raises(InputError, match="array of object"):
        load_pickle(PATH)


def test_cut_off_anywhere():
    content = pickle.dumps({"a": ARRAY})
    for length in range(len(content)):
        PATH.write_bytes(content[:length])
        with pytest.raises(InputError, match="cut off"):
            load_pickle(PATH)
