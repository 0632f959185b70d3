"""Training by stochastic gradient descent: the step, clipping, minibatches and the loop."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def sgd_step(params: list[Tensor], grads: list[Tensor], lr: float) -> list[Tensor]:
    """Return a new list of the parameters after one step of gradient descent, θ − lr · g.

    `grads[i]` is the gradient for `params[i]`, and has its shape, which may be any. All tensors
    share one dtype, the lists may be empty, and lr ≥ 0. Unlike PyTorch's optimizers, this leaves
    the old parameters as they are. A list may hold one tensor twice. No gradient is needed.

    Off limits: the optimizers of torch.optim.

    >>> params = [torch.tensor([1.0, 2.0]), torch.tensor(0.0)]
    >>> sgd_step(params, [torch.tensor([2.0, -2.0]), torch.tensor(4.0)], 0.5)
    [tensor([0., 3.]), tensor(-2.)]
    """
    # BEGIN SOLUTION
    return [p - lr * g for p, g in zip(params, grads, strict=True)]
    # END SOLUTION


def clip_gradients(grads: list[Tensor], max_norm: float) -> list[Tensor]:
    """Return a list of the gradients, all multiplied by the one factor min(1, max_norm / norm).

    `norm` is the L2 norm of all their entries taken together, as one long vector. An exploding
    gradient thus keeps its direction, while a small or all-zero one stays as it is. You may divide
    by norm + 1e-6 instead, as PyTorch does.

    The tensors have any shapes, one dtype and magnitudes up to 1e9. The list may be empty, and a
    tensor that it holds twice counts twice. max_norm > 0. No gradient is needed.

    Off limits: the library's clip_grad_norm_, clip_grads_with_norm_ and clip_grad_value_.

    >>> clip_gradients([torch.tensor([3.0, 0.0]), torch.tensor(-4.0)], 1.0)  # the norm is 5
    [tensor([0.6000, 0.0000]), tensor(-0.8000)]
    """
    # BEGIN SOLUTION
    norm = math.sqrt(sum(g.square().sum().item() for g in grads))
    factor = max_norm / norm if norm > max_norm else 1.0
    return [g * factor for g in grads]
    # END SOLUTION


def minibatches(n: int, batch_size: int, generator: torch.Generator) -> list[Tensor]:
    """Shuffle the indices 0 to n − 1, and cut them into a list of 1-D int64 tensors.

    n ≥ 1 and batch_size ≥ 1. Joined together, the batches are a permutation of range(n), and every
    permutation is equally likely. Each has `batch_size` indices, but the last may be shorter, and
    none is empty. Draw from `generator` alone, so that each call moves it on and gives a fresh
    order, and put the batches on `generator.device`.

    Off limits: DataLoader, the samplers and random_split of torch.utils.data.

    >>> batches = minibatches(5, 2, torch.Generator().manual_seed(0))
    >>> [len(batch) for batch in batches], sorted(torch.cat(batches).tolist())
    ([2, 2, 1], [0, 1, 2, 3, 4])
    """
    # BEGIN SOLUTION
    order = torch.randperm(n, generator=generator, device=generator.device)
    return list(order.split(batch_size))
    # END SOLUTION


def train_epoch(
    model: nn.Module, optimizer: torch.optim.Optimizer, batches: list[tuple[Tensor, Tensor]]
) -> float:
    """Train `model` for one pass over `batches`, and return the mean loss per example.

    `batches` is a non-empty list of (inputs, targets), already on the model's device. inputs:
    (B, ...), in whatever shape and dtype the model takes. targets: (B,), int64. B may differ from
    batch to batch. `model(inputs)` gives (B, C) logits, with magnitudes up to 1e3. `optimizer`
    holds all of the model's parameters.

    Put the model, with all its layers, in training mode. For each batch in order, run the model
    once, and let `optimizer` take one step on the gradient of that batch's mean cross-entropy
    alone, however large or small. Mind that `backward` adds to the gradients that are there, and
    that the model may arrive with some.

    Each example's loss is taken before its batch's step, and all examples weigh the same in the
    result, which is a Python float. The model and the optimizer change; `batches` does not.

    Off limits: nothing.

    >>> model = nn.Linear(1, 2, bias=False)
    >>> _ = nn.init.zeros_(model.weight)
    >>> batches = [(torch.ones(1, 1), torch.tensor([0]))]
    >>> round(train_epoch(model, torch.optim.SGD(model.parameters(), lr=1.0), batches), 4)  # log 2
    0.6931
    >>> model.weight.tolist()
    [[0.5], [-0.5]]
    """
    # BEGIN SOLUTION
    model.train()
    total, examples = 0.0, 0
    for inputs, targets in batches:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(inputs), targets)
        loss.backward()
        optimizer.step()
        total += loss.item() * len(targets)
        examples += len(targets)
    return total / examples
    # END SOLUTION
