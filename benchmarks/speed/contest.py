"""Sides that take turns at the same rounds, each in its own process, and the table of them."""

import multiprocessing
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol
from unittest import mock

import psutil
import torch

from hmer_pll.runtime.cli.process_settings import tune_environment

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
OFFICIAL = "official fp32"


@dataclass(frozen=True)
class Machine:
    device: str
    threads: int

    def clock(self) -> float:
        if self.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()


@dataclass
class Turn:
    images: int
    seconds: float
    readings: dict[str, str] = field(default_factory=dict)
    peak_bytes: int = 0


class Round(NamedTuple):
    batches: list[int]  # places in our loader's plan
    samples: Any  # the same images and labels, for the official code
    flop: float  # in the convolutions and matrix products that the images need


class Side(Protocol):
    def __call__(self, work: Round) -> Turn: ...


_side: list[Side] = []  # that of this process


def _start(make: Callable[[Machine], Side], machine: Machine) -> None:
    torch.set_num_threads(machine.threads)
    torch.manual_seed(0)
    _side.append(make(machine))


def _play(work: Round) -> Turn:
    turn = _side[0](work)
    if torch.cuda.is_initialized():
        turn.peak_bytes = torch.cuda.max_memory_allocated()
    return turn


def _watch(pool: ProcessPoolExecutor, work: Round) -> Turn:
    process, peak = psutil.Process(pool.submit(os.getpid).result()), 0
    future = pool.submit(_play, work)
    while wait([future], timeout=0.1).not_done:
        peak = max(peak, process.memory_info().rss)
    turn = future.result()
    turn.peak_bytes = turn.peak_bytes or peak
    return turn


def contest(
    sides: Mapping[str, Callable[[Machine], Side]], rounds: Sequence[Round], machine: Machine
) -> dict[str, list[Turn]]:
    """Give each side a turn in every round. The first round is the warm-up, and is left out."""
    turns: dict[str, list[Turn]] = {name: [] for name in sides}
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in sides}
        for name, make in sides.items():
            with mock.patch.dict(os.environ):
                if name != OFFICIAL:
                    tune_environment()
                pools[name].submit(_start, make, machine).result()
        for work in rounds:
            for name, pool in pools.items():
                turns[name].append(_watch(pool, work))
    return {name: taken[1:] for name, taken in turns.items()}


def matmul_rate(precision: str, machine: Machine) -> float:
    """The best FLOP a second of a few large products, dense or as a convolution."""
    size = 8192 if machine.device == "cuda" else 2048
    square = torch.randn(size, size, device=machine.device).to(DTYPES[precision])
    # On some CPUs the convolution library multiplies much faster than the BLAS.
    maps = square.view(size // 256, 16, 16, size).movedim(3, 1)
    times = []
    for product in (lambda: square @ square, lambda: torch.conv2d(maps, square[..., None, None])):
        for _ in range(5):
            started = machine.clock()
            product()
            times.append(machine.clock() - started)
    return 2 * size**3 / min(times)


def tabulate(
    turns: Mapping[str, list[Turn]], rounds: Sequence[Round], matmul: Mapping[str, float]
) -> str:
    """Make the table of a contest's results. A side's name ends in its precision."""
    official, flop = turns[OFFICIAL], sum(work.flop for work in rounds[1:])
    rows = [
        "| | images | images a second | ratio (least to most) | peak GB | ratio | of matmul rate |",
        "|---" * 7 + "|",
    ]
    for name, own in turns.items():
        each = [_rate([a]) / _rate([b]) for a, b in zip(own, official, strict=True)]
        share = flop / sum(turn.seconds for turn in own) / matmul[name.split()[-1]]
        cells = [
            *(name, sum(turn.images for turn in own), f"{_rate(own):.2f}"),
            f"{_rate(own) / _rate(official):.2f} ({min(each):.2f} to {max(each):.2f})",
            *(f"{_peak(own) / 1e9:.1f}", f"{_peak(own) / _peak(official):.2f}"),
            f"{share:.0%}" if flop else "",
        ]
        rows.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(rows)


def _rate(turns: Sequence[Turn]) -> float:
    return sum(turn.images for turn in turns) / sum(turn.seconds for turn in turns)


def _peak(turns: Sequence[Turn]) -> int:
    return max(turn.peak_bytes for turn in turns)
