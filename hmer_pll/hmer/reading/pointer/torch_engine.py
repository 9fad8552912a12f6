"""The pointer network in the two calls that reading makes: as an engine, and to export."""

from typing import Any

import torch
from torch import Tensor, nn

from hmer_pll.core.compute.precision import widen, without_tf32
from hmer_pll.core.predictor import Graph
from hmer_pll.hmer.models.pointer.decoder import Memory, Steps
from hmer_pll.hmer.models.pointer.network import Cells, PointerNetwork
from hmer_pll.hmer.reading.decoding import Floats
from hmer_pll.hmer.reading.pointer.engine import CellGrid, StepInputs


class _Encode(nn.Module):
    def __init__(self, network: PointerNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """_Encode one image into the fields of `CellGrid`."""
        return self.of_cells(Cells(*(part[0] for part in self.network(image[None, None]))))

    def of_cells(self, cells: Cells) -> tuple[Tensor, ...]:
        stored = self.network.decoder.store(cells.features.flatten(0, 1)[None])[0]
        grid = stored[:-1].reshape(*cells.features.shape[:2], *stored.shape[1:])
        return cells.symbols, cells.writing, grid, stored[-1]


class _Step(nn.Module):
    def __init__(self, network: PointerNetwork) -> None:
        super().__init__()
        self.decoder = network.decoder

    def forward(self, memory: Tensor, blocked: Tensor, *fed: Tensor) -> tuple[Tensor, ...]:
        """Take one decoding step. The arguments are the fields of `StepInputs`, and the past."""
        cells, *others = memory.mT.unbind()
        keys, values = map(self.decoder.by_head, others)
        *steps, past = fed
        return self.decoder(Memory(cells, keys, values, blocked), Steps(*steps), past)


class TorchPointerEngine:
    def __init__(self, network: PointerNetwork) -> None:
        self.network, self._encode, self._step = network, _Encode(network), _Step(network)

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.network.decoder.knots.device)

    @torch.inference_mode()
    @without_tf32()
    def encode(self, image: Floats) -> CellGrid:
        return CellGrid(*map(_array, self._encode(self._tensor(image))))

    @torch.no_grad()
    def of_cells(self, cells: Cells) -> CellGrid:
        """Finish encoding an image whose cells the network has computed already."""
        return CellGrid(*map(_array, self._encode.of_cells(cells)))

    @torch.inference_mode()
    @without_tf32()
    def step(self, inputs: StepInputs, past: Floats | None) -> tuple[Floats, Floats, Floats]:
        decoder = self.network.decoder
        before = decoder.no_past(inputs.tokens.size) if past is None else self._tensor(past)
        logits, pointer, after = map(_array, self._step(*map(self._tensor, inputs), before))
        return logits, pointer, after

    def graphs(self) -> dict[str, Graph]:
        views, readings, rows, columns, decoder = 3, 4, 5, 7, self.network.decoder
        cells, ids = rows * columns + 1, torch.zeros(views, readings, dtype=torch.long)
        past = decoder.no_past(views * readings)
        inputs = {
            "memory": (torch.zeros(3, views, len(decoder.nothing), cells), (1, 3)),
            "blocked": (torch.zeros(views, cells), (0, 1)),
            "tokens": (ids, (0, 1)),
            "contexts": (ids.clone(), (0, 1)),
            "anchors": (torch.zeros(views, readings, 2, 2), (0, 1)),
            "visited": (torch.zeros(views, readings, rows, columns), (0, 1, 2, 3)),
            "past": (past.new_zeros(*past.shape[:4], 6, past.shape[5]), (2, 4)),
        }
        image = {"image": (torch.zeros(75, 155), (0, 1))}
        return {
            "encoder": Graph(self._encode, image, CellGrid._fields),
            "decoder": Graph(self._step, inputs, ["logits", "pointers", "next_past"]),
        }


def _array(tensor: Tensor) -> Floats:
    return widen(tensor.detach()).cpu().numpy()
