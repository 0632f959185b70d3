"""N-gram language models, and what any language model can be used for.

A token is a string, and a sentence is a list of tokens. Logarithms are natural, and all arithmetic
is in Python's own floats.

An `lm` is a function from a history to a dict of next-token probabilities, which sum to 1. The
history is a tuple of all the tokens so far, with no padding: () at the start of a sentence. A token
that the dict lacks has probability 0. The dict belongs to the model, so do not change it.
"""

import math
import random
from collections.abc import Callable

START = "*S*"

Context = tuple[str, ...]
Counts = dict[Context, dict[str, int]]
LM = Callable[[tuple[str, ...]], dict[str, float]]


def ngram_windows(tokens: list[str], n: int) -> list[tuple[Context, str]]:
    """Return (context, token) for each token in order. The context is the n − 1 tokens before it.

    n ≥ 1. Where fewer tokens come before, the context is padded on the left with "*S*". There is
    no end marker. Each context must be a tuple and not a list, since it will be a key of a dict.

    Off limits: nothing.

    >>> ngram_windows(["the", "cat", "sat"], 3)
    [(('*S*', '*S*'), 'the'), (('*S*', 'the'), 'cat'), (('the', 'cat'), 'sat')]
    """
    raise NotImplementedError


def ngram_counts(sentences: list[list[str]], n: int) -> Counts:
    """Return counts[context][token]: how often `token` follows `context`, as an int.

    n ≥ 1. Count the `ngram_windows` of each sentence by itself, so that no context reaches into
    the sentence before. Only what occurs has an entry: no count is 0, and no inner dict is empty.
    A sentence may be empty, and so may the list of them.

    Off limits: nothing.

    >>> ngram_counts([["a", "cat"], ["a", "dog"]], 2)
    {('*S*',): {'a': 2}, ('a',): {'cat': 1, 'dog': 1}}
    """
    raise NotImplementedError


def ngram_distribution(
    counts: Counts, context: Context, vocab: list[str], k: float = 1.0
) -> dict[str, float]:
    """Return the probability of each token of `vocab` after `context`, with add-k smoothing.

    p(token) = (count(context, token) + k) / (count(context) + k · V)

    `counts` is as `ngram_counts` gives it, count(context) is the sum of that context's counts, and
    `context` is already padded. `vocab` lists V ≥ 1 different tokens: all that were counted, and
    perhaps more. Each is a key of the result, even with probability 0. k ≥ 0, and k = 0 gives the
    maximum likelihood estimate. After an unseen context each token has 1 / V, at k = 0 too.
    A tiny probability must be right relative to its own size, since its log will be taken.

    Off limits: nothing.

    >>> ngram_distribution({("a",): {"cat": 4, "dog": 1}}, ("a",), ["a", "cat", "dog"])
    {'a': 0.125, 'cat': 0.625, 'dog': 0.25}
    """
    raise NotImplementedError


def markov_context(history: tuple[str, ...], n: int) -> Context:
    """Return the last n − 1 tokens of `history`, padded on the left with "*S*" if it has fewer.

    n ≥ 1. The result must be a tuple and not a list, since it will be a key of a dict. That older
    tokens do not matter is the Markov assumption, and it turns counts into an `lm`:

        def lm(history):
            return ngram_distribution(counts, markov_context(history, n), vocab)

    Off limits: nothing.

    >>> markov_context(("the", "cat", "sat"), 3), markov_context(("the",), 3)
    (('cat', 'sat'), ('*S*', 'the'))
    """
    raise NotImplementedError


def sequence_log_prob(lm: LM, tokens: list[str]) -> float:
    """Return log p(x₁, ..., xₙ) by the chain rule: p(x₁) · p(x₂ | x₁) · p(x₃ | x₁, x₂) · ...

    `lm` takes the whole unpadded history as a tuple, and its dict is not to be changed. The result
    is -inf if a token has probability 0 or is not in the dict, and 0 if there are no tokens. No end
    marker is scored. There may be thousands of tokens, whose probability is too small for a float.

    Off limits: nothing.

    >>> def lm(history):
    ...     return {"a": 0.25, "b": 0.75} if history else {"a": 0.5, "b": 0.5}
    >>> round(sequence_log_prob(lm, ["b", "a"]), 4)  # log(0.5 · 0.25)
    -2.0794
    """
    raise NotImplementedError


def perplexity(lm: LM, sentences: list[list[str]]) -> float:
    """Return exp(−L / N), where L sums the sentences' log probabilities and N counts their tokens.

    Each sentence is scored as in `sequence_log_prob`, starting from an empty history. Sentences may
    be empty or thousands of tokens long, and N ≥ 1. No marker is scored or counted. The result is
    inf if any token has probability 0. A model that guesses among V tokens has perplexity V.
    A finite result is below 1e300.

    Off limits: nothing.

    >>> round(perplexity(lambda history: {"a": 0.8, "b": 0.2}, [["a"], ["b"]]), 4)  # 1 / √0.16
    2.5
    """
    raise NotImplementedError


def cloze(lm: LM, history: tuple[str, ...], k: int) -> list[str]:
    """Play the Shannon game: return the k ≥ 0 likeliest tokens after `history`, likeliest first.

    `lm` takes the whole unpadded history, and its dict is not to be changed. Any token in the dict
    is a candidate, even with probability 0, and all are returned if there are fewer than k. Ties
    come in code-point order, which is how Python compares strings: "Z" < "a".

    Off limits: nothing.

    >>> cloze(lambda history: {"sofa": 0.25, "mat": 0.5, "bed": 0.25}, ("on", "the"), 2)
    ['mat', 'bed']
    """
    raise NotImplementedError


def generate(lm: LM, max_length: int, rng: random.Random, stop: str | None = None) -> list[str]:
    """Sample a sentence: draw each token with the probabilities that `lm` gives after those before.

    `lm` takes the whole unpadded history as a tuple, starting from (), and its dict is not to be
    changed. The sentence ends when it has `max_length` ≥ 0 tokens, or as soon as the token `stop`
    has been drawn, which is kept. With stop=None, no token ends it. Draw from `rng` alone.

    Off limits: nothing. `rng.choices` is fine.

    >>> def lm(history):
    ...     return {"ha": 1.0} if len(history) < 2 else {"!": 1.0}
    >>> generate(lm, 4, random.Random(0)), generate(lm, 4, random.Random(0), stop="!")
    (['ha', 'ha', '!', '!'], ['ha', 'ha', '!'])
    """
    raise NotImplementedError


def classify(lms: list[LM], tokens: list[str]) -> int:
    """Return the index of the model that gives `tokens` the highest probability.

    With one model for each language or author, this tells whose text it is. There is at least one
    model. Each scores the text as in `sequence_log_prob`, so it may be empty or thousands of tokens
    long. Of ties take the first, also when every model gives probability 0.

    Off limits: nothing.

    >>> english, german = {"the": 0.9, "die": 0.1}, {"the": 0.2, "die": 0.8}
    >>> classify([lambda history: english, lambda history: german], ["die", "the", "die"])
    1
    """
    raise NotImplementedError
