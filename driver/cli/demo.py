"""The model of `xdsl-xnnpack demo`."""

import torch
from torch import nn


class TinyVisionTransformer(nn.Module):
    """a convolutional stem and two attention layers, with random weights"""

    def __init__(self, width: int = 64):
        super().__init__()
        stages = [(3, width // 2, 2), (width // 2, width // 2, 1), (width // 2, width, 2)]
        blocks = [nn.Sequential(nn.Conv2d(i, o, 3, step, 1), nn.BatchNorm2d(o), nn.ReLU()) for i, o, step in stages]
        self.stem = nn.Sequential(*blocks, nn.MaxPool2d(2))
        layers = [nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True, norm_first=True) for _ in range(2)]
        self.layers = nn.Sequential(*layers)
        self.head = nn.Linear(width, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        tokens = self.stem(image).flatten(2).transpose(1, 2)
        return self.head(self.layers(tokens).mean(1)).softmax(-1)


def example() -> tuple[nn.Module, tuple[torch.Tensor]]:
    torch.manual_seed(0)
    return TinyVisionTransformer().eval(), (torch.randn(1, 3, 64, 64),)
