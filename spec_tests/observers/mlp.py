import torch

from nnspec.sandbox.observers import observer


@observer
def with_tied_layers(mlp_forward, x, W, b, depth, activation):
    """The result when all `depth` layers are given the very same W and b."""
    return mlp_forward(x, [W] * depth, [b] * depth, activation)


@observer
def after_reset(model, value, generator):
    """Fill the parameters with `value`, call `reset_parameters`, and return those same tensors."""
    parameters = dict(model.named_parameters())
    with torch.no_grad():
        for p in parameters.values():
            p.fill_(value)
        model.reset_parameters(generator)
    return {name: p.detach() for name, p in parameters.items()}


@observer
def after_use(model, x):
    """The result in evaluation mode, after a run in each mode with other parameters."""
    own = {name: value.clone() for name, value in model.state_dict().items()}
    model.load_state_dict({name: value + 1 for name, value in own.items()})
    model.eval()(x)
    model.train()(x)
    model.load_state_dict(own)
    return model.eval()(x)
