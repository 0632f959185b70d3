import itertools

import torch
from hypothesis import example, given, settings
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
    saturated,
    taggers,
    tiny_classifier,
    tiny_lm,
    window_length,
    zeroed,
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


def fixed(V, k, d, widths, leading):
    """Weights, and ids from the end of the vocabulary, for sizes that the strategies never draw."""
    shapes = {"E": (V, d)}
    for i, (n, m) in enumerate(itertools.pairwise([k * d, *widths]), start=1):
        shapes |= {f"W{i}": (n, m), f"b{i}": (m,)}
    source = torch.Generator().manual_seed(0)
    state = {
        name: torch.randn(shape, generator=source, dtype=torch.float64) / 2
        for name, shape in shapes.items()
    }
    return state, torch.randint(max(V - 9, 0), V, (*leading, k), generator=source)


def loud(state):
    """The same hidden units from huge embeddings and tiny weights, and huge logits."""
    last = f"W{len(state) // 2}"
    return state | {"E": 1e30 * state["E"], "W1": 1e-30 * state["W1"], last: 1e3 * state[last]}


PAIRS, TRIPLES = torch.tensor([[0, 1], [2, 2]]), torch.tensor([[0, 1, 2], [3, 3, 3]])


@NeuralLM.property
@settings(max_examples=25)
@given(case=lms(), activation=activations, training=st.booleans())
@example(case=fixed(1, 1, 1, [1, 1, 1], (1, 1)), activation="tanh", training=False)
@example(case=fixed(3, 3, 3, [3, 3, 3], (3, 3)), activation="tanh", training=False)
@example(case=fixed(4, 2, 2, [4, 4, 4], (4,)), activation="sigmoid", training=False)
@example(case=fixed(300, 20, 2, [3, 2, 300], (2,)), activation="tanh", training=False)
@example(case=(zeroed(tiny_lm(), "E"), PAIRS), activation="tanh", training=False)
@example(case=(loud(tiny_lm()), PAIRS), activation="tanh", training=False)
@example(case=(saturated(tiny_lm())[1], PAIRS), activation="relu", training=False)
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
@example(case=fixed(1, 1, 1, [1, 1], (1, 1)), training=False)
@example(case=fixed(3, 3, 3, [3, 3], (3, 3)), training=False)
@example(case=fixed(4, 2, 2, [4, 4], (4,)), training=False)
@example(case=fixed(300, 40, 2, [3, 2], (2,)), training=False)
@example(case=(zeroed(tiny_classifier(), "E"), TRIPLES), training=False)
@example(case=(loud(tiny_classifier()), TRIPLES), training=False)
@example(case=(saturated(tiny_classifier())[0], TRIPLES), training=False)
@example(case=(saturated(tiny_classifier())[1], TRIPLES), training=False)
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
@example(case=(*fixed(1, 1, 1, [1, 1], ()), 0))
@example(case=(*fixed(3, 3, 3, [3, 3], ()), 2))
@example(case=(*fixed(300, 21, 2, [3, 2], ()), 299))
@example(case=(tiny_classifier(), torch.arange(600) % 4, 1))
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
