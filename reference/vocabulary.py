"""Vocabularies: of words, of characters, and of the pieces that byte pair encoding finds."""

import itertools
from collections import Counter

UNK = "<UNK>"


# BEGIN SOLUTION
def _merge(tokens: list[str], left: str, right: str) -> list[str]:
    """Join each `left` that is followed by `right`, going from left to right."""
    merged: list[str] = []
    for token in tokens:
        if merged and (merged[-1], token) == (left, right):
            merged[-1] += token
        else:
            merged.append(token)
    return merged


# END SOLUTION


def build_vocab(tokens: list[str], max_size: int) -> dict[str, int]:
    """Give the ids 0, 1, 2, ... to "<UNK>" and then to the most frequent tokens.

    Tokens come by falling count. Ties come in code-point order, which is how Python compares
    strings: "Z" < "a". Case is kept. The dict has at most `max_size` ≥ 1 entries, and "<UNK>" is
    one of them. If "<UNK>" occurs in `tokens`, it still has id 0 and takes no second place.

    Off limits: nothing.

    >>> build_vocab(["to", "be", "or", "not", "to", "be"], 4)
    {'<UNK>': 0, 'be': 1, 'to': 2, 'not': 3}
    """
    # BEGIN SOLUTION
    counts = Counter(token for token in tokens if token != UNK)
    ranked = sorted(counts, key=lambda token: (-counts[token], token))
    return {token: i for i, token in enumerate([UNK, *ranked][:max_size])}
    # END SOLUTION


def char_vocab(text: str) -> dict[str, int]:
    """Give the ids 0, 1, 2, ... to "<UNK>" and then to the characters of `text`.

    The characters come in code-point order, once each. A character is one item of a Python string,
    in any script: spaces, line feeds, emoji and accents that stand alone all count. Case is kept,
    and nothing is normalised.

    Off limits: nothing.

    >>> char_vocab("a café")
    {'<UNK>': 0, ' ': 1, 'a': 2, 'c': 3, 'f': 4, 'é': 5}
    """
    # BEGIN SOLUTION
    characters = sorted(set(text))
    return {token: i for i, token in enumerate([UNK, *characters])}
    # END SOLUTION


def encode_tokens(tokens: list[str], vocab: dict[str, int]) -> list[int]:
    """Return the id of each token, or 0, the id of "<UNK>", where `vocab` does not have it.

    A token must match exactly, case included. The keys of `vocab` may be in any order.

    Off limits: nothing.

    >>> encode_tokens(["to", "see", "to", "be"], {"<UNK>": 0, "be": 1, "to": 2})
    [2, 0, 2, 1]
    """
    # BEGIN SOLUTION
    return [vocab.get(token, 0) for token in tokens]
    # END SOLUTION


def popular_bigrams(text: str, count: int) -> list[str]:
    """Return the most frequent two-character strings inside the words of `text.lower().split()`.

    They come by falling count, and ties by first appearance. Every occurrence counts: "aaa" holds
    "aa" twice, and a repeated word counts each time. Punctuation is part of its word. Return
    `count` ≥ 0 of them, or all if there are fewer.

    This is what the slide's walk-through of byte pair encoding does: it adds th, is, hi. Real BPE
    counts again after each merge, and adds th, is, at. That is `bpe_train`, below.

    Off limits: nothing.

    >>> popular_bigrams("This is the cat that I think is cute.", 3)
    ['th', 'is', 'hi']
    """
    # BEGIN SOLUTION
    words = text.lower().split()
    counts = Counter(word[i : i + 2] for word in words for i in range(len(word) - 1))
    # A Counter keeps its keys in order of first appearance, and sorting leaves ties as they are.
    return sorted(counts, key=lambda bigram: -counts[bigram])[:count]
    # END SOLUTION


def bpe_train(text: str, num_merges: int) -> list[tuple[str, str]]:
    """Learn byte pair encoding, and return its merges in order, each as (left, right).

    The words are `text.split()`, with case and punctuation kept and no end marker. Each starts as a
    list of one-character tokens (characters, not bytes). Then, `num_merges` ≥ 0 times:

    1. Count the pairs of neighbouring tokens inside the words. Every occurrence counts: a, a, a
       holds (a, a) twice, and a repeated word counts each time. If there is no pair, stop early.
    2. Take the most frequent pair, even if it occurs only once. Of ties, take the one that appears
       first in the text as it is now segmented.
    3. Join that pair into one token everywhere, from left to right: a, a, a becomes aa, a.

    For the sentence below, the slide adds th, is, hi, which are the most frequent pairs before any
    merge. But the first merge uses up the h of both "this" and "think", so that no (h, i) is left.
    Real BPE counts again, and adds th, is, at.

    Off limits: nothing.

    >>> bpe_train("this is the cat that i think is cute.", 3)
    [('t', 'h'), ('i', 's'), ('a', 't')]
    >>> bpe_train("aaa", 5)
    [('a', 'a'), ('aa', 'a')]
    """
    # BEGIN SOLUTION
    words = [list(word) for word in text.split()]
    merges = []
    for _ in range(num_merges):
        counts = Counter(pair for word in words for pair in itertools.pairwise(word))
        if not counts:
            break
        # A Counter keeps its keys in order of first appearance, and max takes the first of ties.
        left, right = max(counts, key=lambda pair: counts[pair])
        merges.append((left, right))
        words = [_merge(word, left, right) for word in words]
    return merges
    # END SOLUTION


def bpe_vocab(text: str, size: int) -> list[str]:
    """Return the tokens that byte pair encoding has when its vocabulary reaches `size` ≥ 1.

    First come the characters of the words of `text.split()`, once each, in code-point order. They
    are all kept, even if there are more than `size`. Then comes left + right for each merge of
    `bpe_train` in order, until the list has `size` tokens or no pair is left. There is no "<UNK>".

    Off limits: nothing.

    >>> bpe_vocab("low low slow", 6)
    ['l', 'o', 's', 'w', 'lo', 'low']
    """
    # BEGIN SOLUTION
    characters = sorted(set("".join(text.split())))
    merges = bpe_train(text, max(size - len(characters), 0))
    return characters + [left + right for left, right in merges]
    # END SOLUTION


def bpe_encode(word: str, merges: list[tuple[str, str]]) -> list[str]:
    """Split `word` into tokens, by the `merges` that `bpe_train` learned from some text.

    Start from the word's characters, and apply each merge in the order of the list: everywhere in
    the word, from left to right. A character that no merge mentions stays a token by itself, so
    the tokens always join back to `word`. The word holds no white space, and may be empty.

    This is not the same as taking the longest known token at each place, which would give ab, c
    in the example.

    Off limits: nothing.

    >>> bpe_encode("abc!", [("b", "c"), ("a", "b")])
    ['a', 'bc', '!']
    """
    # BEGIN SOLUTION
    tokens = list(word)
    for left, right in merges:
        tokens = _merge(tokens, left, right)
    return tokens
    # END SOLUTION
