import functools

from nnspec.sandbox.observers import observer, slopes


@observer
def slopes_for_fixed_pixels(function, X, log_prior, pixel_prob):
    """Like `slopes`, but X is not moved: it has to stay 0 or 1."""
    return slopes(functools.partial(function, X), 1e-7, log_prior, pixel_prob)
