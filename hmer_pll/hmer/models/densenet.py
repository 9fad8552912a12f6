"""The paper's encoder: a DenseNet with bottlenecks.

A dense block keeps its features in one buffer, so that no layer copies or keeps its own input.
Features are a matrix, (positions, channels): the leading columns of the buffer. Their gradient
lives in one buffer too. Each matrix has one reader, so autograd hands that buffer from layer to
layer and never adds two copies of it.
"""

from collections.abc import Iterable
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from hmer_pll.core.compute.precision import full_precision
from hmer_pll.hmer.models.dropout import ReluDropout

Places = tuple[int, ...]  # batch, rows, columns


def _as_matrix(maps: Tensor) -> Tensor:
    """Flatten maps to (positions, channels). Of `channels_last` maps that is a view."""
    return maps.movedim(1, 3).flatten(0, 2)


def _as_maps(matrix: Tensor, places: Places) -> Tensor:
    return matrix.unflatten(0, places).movedim(3, 1)


class _Append(Function):
    """`torch.cat([features, new], dim=1)`, where `features` is in `buffer` already."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, new: Tensor, buffer: Tensor) -> Tensor:
        ctx.sizes = features.shape[1], new.shape[1]
        ctx.is_last = sum(ctx.sizes) == buffer.shape[1]
        # Through `data`, autograd does not take a write to new columns for a change of the old.
        wider = buffer.data[:, : sum(ctx.sizes)]
        wider[:, features.shape[1] :] = new
        return wider.data

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.is_last:  # it comes from outside the block, where others may hold it
            gradient = gradient.clone(memory_format=torch.contiguous_format)
        earlier, new = gradient.split(ctx.sizes, dim=1)
        return earlier, new.contiguous(), None  # a few strided columns are slow to work on


class _Project(Function):
    """A 1×1 convolution, `features @ weight.T`, and `features` again for the next reader."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(features, weight)
        with full_precision(features.device):  # both passes have the buffer's precision
            return features @ weight.T, features.data

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, onward: Tensor) -> tuple[Tensor, Tensor]:
        features, weight = ctx.saved_tensors
        return onward.addmm_(gradient, weight), gradient.T @ features


class ConvUnit(nn.Module):
    """Convolution, batch norm, ReLU, dropout."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.dropout = ReluDropout(dropout)

    def forward(self, features: Tensor) -> Tensor:
        return self.activate(self.conv(features))

    def activate(self, convolved: Tensor) -> Tensor:
        return self.dropout(self.norm(convolved))


class DenseLayer(nn.Module):
    """Appends `growth` channels to its input."""

    def __init__(self, inputs: int, bottleneck: int, growth: int, dropout: float) -> None:
        super().__init__()
        self.squeeze = ConvUnit(inputs, bottleneck, 1, dropout)
        self.grow = ConvUnit(bottleneck, growth, 3, dropout)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([features, self.grow(self.squeeze(features))], dim=1)

    def matrix(self, dtype: torch.dtype) -> Tensor:
        """The 1×1 convolution's weights: (bottleneck, inputs)."""
        return self.squeeze.conv.weight.flatten(1).to(dtype)

    def finish(self, squeezed: Tensor, places: Places) -> Tensor:
        """Go on from the product with `matrix`: (positions, bottleneck) -> (positions, growth)."""
        return _as_matrix(self.grow(self.squeeze.activate(_as_maps(squeezed, places))))


class DenseBlock(nn.Sequential):
    """Computes what its layers do one after another, without their concatenations."""

    def __init__(
        self, inputs: int, layers: int, bottleneck: int, growth: int, dropout: float
    ) -> None:
        self.channels = inputs + layers * growth
        widths = range(inputs, self.channels, growth)
        super().__init__(*(DenseLayer(width, bottleneck, growth, dropout) for width in widths))

    def forward(self, input: Tensor) -> Tensor:
        if self.training and torch.compiler.is_compiling():
            return super().forward(input)  # a compiler would copy the buffer at each write
        places, first = (len(input), *input.shape[2:]), _as_matrix(input)
        run = self._with_gradients if torch.is_grad_enabled() else self._without_gradients
        return _as_maps(run(first, places), places)

    def _with_gradients(self, first: Tensor, places: Places) -> Tensor:
        buffer = first.new_empty(len(first), self.channels)
        features = _Append.apply(first[:, :0].detach(), first, buffer)
        for layer in cast(Iterable[DenseLayer], self):
            squeezed, features = _Project.apply(features, layer.matrix(buffer.dtype))
            features = _Append.apply(features, layer.finish(squeezed, places), buffer)
        return features

    def _without_gradients(self, first: Tensor, places: Places) -> Tensor:
        rows, width = first.shape
        # A CPU compiles a half-precision product anew for each shape, which takes longer than one
        # image's product does. With spare rows, images of about one size share their shapes.
        compiled = first.is_cpu and first.element_size() == 2
        step = 2 ** max(rows.bit_length() - 3, 0) if compiled else 1
        buffer = first.new_zeros(rows + -rows % step, self.channels)
        buffer[:rows, :width] = first
        for layer in cast(Iterable[DenseLayer], self):
            squeezed = buffer[:, :width] @ layer.matrix(buffer.dtype).T
            new = layer.finish(squeezed[:rows], places)
            buffer[:rows, width : width + new.shape[1]] = new
            width += new.shape[1]
        return buffer[:rows]


class DenseNet(nn.Module):
    """An `Encoder` of dense blocks. The defaults give 684 channels at stride 16, rounding up.

    `outer_norms` adds the batch norms that BTTR and CoMER have after the stem and at the end.
    """

    def __init__(
        self,
        stem: int = 48,
        growth: int = 24,
        bottleneck: int = 96,
        blocks: int = 3,
        layers: int = 16,
        compression: float = 0.5,
        dropout: float = 0.2,
        outer_norms: bool = False,
    ) -> None:
        super().__init__()
        norm = nn.BatchNorm2d if outer_norms else nn.Identity
        self.stem = nn.Conv2d(1, stem, 7, stride=2, padding=3, bias=False)
        self.stem_norm = norm(stem)
        self.blocks = nn.ModuleList()
        self.transitions = nn.ModuleList()
        channels = stem
        for block in range(blocks):
            if block:
                kept = int(channels * compression)
                self.transitions.append(ConvUnit(channels, kept, 1, dropout))
                channels = kept
            self.blocks.append(DenseBlock(channels, layers, bottleneck, growth, dropout))
            channels += layers * growth
        self.final_norm = norm(channels)
        self.channels = channels
        self.stride = 2 ** (blocks + 1)

    def forward(self, images: Tensor) -> Tensor:
        # ReLU and max pooling commute, and this order rectifies a quarter of the values.
        features = F.relu(F.max_pool2d(self.stem_norm(self.stem(images)), 2, ceil_mode=True))
        features = self.blocks[0](features.contiguous(memory_format=torch.channels_last))
        for transition, block in zip(self.transitions, self.blocks[1:], strict=True):
            features = block(F.avg_pool2d(transition(features), 2, ceil_mode=True))
        return self.final_norm(features)
