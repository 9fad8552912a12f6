"""Tracing networks into ONNX graphs that take images of any size.

A formula reader is two graphs. CAN's `encoder` gives the decoder's first state, as `state0`,
`state1` and so on, and `decoder` takes one step. It returns `next_stateN` for each part that
changes. The pointer network's two are the calls of an `Engine`.
"""

import dataclasses
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim

from hmer_pll.hmer.data.vocabulary import SOS
from hmer_pll.hmer.models.network import FormulaNetwork
from hmer_pll.hmer.models.pointer.engine import Encode, Step
from hmer_pll.hmer.models.pointer.network import PointerNetwork
from hmer_pll.hmer.reading.pointer.engine import Encoded
from hmer_pll.pll.module import PartialLabelMethod

Graphs = dict[str, bytes]


def _tensors(state: Any) -> Iterator[Tensor]:
    """Those in a decoder's state, which may nest dataclasses and named tuples."""
    if isinstance(state, Tensor):
        yield state
    for part in _parts(state).values():
        yield from _tensors(part)


def _rebuilt(state: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(state, Tensor):
        return next(tensors)
    parts = {name: _rebuilt(part, tensors) for name, part in _parts(state).items()}
    return type(state)(**parts) if parts else state


def _parts(state: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(state):
        return {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    return {name: getattr(state, name) for name in getattr(state, "_fields", ())}


class _Encoder(nn.Module):
    def __init__(self, network: FormulaNetwork) -> None:
        super().__init__()
        self.network = network

    def state(self, image: Tensor) -> Any:
        features, counting = self.network.encoder(image), self.network.counting
        mask = torch.ones_like(features[:, 0], dtype=torch.bool)
        counts = counting(features, mask).sum(dim=(3, 4)).mean(dim=0) if counting else None
        return self.network.decoder.start(features, mask, counts)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(_tensors(self.state(image)))


class _Step(nn.Module):
    def __init__(self, decoder: Any, example: Any) -> None:
        super().__init__()
        self.decoder, self.example = decoder, example
        _, after = decoder.step(torch.tensor([SOS]), example)
        pairs = zip(_tensors(example), _tensors(after), strict=True)
        self.changing = [index for index, (old, new) in enumerate(pairs) if old is not new]

    def forward(self, token: Tensor, state: list[Tensor]) -> tuple[Tensor, ...]:
        logits, after = self.decoder.step(token, _rebuilt(self.example, iter(state)))
        tensors = list(_tensors(after))
        return logits, *(tensors[index] for index in self.changing)


@torch.no_grad()
def formula_graphs(network: FormulaNetwork) -> Graphs:
    encoder = _Encoder(network)
    stride = network.encoder.stride
    image, larger = (torch.zeros(1, 1, rows * stride + 3, 19 * stride + 5) for rows in (12, 14))
    example = encoder.state(image)
    state = [tensor.clone(memory_format=torch.contiguous_format) for tensor in _tensors(example)]
    names = [f"state{index}" for index in range(len(state))]
    # The axes that depend on the image's size are those that differ for another.
    varying = [
        {axis: Dim.DYNAMIC for axis, size in enumerate(own.shape) if size != other.shape[axis]}
        for own, other in zip(state, encoder(larger), strict=True)
    ]
    step = _Step(network.decoder, example)
    outputs = ["logits", *(f"next_{names[index]}" for index in step.changing)]
    token = torch.tensor([SOS])
    return {
        "encoder": _trace(encoder, [image], [{2: Dim.DYNAMIC, 3: Dim.DYNAMIC}], ["image"], names),
        "decoder": _trace(step, [token, state], [{}, varying], ["token", *names], outputs),
    }


@torch.no_grad()
def pointer_graphs(network: PointerNetwork) -> Graphs:
    views, readings, rows, columns, any_size = 3, 4, 5, 7, Dim.DYNAMIC
    cells, ids = rows * columns + 1, torch.zeros(views, readings, dtype=torch.long)
    past = network.decoder.no_past(views * readings)
    inputs = {
        "memory": (torch.zeros(3, views, cells, len(network.decoder.nothing)), (1, 2)),
        "blocked": (torch.zeros(views, cells), (0, 1)),
        "tokens": (ids, (0, 1)),
        "contexts": (ids.clone(), (0, 1)),
        "anchors": (torch.zeros(views, readings, 2, 2), (0, 1)),
        "visited": (torch.zeros(views, readings, rows, columns), (0, 1, 2, 3)),
        "past": (past.new_zeros(*past.shape[:4], 6, past.shape[5]), (2, 4)),
    }
    examples = [example for example, _ in inputs.values()]
    varying = [dict.fromkeys(axes, any_size) for _, axes in inputs.values()]
    image, sides = torch.zeros(75, 155), {0: any_size, 1: any_size}
    outputs = ["logits", "pointers", "next_past"]
    return {
        "encoder": _trace(Encode(network), [image], [sides], ["image"], Encoded._fields),
        "decoder": _trace(Step(network), examples, varying, list(inputs), outputs),
    }


class _Classifier(nn.Module):
    def __init__(self, method: PartialLabelMethod, temperature: float) -> None:
        super().__init__()
        self.method, self.temperature = method, temperature

    def forward(self, images: Tensor) -> Tensor:
        return (self.method(images.float()) / self.temperature).softmax(dim=1)


@torch.no_grad()
def classifier_graphs(method: PartialLabelMethod, temperature: float) -> Graphs:
    images = torch.zeros(5, *method.spec["size"], 3, dtype=torch.uint8)
    # A transformer may insist on its own size.
    varying = {0: Dim.DYNAMIC, 1: Dim.AUTO, 2: Dim.AUTO}
    module = _Classifier(method, temperature)
    return {"classifier": _trace(module, [images], [varying], ["images"], ["probabilities"])}


def _trace(
    module: nn.Module,
    arguments: Sequence[Any],
    varying: Sequence[Mapping[int, Any] | Sequence[Any]],
    inputs: Sequence[str],
    outputs: Sequence[str],
) -> bytes:
    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch's notes on its own internals
        program = torch.onnx.export(
            module.eval(),
            tuple(arguments),
            dynamic_shapes=tuple(varying),
            input_names=inputs,
            output_names=outputs,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program.model_proto.SerializeToString()
