import errno
import os
from fractions import Fraction
from pathlib import Path

import pytest
import torch

from hmer_pll.core.checkpoint import load_checkpoint, restore_method, save_checkpoint
from hmer_pll.core.errors import InputError

PATH = Path("model.ckpt")


@pytest.fixture
def checkpoint(finished):
    return load_checkpoint(finished / "checkpoints" / "last.ckpt")


def test_it_names_no_module_of_ours(checkpoint):
    assert checkpoint["method"]["name"] == "formula_module"
    assert "hmer_pll" not in repr([checkpoint["method"], checkpoint["data"]["name"]])


def test_a_foreign_class_needs_trust(checkpoint):
    encoder = checkpoint["method"]["parts"]["network"]["parts"]["encoder"]
    encoder["name"] = "tests.core.test_checkpoint.Missing"
    with pytest.raises(InputError, match="trust=tests"):
        restore_method(checkpoint, PATH)
    with pytest.raises(InputError, match="Cannot import"):
        restore_method(checkpoint, PATH, trust=["tests"])


def test_an_object_is_refused_by_name(checkpoint):
    torch.save(checkpoint | {"origin": Fraction(1, 2)}, PATH)
    with pytest.raises(InputError, match=r"asks for fractions\.Fraction"):
        load_checkpoint(PATH)


def test_a_newer_format(checkpoint):
    save_checkpoint(checkpoint | {"format_version": 99}, PATH)
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        load_checkpoint(PATH)


@pytest.mark.parametrize("kept", [0, 1, 1000, -10])
def test_a_cut_off_one(checkpoint, kept):
    save_checkpoint(checkpoint, PATH)
    PATH.write_bytes(PATH.read_bytes()[:kept])
    with pytest.raises(InputError, match="cut off"):
        load_checkpoint(PATH)


def test_a_full_disk_leaves_the_previous_one(checkpoint, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_checkpoint(checkpoint, PATH)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        save_checkpoint(checkpoint | {"origin": {}}, PATH)
    assert list(Path().iterdir()) == [PATH]
    assert load_checkpoint(PATH)["origin"] == checkpoint["origin"]
