"""Observers for language models."""

from nnspec.sandbox.observers import observer


@observer
def histories(function, lm, /, *args, **kwargs):
    """The result of a call, and each history that it gave to `lm`, or to any of a list of them."""
    asked = []

    def watched(model):
        def ask(history):
            asked.append(history[:] if isinstance(history, list) else history)
            return model(tuple(history))

        return ask

    models = [watched(each) for each in lm] if isinstance(lm, list) else watched(lm)
    return function(models, *args, **kwargs), asked
