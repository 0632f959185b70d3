"""Networks for images: a LeNet-style CNN, residual blocks and ResNet."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def new_kernels(out_channels: int, in_channels: int, size: int) -> nn.Parameter:
    """Random weights for F.conv2d, of shape (out_channels, in_channels, size, size)."""
    weight = torch.empty(out_channels, in_channels, size, size)
    return nn.Parameter(nn.init.kaiming_uniform_(weight, nonlinearity="relu"))


class CNN(nn.Module):
    """A LeNet-style classifier of 28×28 images. Write `forward`.

        step                          shape of one example    parameters
        conv1, ReLU                   (6, 28, 28)                    156
        2×2 max pooling, stride 2     (6, 14, 14)
        conv2, ReLU                   (16, 10, 10)                 2,416
        2×2 max pooling, stride 2     (16, 5, 5)
        flatten, axes in that order   (400,)
        fc1, ReLU                     (120,)                      48,120
        fc2, ReLU                     (84,)                       10,164
        fc3                           (num_classes,)                 850 for 10 classes

    Training and evaluation compute the same thing.

    Off limits: nothing.

    >>> model = CNN()
    >>> sum(p.numel() for p in model.parameters()), model(torch.zeros(3, 1, 28, 28)).shape
    (61706, torch.Size([3, 10]))
    """

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 6, 5, padding=2)
        self.conv2 = nn.Conv2d(6, 16, 5)
        self.fc1 = nn.Linear(400, 120)
        self.fc2 = nn.Linear(120, 84)
        self.fc3 = nn.Linear(84, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        """Map images (B, 1, 28, 28) to logits (B, num_classes)."""
        raise NotImplementedError


class ResidualBlock(nn.Module):
    """The two-layer block of He et al. (2015): relu(branch(x) + shortcut(x)). Write `forward`.

        branch     convolve with W1 (3×3, stride `stride`), bn1, ReLU,
                   convolve with W2 (3×3, stride 1), bn2
        shortcut   x itself if W_shortcut is None (at stride 1, with in_channels = out_channels);
                   else convolve with W_shortcut (1×1, stride `stride`), bn_shortcut

    Convolve with F.conv2d. A 3×3 convolution has zero padding 1, and a 1×1 has none. None has a
    bias, because the batch norm after it has one. The batch norms are layers to call, and follow
    `train()` and `eval()` by themselves.

    The shortcut gives the gradient a path around the branch, so it survives a deep stack of blocks.

    Off limits: nothing.

    >>> block = ResidualBlock(1, 1).eval()
    >>> _ = nn.init.zeros_(block.W2)  # The branch now gives 0.
    >>> block(torch.tensor([[[[-1.0, 2.0]]]])).tolist()
    [[[[0.0, 2.0]]]]
    >>> ResidualBlock(3, 8, stride=2)(torch.ones(2, 3, 7, 10)).shape
    torch.Size([2, 8, 4, 5])
    """

    def __init__(self, in_channels: int, channels: int, stride: int = 1) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.stride = in_channels, channels, stride
        self.W1, self.bn1 = new_kernels(channels, in_channels, 3), nn.BatchNorm2d(channels)
        self.W2, self.bn2 = new_kernels(channels, channels, 3), nn.BatchNorm2d(channels)
        self.W_shortcut: nn.Parameter | None = None
        if stride != 1 or in_channels != self.out_channels:
            self.W_shortcut = new_kernels(self.out_channels, in_channels, 1)
            self.bn_shortcut = nn.BatchNorm2d(self.out_channels)

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, in_channels, H, W) to (B, channels, ⌈H / stride⌉, ⌈W / stride⌉)."""
        raise NotImplementedError


class BottleneckBlock(nn.Module):
    """The three-layer block of He et al. (2015): relu(branch(x) + shortcut(x)). Write `forward`.

        branch     convolve with W1 (1×1, stride `stride`), bn1, ReLU,
                   convolve with W2 (3×3, stride 1), bn2, ReLU,
                   convolve with W3 (1×1, stride 1), bn3
        shortcut   x itself if W_shortcut is None (at stride 1, with in_channels = out_channels);
                   else convolve with W_shortcut (1×1, stride `stride`), bn_shortcut

    The costly 3×3 convolution works on `channels` channels, and W3 expands them fourfold. Convolve
    with F.conv2d, without a bias. The 3×3 convolution has zero padding 1, and a 1×1 has none.
    The batch norms are layers to call, and follow `train()` and `eval()` by themselves.

    The stride is on the first convolution, as in the original network. Some libraries move it to
    the 3×3, which gives the same shapes and parameter count but other values.

    Off limits: nothing.

    >>> block = BottleneckBlock(4, 1).eval()
    >>> _ = nn.init.zeros_(block.W3)  # The branch now gives 0.
    >>> block(torch.tensor([-1.0, 2.0, -3.0, 4.0]).reshape(1, 4, 1, 1)).flatten().tolist()
    [0.0, 2.0, 0.0, 4.0]
    >>> BottleneckBlock(3, 8, stride=2)(torch.ones(2, 3, 7, 10)).shape
    torch.Size([2, 32, 4, 5])
    """

    def __init__(self, in_channels: int, channels: int, stride: int = 1) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.stride = in_channels, 4 * channels, stride
        self.W1, self.bn1 = new_kernels(channels, in_channels, 1), nn.BatchNorm2d(channels)
        self.W2, self.bn2 = new_kernels(channels, channels, 3), nn.BatchNorm2d(channels)
        self.W3, self.bn3 = new_kernels(4 * channels, channels, 1), nn.BatchNorm2d(4 * channels)
        self.W_shortcut: nn.Parameter | None = None
        if stride != 1 or in_channels != self.out_channels:
            self.W_shortcut = new_kernels(self.out_channels, in_channels, 1)
            self.bn_shortcut = nn.BatchNorm2d(self.out_channels)

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, in_channels, H, W) to (B, 4 · channels, ⌈H / stride⌉, ⌈W / stride⌉)."""
        raise NotImplementedError


class ResNet(nn.Module):
    """The residual networks of He et al. (2015). Write `make_blocks` and `forward`.

    An image goes through `stem` (7×7, stride 2), `bn`, ReLU, 3×3 max pooling with stride 2 and
    padding 1, `blocks`, the mean over height and width, and `head`, which gives the logits.

    The blocks form four stages, whose `channels` are 1, 2, 4 and 8 times `width`. The first block
    of the second, third and fourth stage has stride 2, and every other block has stride 1. A
    block's `in_channels` is what the layer before it puts out: `width`, for the very first.

        depth   block             blocks in each stage   parameters at width 64, 1,000 classes
        18      ResidualBlock     2, 2, 2, 2             11,689,512
        34      ResidualBlock     3, 4, 6, 3             21,797,672
        50      BottleneckBlock   3, 4, 6, 3             25,557,032
        101     BottleneckBlock   3, 4, 23, 3            44,549,160
        152     BottleneckBlock   3, 8, 36, 3            60,192,808

    `depth` is one of these five. The tests count the parameters on PyTorch's meta device, which
    allocates nothing, so name no device in `make_blocks`.

    Off limits: nothing.

    >>> with torch.device("meta"):
    ...     sum(p.numel() for p in ResNet(152).parameters())
    60192808
    >>> ResNet(18, num_classes=5, width=4)(torch.ones(2, 3, 40, 33)).shape
    torch.Size([2, 5])
    """

    def __init__(self, depth: int, num_classes: int = 1000, width: int = 64) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, width, 7, stride=2, padding=3, bias=False)
        self.bn = nn.BatchNorm2d(width)
        self.blocks = nn.Sequential(*self.make_blocks(depth, width))
        self.head = nn.Linear(width * (8 if depth < 50 else 32), num_classes)

    def make_blocks(self, depth: int, width: int) -> list[nn.Module]:
        """Return the blocks of all four stages in order, each a new instance of a class above."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        """Map images (B, 3, H, W), of any height and width, to logits (B, num_classes)."""
        raise NotImplementedError
