"""Observers for recurrent.py and the files that build on it."""

import torch

from nnspec.sandbox.observers import observer
from nnspec.sandbox.recipes import map_leaves


@observer
def sharing(function, /, *args):
    """The result of a call in which equal tensors are one and the same object."""
    seen = []

    def first_equal(leaf):
        if not torch.is_tensor(leaf):
            return leaf
        seen.append(leaf)
        return next(each for each in seen if each.dtype == leaf.dtype and each.equal(leaf))

    return function(*map_leaves(first_equal, args))
