"""A small encoder for a CPU."""

from collections.abc import Sequence

from torch import Tensor, nn

from hmer_pll.core.errors import require


class PlainEncoder(nn.Module):
    """A CNN with `depth` 3×3 convolutions a width, the first at stride 2, and global pooling."""

    def __init__(self, widths: Sequence[int] = (32, 64, 128), depth: int = 2) -> None:
        super().__init__()
        require(depth > 0, "network.encoder.depth", depth, "above 0")
        self.layers = nn.Sequential()
        self.channels = 3
        for width in widths:
            for stride in [2] + [1] * (depth - 1):
                conv = nn.Conv2d(self.channels, width, 3, stride, padding=1, bias=False)
                self.layers.extend([conv, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
                self.channels = width

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).mean(dim=(2, 3))
