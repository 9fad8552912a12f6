"""Which real samples each round has. The first round of each list is a warm-up."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed.contest import Round
from benchmarks.speed.ours import TEST_SET
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.module import PartialLabelMethod
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.training.assembly import assemble

_TRAINING_PASSES = 3  # the backward pass costs two forward ones
_PAPI_PASSES = 3 * _TRAINING_PASSES + 1


@torch.no_grad()
def _flop(forward: Callable[..., Any], *inputs: torch.Tensor) -> int:
    with FlopCounterMode(display=False) as counter:
        forward(*inputs)
    return counter.get_total_flops()


def _dealt(places: Sequence[int], rounds: int) -> list[list[int]]:
    """Deal batches to and fro, so that every round has small and large ones alike."""
    hands: list[list[int]] = [[] for _ in range(rounds)]
    for turn, place in enumerate(places):
        hands[min(turn % (2 * rounds), ~turn % (2 * rounds))].append(place)
    return hands


def formula_rounds(config: Config, rounds: int, batches: int | None) -> list[Round]:
    """Plan rounds of so many training batches, evenly spaced by size, or else of the test set."""
    assembly = assemble(config)
    data, method = assembly.data, assembly.method.eval()
    assert isinstance(data, FormulaData) and isinstance(method, FormulaModule)
    loader = data.training_loader(0) if batches else data.evaluation_loader(TEST_SET)
    formulas = data.sets["train" if batches else TEST_SET]
    plan = [[formulas[item.indices[0]] for item in batch] for batch in loader.sampler]
    places = sorted(range(len(plan)), key=lambda at: sum(f.pixels.size for f in plan[at]))
    if batches:
        wanted = rounds * batches
        places = [places[int((step + 0.5) * len(plan) / wanted)] for step in range(wanted)]
    blank = torch.zeros(1, 1, 64, 64)
    a_pixel = _flop(method.network.encode, blank, blank[0] == 0) / blank.numel()
    a_pixel *= _TRAINING_PASSES if batches else 1

    def round_of(hand: list[int]) -> Round:
        samples = [(f.name, " ".join(f.tokens), f.pixels) for at in hand for f in plan[at]]
        return Round(hand, samples, a_pixel * sum(pixels.size for *_, pixels in samples))

    return [round_of(hand) for hand in ([places[len(places) // 4]], *_dealt(places, rounds))]


def image_rounds(config: Config, rounds: int, batches: int, trained: bool) -> list[Round]:
    assembly = assemble(config)
    data, method = assembly.data, assembly.method.eval()
    assert isinstance(data, PartialLabelData) and isinstance(method, PartialLabelMethod)
    images, plan = data.sets["train"], list(data.training_loader(0).sampler)
    an_image = _PAPI_PASSES * _flop(method, images.decoded()[:1]) if trained else 0

    def round_of(hand: list[int]) -> Round:
        part = images.subset(torch.tensor([row for at in hand for row in plan[at][0]]))
        assert part.candidates is not None
        samples = list(zip(part.decoded(), part.candidates, part.labels, strict=True))
        return Round(hand, samples, an_image * len(samples))

    return [round_of(hand) for hand in ([0], *_dealt(range(1, 1 + rounds * batches), rounds))]
