import torch
import torch.nn.functional as F
from torch import nn

from nnspec.sandbox.device import result_devices
from nnspec.sandbox.observers import observer


def logits(inputs, weights):
    """A small classifier of float vectors, of sequences of them, or of rows of int64 ids."""
    first, second, bias = weights
    vectors = inputs.mean(1) if inputs.ndim == 3 else inputs
    h = F.linear(vectors, first.T) if inputs.is_floating_point() else F.embedding_bag(inputs, first)
    return F.linear(h.tanh(), second.T, bias)


class Classifier(nn.Module):
    """Computes `logits`, and notes on each run whether a layer inside it is in training mode."""

    def __init__(self, weights):
        super().__init__()
        self.weights = nn.ParameterList(W.clone() for W in weights)
        self.layer = nn.Identity()
        self.modes = []

    def forward(self, inputs):
        self.modes.append(self.training and self.layer.training)
        return logits(inputs, list(self.weights))


@observer
def with_lists_doubled(function, *args):
    """The result when each list among the arguments holds its very same items a second time."""
    return function(*(each * 2 if isinstance(each, list) else each for each in args))


@observer
def watch_training(
    train_epoch,
    weights,
    batches,
    *,
    optimizer=("SGD", {"lr": 0.5}),
    epochs=1,
    copies=1,
    modes=(True, True),
    stale=False,
    gpu=False,
):
    """Call `train_epoch` `epochs` times on a `Classifier`, with this optimizer of torch.optim.

    `modes` says whether the model and the layer inside it start in training mode. It starts with
    `stale` gradients or none, and on the emulated `gpu` or the CPU. The list that it trains on
    holds the very same batches `copies` times.

    Returns the calls' `results`, the `gradients` and the `weights` as each step left them, the
    `final` weights, the `modes` that the model ran in, and the `batches` afterwards.
    """
    model, batches = Classifier(weights), batches * copies
    model.training, model.layer.training = modes
    parameters = list(model.parameters())
    for p in parameters:
        p.grad = torch.ones_like(p) if stale else None
    name, options = optimizer
    stepper = getattr(torch.optim, name)(parameters, foreach=False, **options)
    seen = {"results": [], "gradients": [], "weights": []}

    def after_step(*_):
        grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        seen["gradients"].append([g.detach().clone() for g in grads])
        seen["weights"].append([p.detach().clone() for p in parameters])

    def run(*_):
        seen["results"] += [train_epoch(model, stepper, batches) for _ in range(epochs)]

    stepper.register_step_post_hook(after_step)
    if gpu:
        result_devices(run, parameters, batches)  # It moves its arguments to the GPU in place.
    else:
        run()
    return seen | {"final": list(model.parameters()), "modes": model.modes, "batches": batches}


@observer
def returns_its_argument(function, *args):
    result = function(*args)
    return any(result is argument for argument in args)
