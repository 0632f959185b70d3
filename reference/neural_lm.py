"""Networks over a window of tokens: a language model, a tagger, and pre-trained embeddings."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

NONLINEARITIES: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
}


def new_matrix(rows: int, columns: int) -> nn.Parameter:
    """A (rows, columns) matrix of random weights."""
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


class NeuralLM(nn.Module):
    """Predict the next token from the k before it. Write `forward` and `probabilities`.

        x      = E[token 1] ∘ E[token 2] ∘ … ∘ E[token k]      (∘ concatenates, oldest first)
        logits = g(g(x @ W1 + b1) @ W2 + b2) @ W3 + b3

    g is `self.g`. Word w owns row w of E and column w of W3. It has the same row of E wherever it
    stands, but each position meets its own d rows of W1, so one more token of history costs d · d1
    parameters. Every id is an ordinary word, 0 too. Training and evaluation compute the same thing.

    The slide's network ends in a softmax. Here `forward` stops before it, because the
    cross-entropy loss takes logits, and `probabilities` applies it.

    Off limits: nothing.

    >>> model = NeuralLM(vocab_size=4, k=2, d=3, d1=5, d2=6)
    >>> _ = nn.init.zeros_(model.W3)  # No word is preferred now.
    >>> model.probabilities(torch.tensor([[3, 0]])).tolist()
    [[0.25, 0.25, 0.25, 0.25]]
    """

    def __init__(
        self, vocab_size: int, k: int, d: int, d1: int, d2: int, activation: str = "tanh"
    ) -> None:
        super().__init__()
        self.g = NONLINEARITIES[activation]
        self.E = nn.Parameter(torch.randn(vocab_size, d))
        self.W1, self.b1 = new_matrix(k * d, d1), nn.Parameter(torch.zeros(d1))
        self.W2, self.b2 = new_matrix(d1, d2), nn.Parameter(torch.zeros(d2))
        self.W3, self.b3 = new_matrix(d2, vocab_size), nn.Parameter(torch.zeros(vocab_size))

    def forward(self, context: Tensor) -> Tensor:
        """Map ids (..., k) to the next token's logits (..., vocab_size)."""
        # BEGIN SOLUTION
        x = self.E[context].flatten(-2)
        h1 = self.g(x @ self.W1 + self.b1)
        h2 = self.g(h1 @ self.W2 + self.b2)
        return h2 @ self.W3 + self.b3
        # END SOLUTION

    def probabilities(self, context: Tensor) -> Tensor:
        """Map ids (..., k) to the softmax of their logits, (..., vocab_size).

        Logits may be as large as 1e4. The result is differentiable, like any other.
        """
        # BEGIN SOLUTION
        return torch.softmax(self(context), dim=-1)
        # END SOLUTION


def tag_windows(ids: Tensor, radius: int, pad_id: int) -> Tensor:
    """Return the window around each token: row t holds ids[t − radius], …, ids[t + radius].

    ids: (T,), int64. The result is (T, 2 · radius + 1), int64. A position before the start or past
    the end holds `pad_id`, which may occur in `ids` too. radius ≥ 0, and it may exceed T. Ids and
    `pad_id` lie between 0 and 2³¹.

    Off limits: nothing.

    >>> tag_windows(torch.tensor([5, 6, 7]), 1, 0)
    tensor([[0, 5, 6],
            [5, 6, 7],
            [6, 7, 0]])
    """
    # BEGIN SOLUTION
    padded = F.pad(ids, (radius, radius), value=pad_id)
    return padded.unfold(0, 2 * radius + 1, 1)
    # END SOLUTION


class WindowClassifier(nn.Module):
    """Predict a label from a window of `width` symbols. Write `forward` and `tag`.

        x      = E[symbol 1] ∘ … ∘ E[symbol width]      (∘ concatenates, left to right)
        logits = tanh(x @ W1 + b1) @ W2 + b2

    The window may be a whole DNA string, or a word and its neighbours, with the word's part of
    speech as the label. Every id has an ordinary row of E, a padding id too. Training and
    evaluation compute the same thing.

    Off limits: nothing.

    >>> model = WindowClassifier(vocab_size=9, width=3, d=4, hidden=8, num_labels=2)
    >>> logits = model.tag(torch.tensor([5, 6, 7, 8]), pad_id=0)
    >>> logits.shape, torch.allclose(logits[0], model(torch.tensor([0, 5, 6])), atol=1e-5)
    (torch.Size([4, 2]), True)
    """

    def __init__(self, vocab_size: int, width: int, d: int, hidden: int, num_labels: int) -> None:
        super().__init__()
        self.width = width
        self.E = nn.Parameter(torch.randn(vocab_size, d))
        self.W1, self.b1 = new_matrix(width * d, hidden), nn.Parameter(torch.zeros(hidden))
        self.W2, self.b2 = new_matrix(hidden, num_labels), nn.Parameter(torch.zeros(num_labels))

    def forward(self, windows: Tensor) -> Tensor:
        """Map ids (..., width) to logits (..., num_labels). `width` may be even or odd."""
        # BEGIN SOLUTION
        x = self.E[windows].flatten(-2)
        return torch.tanh(x @ self.W1 + self.b1) @ self.W2 + self.b2
        # END SOLUTION

    def tag(self, ids: Tensor, pad_id: int) -> Tensor:
        """Map a sentence (T,) to logits (T, num_labels), from the window centred on each token.

        `width` is odd here. Positions outside the sentence hold `pad_id`, as in `tag_windows`.
        """
        # BEGIN SOLUTION
        return self(tag_windows(ids, self.width // 2, pad_id))
        # END SOLUTION


def transfer_embeddings(
    E_target: Tensor, target_vocab: dict[str, int], E_source: Tensor, source_vocab: dict[str, int]
) -> Tensor:
    """Start a new task's embeddings from pre-trained ones, such as a language model's.

    E_target: (V_target, d). E_source: (V_source, d). Each vocabulary maps words to distinct rows of
    its own table, in any order. It may be empty, and some rows may belong to no word.

    Return a new (V_target, d) table. The row of each word that is in both vocabularies is that
    word's row of E_source, and every other row is as in E_target. Words match only if they are
    equal strings, and "<UNK>" is a word like any other. No gradient is needed.

    Off limits: nothing.

    >>> E_target, E_source = torch.tensor([[1.0], [2.0]]), torch.tensor([[7.0], [8.0], [9.0]])
    >>> transfer_embeddings(E_target, {"fox": 0, "dog": 1}, E_source, {"the": 0, "fox": 2})
    tensor([[9.],
            [2.]])
    """
    # BEGIN SOLUTION
    E = E_target.detach().clone()
    for word, row in target_vocab.items():
        if word in source_vocab:
            E[row] = E_source[source_vocab[word]].detach()
    return E
    # END SOLUTION
