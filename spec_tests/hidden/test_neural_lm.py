import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from nnspec.testing import assert_close, oracle

from ..test_neural_lm import (
    NeuralLM,
    WindowClassifier,
    activations,
    classifier,
    classifiers,
    lm,
    lms,
    taggers,
    window_length,
)

LAYERS = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU}


def library_network(state, ids, activation="tanh"):
    """Either model from PyTorch's own layers."""
    network = nn.Sequential(nn.Embedding.from_pretrained(state["E"]), nn.Flatten(-2))
    for i in range(1, len(state) // 2 + 1):
        W = state[f"W{i}"]
        layer = nn.Linear(*W.shape, dtype=W.dtype)
        layer.load_state_dict({"weight": W.T, "bias": state[f"b{i}"]})
        network.extend([layer, LAYERS[activation]()])
    return network[:-1](ids)


@NeuralLM.property
@settings(max_examples=25)
@given(case=lms(), activation=activations, training=st.booleans())
def test_NeuralLM_any_weights(solution, case, activation, training):
    """The logits are right for any weights, sizes and activation.

    Hint: Compare your steps with the docstring's formula, one by one.
    """
    state, context = case
    result = lm(state, activation).train(training)(context)
    assert_close(result, oracle(library_network, state, context, activation), scale=30)


@WindowClassifier.property
@settings(max_examples=25)
@given(case=classifiers(), training=st.booleans())
def test_WindowClassifier_any_weights(solution, case, training):
    """The logits are right for any weights and sizes, and for even and odd widths.

    Hint: Compare your steps with the docstring's formula, one by one.
    """
    state, windows = case
    result = classifier(state).train(training)(windows)
    assert_close(result, oracle(library_network, state, windows), scale=30)


@WindowClassifier.property
@settings(max_examples=20)
@given(case=taggers())
def test_WindowClassifier_any_sentence(solution, case):
    """`tag` is right for any sentence, width and padding id.

    Hint: A sentence may be shorter than the window.
    """
    state, ids, pad_id = case
    width = window_length(state)
    padded = [pad_id] * (width // 2) + ids.tolist() + [pad_id] * (width // 2)
    windows = torch.tensor([padded[t : t + width] for t in range(len(ids))])
    result = classifier(state).method("tag")(ids, pad_id)
    assert_close(result, oracle(library_network, state, windows), scale=30)
