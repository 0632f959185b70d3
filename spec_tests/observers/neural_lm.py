"""Observers for neural_lm.py."""

from nnspec.sandbox.observers import observer


@observer
def within_one_table(transfer, E, target_vocab, source_vocab, /):
    """The result when the target and the source are the very same tensor."""
    return transfer(E, target_vocab, E, source_vocab)
