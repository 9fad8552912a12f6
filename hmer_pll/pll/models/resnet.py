"""The paper's encoder: torchvision's ResNet-18 with a stem for small images."""

from torch import Tensor, nn


class ResNet18(nn.Module):
    """ResNet-18 with a 3×3 stem at stride 1 and no max pool: images -> (batch, 512)."""

    channels = 512

    def __init__(self) -> None:
        from torchvision.models import resnet18  # takes seconds, which most commands are spared

        super().__init__()
        self.body = resnet18()
        self.body.conv1 = nn.Conv2d(3, 64, 3, padding=1, bias=False)
        nn.init.kaiming_normal_(self.body.conv1.weight, mode="fan_out", nonlinearity="relu")
        self.body.maxpool = self.body.fc = nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        return self.body(images)
