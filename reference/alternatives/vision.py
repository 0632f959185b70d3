"""A second right solution, model-written from the docstrings alone."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def new_kernels(out_channels: int, in_channels: int, size: int) -> nn.Parameter:
    weight = torch.empty(out_channels, in_channels, size, size)
    return nn.Parameter(nn.init.kaiming_uniform_(weight, nonlinearity="relu"))


class CNN(nn.Module):
    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 6, 5, padding=2)
        self.conv2 = nn.Conv2d(6, 16, 5)
        self.fc1 = nn.Linear(400, 120)
        self.fc2 = nn.Linear(120, 84)
        self.fc3 = nn.Linear(84, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        for conv in (self.conv1, self.conv2):
            x = conv(x)
            B, C, H, W = x.shape
            x = x.reshape(B, C, H // 2, 2, W // 2, 2).amax((3, 5)).clamp(min=0)
        x = x.reshape(len(x), 400)
        for layer in (self.fc1, self.fc2):
            x = layer(x).clamp(min=0)
        logits: Tensor = self.fc3(x)
        return logits


class ResidualBlock(nn.Module):
    def __init__(self, in_channels: int, channels: int, stride: int = 1) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.stride = (in_channels, channels, stride)
        self.W1, self.bn1 = (new_kernels(channels, in_channels, 3), nn.BatchNorm2d(channels))
        self.W2, self.bn2 = (new_kernels(channels, channels, 3), nn.BatchNorm2d(channels))
        self.W_shortcut: nn.Parameter | None = None
        if stride != 1 or in_channels != self.out_channels:
            self.W_shortcut = new_kernels(self.out_channels, in_channels, 1)
            self.bn_shortcut = nn.BatchNorm2d(self.out_channels)

    def forward(self, x: Tensor) -> Tensor:
        skip = x
        if self.W_shortcut is not None:
            skip = self.bn_shortcut(
                F.conv2d(x[:, :, :: self.stride, :: self.stride], self.W_shortcut)
            )
        h: Tensor = self.bn1(F.conv2d(F.pad(x, (1, 1, 1, 1)), self.W1, stride=self.stride))
        h = self.bn2(F.conv2d(h.relu_(), self.W2, padding="same"))
        h += skip
        return torch.relu_(h)


class BottleneckBlock(nn.Module):
    def __init__(self, in_channels: int, channels: int, stride: int = 1) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.stride = (in_channels, 4 * channels, stride)
        self.W1, self.bn1 = (new_kernels(channels, in_channels, 1), nn.BatchNorm2d(channels))
        self.W2, self.bn2 = (new_kernels(channels, channels, 3), nn.BatchNorm2d(channels))
        self.W3, self.bn3 = (new_kernels(4 * channels, channels, 1), nn.BatchNorm2d(4 * channels))
        self.W_shortcut: nn.Parameter | None = None
        if stride != 1 or in_channels != self.out_channels:
            self.W_shortcut = new_kernels(self.out_channels, in_channels, 1)
            self.bn_shortcut = nn.BatchNorm2d(self.out_channels)

    def forward(self, x: Tensor) -> Tensor:
        # Both strided convolutions are 1x1, so the pixels can be dropped first.
        x = x[:, :, :: self.stride, :: self.stride]
        h = x
        for W, bn in ((self.W1, self.bn1), (self.W2, self.bn2)):
            h = bn(F.conv2d(h, W, padding=W.shape[-1] // 2)).clamp(min=0)
        h = self.bn3(F.conv2d(h, self.W3))
        if self.W_shortcut is not None:
            x = self.bn_shortcut(F.conv2d(x, self.W_shortcut))
        return torch.clamp(h + x, min=0)


class ResNet(nn.Module):
    def __init__(self, depth: int, num_classes: int = 1000, width: int = 64) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, width, 7, stride=2, padding=3, bias=False)
        self.bn = nn.BatchNorm2d(width)
        self.blocks = nn.Sequential(*self.make_blocks(depth, width))
        self.head = nn.Linear(width * (8 if depth < 50 else 32), num_classes)

    def make_blocks(self, depth: int, width: int) -> list[nn.Module]:
        middle = {18: (2, 2), 34: (4, 6), 50: (4, 6), 101: (4, 23), 152: (8, 36)}[depth]
        ends = 2 if depth == 18 else 3
        kind = ResidualBlock if depth < 50 else BottleneckBlock
        blocks: list[nn.Module] = []
        incoming = width
        for stage, count in enumerate((ends, *middle, ends)):
            for stride in [2 if stage else 1] + [1] * (count - 1):
                block = kind(incoming, width << stage, stride=stride)
                incoming = block.out_channels
                blocks.append(block)
        return blocks

    def forward(self, x: Tensor) -> Tensor:
        # After the ReLU nothing is negative, so zeros will do as padding.
        h = F.max_pool2d(F.pad(self.bn(self.stem(x)).relu(), (1, 1, 1, 1)), 3, 2)
        for block in self.blocks:
            h = block(h)
        logits: Tensor = self.head(F.adaptive_avg_pool2d(h, 1)[:, :, 0, 0])
        return logits
