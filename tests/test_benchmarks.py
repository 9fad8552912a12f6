"""The benchmarks' own logic. Nothing here is timed."""

import json
import sys
from pathlib import Path

from benchmarks.gpu import __main__ as gpu
from benchmarks.gpu.packing import needed
from benchmarks.speed.contest import OFFICIAL, Round, Turn, tabulate


def test_ratios_are_of_totals_with_the_rounds_range_and_without_the_warm_up():
    turns = {
        OFFICIAL: [Turn(10, 10.0, peak_bytes=8 * 10**9), Turn(10, 30.0, peak_bytes=4 * 10**9)],
        "ours bf16": [Turn(10, 5.0, peak_bytes=10**9), Turn(10, 5.0, peak_bytes=2 * 10**9)],
    }
    rounds = [Round([], [], flop) for flop in (999, 100, 100)]
    assert tabulate(turns, rounds, {"fp32": 50, "bf16": 100}).splitlines()[2:] == [
        "| official fp32 | 20 | 0.50 | 1.00 (1.00 to 1.00) | 8.0 | 1.00 | 10% |",
        "| ours bf16 | 20 | 2.00 | 4.00 (2.00 to 6.00) | 2.0 | 0.25 | 20% |",
    ]


def test_the_gpus_command_in_its_small_form_does_each_piece_once(cifar_dir, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu", "--small", "--only", "train_papi"])
    gpu.main()
    figures = json.loads(Path("outputs/gpu/figures.json").read_bytes())["train_papi_cifar10"]
    assert (figures["done"], figures["whole_epochs"]) == (True, 1)
    assert "train_papi_cifar10" in capsys.readouterr().out
    gpu.main()
    assert capsys.readouterr().out == ""


def test_what_is_packed_has_its_own_needs_and_not_what_is_there():
    assert needed("hydra-core", ["PyYAML"]).keys() == {
        "omegaconf",
        "antlr4-python3-runtime",
        "packaging",
    }
