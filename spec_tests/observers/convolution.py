"""Observers for convolution.py."""

from nnspec.sandbox.observers import observer


@observer
def with_itself(function, array, /):
    """The result when both arguments are the very same array."""
    return function(array, array)
