"""A second right solution, model-written from the docstrings alone."""

import math

import torch
from torch import Tensor, nn


def sgd_step(params: list[Tensor], grads: list[Tensor], lr: float) -> list[Tensor]:
    updated = [p.detach().clone() for p in params]
    for p, g in zip(updated, grads, strict=False):
        p.sub_(g.detach(), alpha=lr)
    return updated


def clip_gradients(grads: list[Tensor], max_norm: float) -> list[Tensor]:
    norm = 0.0
    for g in grads:
        norm = math.hypot(norm, g.detach().double().square().sum().sqrt().item())
    shrink = max(1.0, norm / max_norm)
    return [g.detach() / shrink for g in grads]


def minibatches(n: int, batch_size: int, generator: torch.Generator) -> list[Tensor]:
    device = generator.device
    order = list(range(n))
    for i in range(n - 1, 0, -1):
        j = int(torch.randint(i + 1, (), generator=generator, device=device))
        order[i], order[j] = order[j], order[i]
    return [torch.tensor(order[i : i + batch_size], device=device) for i in range(0, n, batch_size)]


def train_epoch(
    model: nn.Module, optimizer: torch.optim.Optimizer, batches: list[tuple[Tensor, Tensor]]
) -> float:
    model.train()
    losses: list[float] = []
    for inputs, targets in batches:
        model.zero_grad()
        each = -model(inputs).log_softmax(1).gather(1, targets[:, None])[:, 0]
        losses.extend(each.tolist())
        each.mean().backward()
        optimizer.step()
    return math.fsum(losses) / len(losses)
