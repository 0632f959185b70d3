"""A second right solution, model-written from the docstrings alone."""

import math
import random
from collections.abc import Callable

START = "*S*"

Context = tuple[str, ...]
Counts = dict[Context, dict[str, int]]
LM = Callable[[tuple[str, ...]], dict[str, float]]


def ngram_windows(tokens: list[str], n: int) -> list[tuple[Context, str]]:
    windows = []
    context = (START,) * (n - 1)
    for token in tokens:
        windows.append((context, token))
        context = (*context, token)[1:]
    return windows


def ngram_counts(sentences: list[list[str]], n: int) -> Counts:
    counts: Counts = {}
    for sentence in sentences:
        for context, token in ngram_windows(sentence, n):
            if context not in counts:
                counts[context] = {}
            counts[context][token] = counts[context].get(token, 0) + 1
    return counts


def ngram_distribution(
    counts: Counts, context: Context, vocab: list[str], k: float = 1.0
) -> dict[str, float]:
    if context not in counts:
        return dict.fromkeys(vocab, 1 / len(vocab))
    weights = {token: counts[context].get(token, 0) + k for token in vocab}
    total = math.fsum(weights.values())
    return {token: weight / total for token, weight in weights.items()}


def markov_context(history: tuple[str, ...], n: int) -> Context:
    return tuple(history[i] if i >= 0 else START for i in range(len(history) - n + 1, len(history)))


def sequence_log_prob(lm: LM, tokens: list[str]) -> float:
    bits = []
    history: tuple[str, ...] = ()
    for token in tokens:
        p = lm(history).get(token, 0.0)
        if p <= 0:
            return -math.inf
        bits.append(math.log2(p))
        history += (token,)
    return math.fsum(bits) * math.log(2)


def perplexity(lm: LM, sentences: list[list[str]]) -> float:
    total = sum(len(sentence) for sentence in sentences)
    loss = 0.0
    for sentence in sentences:
        loss -= sequence_log_prob(lm, sentence) / total
    try:
        return math.exp(loss)
    except OverflowError:
        return math.inf


def cloze(lm: LM, history: tuple[str, ...], k: int) -> list[str]:
    probabilities = lm(history)
    tokens = sorted(probabilities)
    tokens.sort(key=lambda token: probabilities[token], reverse=True)
    return tokens[:k]


def generate(lm: LM, max_length: int, rng: random.Random, stop: str | None = None) -> list[str]:
    sentence: list[str] = []
    while len(sentence) < max_length:
        # An exponential race: each token arrives first with its own probability.
        times = {token: rng.expovariate(p) for token, p in lm(tuple(sentence)).items() if p > 0}
        sentence.append(min(times, key=lambda token: times[token]))
        if sentence[-1] == stop:
            break
    return sentence


def classify(lms: list[LM], tokens: list[str]) -> int:
    winner, best = 0, -math.inf
    for i, lm in enumerate(lms):
        score = sequence_log_prob(lm, tokens)
        if score > best:
            winner, best = i, score
    return winner
