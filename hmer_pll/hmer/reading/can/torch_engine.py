"""CAN in the calls that reading makes: as an engine, and as modules to export.

A decoder's state is a dataclass or a named tuple of its own design. A graph takes and gives the
tensors in it, as `state0`, `state1` and so on.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hmer_pll.core.compute.precision import without_tf32
from hmer_pll.core.predictor import Graph
from hmer_pll.hmer.models.network import FormulaNetwork
from hmer_pll.hmer.reading.can.engine import Batch, FeatureMaps
from hmer_pll.hmer.reading.decoding import Floats, Ids


def _parts(state: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(state):
        return {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    return {name: getattr(state, name) for name in getattr(state, "_fields", ())}


def _within(state: Any) -> Iterator[Tensor]:
    if isinstance(state, Tensor):
        yield state
    for part in _parts(state).values():
        yield from _within(part)


def _coverages(state: Any) -> Iterator[Tensor]:
    """The sums of earlier attention maps that a state keeps, under the name `coverage`."""
    for name, part in _parts(state).items():
        is_one = name == "coverage" and isinstance(part, Tensor) and part.ndim == 2
        yield from [part] if is_one else _coverages(part)


def _rebuilt(state: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(state, Tensor):
        return next(tensors)
    parts = {name: _rebuilt(part, tensors) for name, part in _parts(state).items()}
    return type(state)(**parts) if parts else state


class _Encode(nn.Module):
    def __init__(self, network: FormulaNetwork) -> None:
        super().__init__()
        self.encoder, self.counting = network.encoder, network.counting

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """Encode one image into the fields of `FeatureMaps`."""
        features = self.encoder(image[None, None])
        if self.counting is None:
            return (features[0],)
        mask = torch.ones_like(features[:, 0], dtype=torch.bool)
        return features[0], self.counting(features, mask).mean(dim=0)[0]


class _Start(nn.Module):
    def __init__(self, decoder: Any) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, features: Tensor, mask: Tensor, counts: Tensor | None = None) -> list[Tensor]:
        # Copies, since a graph's output cannot have its input's name as well as its own.
        return [part.clone() for part in _within(self.decoder.start(features, mask, counts))]


class _Step(nn.Module):
    """One decoding step: the logits, the attention if there is a coverage, and what changed."""

    def __init__(self, decoder: Any, example: Any, rows: Tensor) -> None:
        super().__init__()
        self.decoder, self.example = decoder, example
        _, after = decoder.step(rows, example.select(rows))
        pairs = zip(_within(example), _within(after), strict=True)
        self.changing = [index for index, (old, new) in enumerate(pairs) if old is not new]
        self.outputs = ["logits", *("attention" for _ in _coverages(example))][:2]
        self.outputs += [f"next_state{index}" for index in self.changing]

    def forward(self, parents: Tensor, tokens: Tensor, *state: Tensor) -> list[Tensor]:
        before = _rebuilt(self.example, iter(state)).select(parents)
        logits, after = self.decoder.step(tokens, before)
        covered = zip(_coverages(before), _coverages(after), strict=True)
        attention = [new - old for old, new in covered]
        tensors = list(_within(after))
        return [logits, *attention[:1], *(tensors[index] for index in self.changing)]


class TorchCanEngine:
    """A `CanEngine` on PyTorch, around a network in evaluation mode."""

    def __init__(self, network: FormulaNetwork) -> None:
        self.network, self._encode = network, _Encode(network)
        self.stride: int = network.encoder.stride
        self.backwards: int = network.decoder.backwards if network.two_way else 0
        self._weight = next(network.parameters())  # it tells the device, wherever that moves

    def _tensors(self, *arrays: NDArray[Any] | None) -> list[Any]:
        return [a if a is None else torch.from_numpy(a).to(self._weight.device) for a in arrays]

    @torch.no_grad()
    @without_tf32()
    def encode(self, image: Floats) -> FeatureMaps:
        return FeatureMaps(*(part.cpu().numpy() for part in self._encode(*self._tensors(image))))

    @torch.no_grad()
    @without_tf32()
    def start(self, batch: Batch) -> Any:
        return self.network.decoder.start(*self._tensors(*batch))

    @torch.no_grad()
    @without_tf32()
    def step(self, state: Any, parents: Ids, tokens: Ids) -> tuple[Floats, Any]:
        rows, fed = self._tensors(parents, tokens)
        logits, state = self.network.decoder.step(fed, state.select(rows))
        return logits.cpu().numpy(), state

    @torch.no_grad()
    @without_tf32()
    def force(self, batch: Batch, fed: Ids, lengths: Ids) -> tuple[Floats, Floats]:
        logits, attention = self.network.decoder(*self._tensors(*batch, fed, lengths))
        return logits.cpu().numpy(), attention.cpu().numpy()

    @torch.no_grad()
    def graphs(self) -> dict[str, Graph]:
        image = torch.zeros(12 * self.stride + 3, 19 * self.stride + 5)
        decoder = self.network.decoder
        features, *counting = encoded = self._encode(image)

        def batch(images: int, rows: int, columns: int) -> list[Tensor]:
            mask = torch.ones(images, rows, columns, dtype=torch.bool)
            counts = [torch.zeros(images, len(maps)) for maps in counting]
            return [torch.zeros(images, len(features), rows, columns), mask, *counts]

        def written(given: list[Tensor], steps: int) -> Any:
            """A state after some steps, since it may grow with each."""
            state = decoder.start(*[*given, None][:3])
            for _ in range(steps):
                _, state = decoder.step(torch.zeros(len(given[0]), dtype=torch.long), state)
            return state

        start, first, other = _Start(decoder), batch(3, 13, 17), batch(4, 14, 19)
        names = [f"state{index}" for index in range(len(start(*first)))]
        rows, others = torch.arange(5) % 3, torch.arange(6) % 4
        step = _Step(decoder, example := written(first, 6), rows)
        fed = _varying(
            ["parents", "tokens", *names],
            [rows, rows.clone(), *(part.contiguous().clone() for part in _within(example))],
            [others, others, *_within(written(other, 7))],
        )
        maps = FeatureMaps._fields[: len(encoded)]
        return {
            "encoder": Graph(self._encode, {"image": (image, (0, 1))}, maps),
            "start": Graph(start, _varying([*Batch._fields], first, other), names),
            "decoder": Graph(step, fed, step.outputs),
        }


def _varying(
    names: list[str], examples: list[Tensor], others: list[Tensor]
) -> dict[str, tuple[Tensor, list[int]]]:
    """A graph's inputs. The axes that may vary are those that differ for another batch."""
    return {
        name: (own, [axis for axis, size in enumerate(own.shape) if size != other.shape[axis]])
        for name, own, other in zip(names, examples, others, strict=False)
    }
