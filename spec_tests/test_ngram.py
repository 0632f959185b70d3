import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nnspec.testing import (
    Exercise,
    SeededRandom,
    Table,
    assert_close,
    assert_equal,
    assert_rate,
    call,
    repeat,
    rng,
    seeds,
)

from .observers.ngram import histories

START = "*S*"
TOKENS = ["a", "cat", "The", "."]
# In code-point order.
WORDS = ["!", "10", "9", "The", "Zoo", "a", "an", "cat", "the", "éa"]
# What an lm says after a history that it should not have been given.
LOST = {"???": 1.0}
LONG = 2000
PURE = ("unchanged", "stateless")
orders = st.integers(1, 5)
rngs = seeds().map(SeededRandom)


def pick(items, low, high):
    """From `low` to `high` of the items, with repeats."""
    return [items[i] for i in rng().integers(len(items), size=rng().integers(low, high + 1))]


def shuffled(items):
    return [items[i] for i in rng().permutation(len(items))]


def texts(low=0, high=6):
    return st.integers(2, len(TOKENS)).map(lambda kinds: pick(shuffled(TOKENS)[:kinds], low, high))


def corpora(low=0):
    return st.lists(texts(low), min_size=1, max_size=4)


def row(token, p):
    """A distribution that gives `token` probability p, or lacks it if p is None."""
    other = next(each for each in TOKENS if each != token)
    return {other: 1.0} if p is None else dict(sorted({token: p, other: round(1 - p, 12)}.items()))


def along(tokens, chances):
    """An lm that gives each token its chance, but only after exactly the tokens before it."""
    steps = enumerate(zip(tokens, chances, strict=True))
    return Table({tuple(tokens[:i]): row(token, p) for i, (token, p) in steps}, LOST)


def chances(count):
    return (rng().integers(1, 11, count) / 10).tolist()


def sticky(p):
    """An lm over a and b that starts with a coin toss, and repeats a token with probability p."""
    rows = {(): {"a": 0.5, "b": 0.5}, ("a",): {"a": p, "b": 1 - p}, ("b",): {"a": 1 - p, "b": p}}
    return Table(rows, {"a": 0.5, "b": 0.5}, last=1)


@st.composite
def trees(draw, depth, tokens=("a", "cat")):
    """An lm with a distribution of its own for each history that is shorter than `depth`."""
    shares = draw(st.sampled_from([(0.1, 0.3), (0.2, 0.4), (0.25, 0.1)]))
    rows = {}
    for length in range(depth):
        for history in itertools.product(tokens, repeat=length):
            some = list(shuffled(shares)[: len(tokens) - 1])
            p = shuffled([*some, round(1 - sum(some), 2)])
            rows[history] = dict(zip(shuffled(tokens), p, strict=True))
    return Table(rows, LOST)


def assert_histories(asked, sentences):
    """Check that an lm was asked only about the beginnings of these sentences, as tuples."""
    for history in asked:
        assert isinstance(history, tuple), f"lm was given {history!r}, which is not a tuple."
        assert any(list(history) == list(each[: len(history)]) for each in sentences), (
            f"lm was given {history!r}, which is not how the sentence starts."
        )


# Longer than any fixed window is likely to be. No end of it is also its start.
FAR = ["The", *["a", "cat"] * 35]

# Tokens that joining, splitting, stripping or a test of truth would spoil.
ODD = ["a cat", "", " a", "A", "a"]

ngram_windows = Exercise("ngram_windows")


@ngram_windows.basic
@given(tokens=st.permutations(["a", "cat", "sat"]))
def test_ngram_windows_basic(solution, tokens):
    """For n = 2, each token comes with the one before it, and the first with "*S*".

    Hint: A context is a tuple, even if it holds one token.
    """
    a, b, c = tokens
    assert_equal(solution.ngram_windows(tokens, 2), [((START,), a), ((a,), b), ((b,), c)])


@ngram_windows.property
@given(tokens=texts(1, 8), n=st.integers(2, 6))
@example(tokens=["a", "cat", "a", "cat", "a", "."], n=3)
@example(tokens=FAR, n=40)
@example(tokens=ODD, n=3)
@example(tokens=["a"] * 3, n=3)
def test_ngram_windows_slide(solution, tokens, n):
    """The first context is all "*S*", and each next one drops its oldest token and gains the last.

    Hint: A context is a tuple of n - 1 tokens, oldest first. There is one window for each token.
    """
    windows = solution.ngram_windows(tokens, n)
    assert isinstance(windows, list | tuple), "Expected a list of (context, token)."
    assert_equal([token for _, token in windows], tokens, what="targets")
    assert all(isinstance(context, tuple) for context, _ in windows), "A context is not a tuple."
    assert_equal(windows[0][0], (START,) * (n - 1), what="first context")
    for i, ((before, token), (context, _)) in enumerate(itertools.pairwise(windows), start=1):
        assert_equal(context, (*before[1:], token), what=f"context {i}")


@ngram_windows.property
@given(tokens=texts(1))
def test_ngram_windows_unigrams(solution, tokens):
    """For n = 1 each context is the empty tuple.

    Hint: Nothing is padded then. Mind that `tokens[-0:]` is the whole list.
    """
    assert_equal(solution.ngram_windows(tokens, n=1), [((), token) for token in tokens])


@ngram_windows.property
@pytest.mark.parametrize(
    ("tokens", "n", "windows"),
    [
        ([], 1, []),
        ([], 3, []),
        (["cat"], 3, [((START, START), "cat")]),
        (["a", "cat"], 4, [((START, START, START), "a"), ((START, START, "a"), "cat")]),
    ],
)
def test_ngram_windows_short_text(solution, tokens, n, windows):
    """A text that is shorter than n still has one window for each token.

    Hint: The padding fills the contexts, and is never a target.
    """
    assert_equal(solution.ngram_windows(tokens, n), windows)


test_ngram_windows_rules = ngram_windows.rules(
    st.builds(call, texts(), orders), examples=[call(["a"], 3)], only=PURE
)

ngram_counts = Exercise("ngram_counts")


@ngram_counts.basic
@given(tokens=st.permutations(["a", "cat", "sat"]))
def test_ngram_counts_basic(solution, tokens):
    """The bigrams of one sentence are counted under their contexts.

    Hint: The outer keys are tuples, and the inner keys are tokens.
    """
    a, b, c = tokens
    expected = {(START,): {a: 1}, (a,): {b: 2, c: 1}, (b,): {a: 2}}
    assert_equal(solution.ngram_counts([[a, b, a, b, a, c]], 2), expected)


@ngram_counts.property
@given(sentences=corpora(), n=orders)
@example(sentences=[["a", "a", "a", "cat"], ["a"], ["a"]], n=1)
@example(sentences=[["a", "cat", "a", "cat", "."], ["The"]], n=3)
@example(sentences=[FAR], n=12)
@example(sentences=[["a"] * 300], n=2)
def test_ngram_counts_any_corpus(solution, sentences, n):
    """Each count is how often that n-gram occurs, and together they cover every token once.

    Hint: Add to the counts from earlier sentences, and give no entry to what never occurs.
    """
    counts = solution.ngram_counts(sentences, n)
    assert isinstance(counts, dict), "Expected a dict."
    lines = "\n".join(" ".join(["", *[START] * (n - 1), *sentence, ""]) for sentence in sentences)
    for context, followers in counts.items():
        assert isinstance(context, tuple) and len(context) == n - 1, (
            f"The key {context!r} is not a tuple of {n - 1} token(s)."
        )
        assert followers, f"The context {context!r} has no counts."
        for token, count in followers.items():
            gram = re.escape(" ".join(["", *context, token, ""]))
            occurs = len(re.findall(f"(?={gram})", lines))
            assert occurs and token != START, f"{token!r} never follows {context!r}."
            assert_equal(count, occurs, what=f"counts[{context!r}][{token!r}]")
    total = sum(sum(followers.values()) for followers in counts.values())
    assert_equal(total, sum(map(len, sentences)), what="sum of all counts")


@ngram_counts.property
@pytest.mark.parametrize(
    ("sentences", "n", "counts"),
    [
        ([], 2, {}),
        ([[]], 1, {}),
        ([["a"], [], ["cat"], ["a"]], 2, {(START,): {"a": 2, "cat": 1}}),
        ([["a", "cat"], ["a"]], 3, {(START, START): {"a": 2}, (START, "a"): {"cat": 1}}),
        (
            [["a b", ""], ["", "a"]],
            2,
            {(START,): {"a b": 1, "": 1}, ("a b",): {"": 1}, ("",): {"a": 1}},
        ),
    ],
)
def test_ngram_counts_sentences_stay_apart(solution, sentences, n, counts):
    """No context reaches into the sentence before, and an empty sentence adds nothing.

    Hint: Each sentence gets its own padding, and no end marker.
    """
    assert_equal(solution.ngram_counts(sentences, n=n), counts)


test_ngram_counts_rules = ngram_counts.rules(st.builds(call, corpora(), orders), only=PURE)

ngram_distribution = Exercise("ngram_distribution")
smoothings = st.sampled_from([0, 0.0, 1e-6, 0.01, 0.5, 1, 2.5, 100])


@st.composite
def tallies(draw, seen=True):
    """Counts, a context, and a vocabulary that may hold tokens that were never counted."""
    vocab = shuffled(WORDS)[: draw(st.integers(1, 5))]
    width = draw(st.integers(0, 2))
    contexts = shuffled(list(itertools.product([START, *vocab], repeat=width)))
    contexts = [each for each in contexts if START not in each[1:] or each[0] == START]
    counts = {
        context: {token: int(rng().choice([1, 2, 3, 7, 40])) for token in pick(vocab, 1, 3)}
        for context in shuffled(contexts[0 if seen else 1 : 3])
    }
    return counts, contexts[0], vocab


@ngram_distribution.basic
@pytest.mark.parametrize(("a", "cat", "expected"), [(2, 6, (0.3, 0.7)), (2, 1, (0.6, 0.4))])
def test_ngram_distribution_basic(solution, a, cat, expected):
    """With k = 1, each token's count is raised by one before the counts become shares.

    Hint: What is added above the line for each token must be added below it V times.
    """
    result = solution.ngram_distribution({("a",): {"a": a, "cat": cat}}, ("a",), ["a", "cat"], 1.0)
    assert_close(result, dict(zip(["a", "cat"], expected, strict=True)), rough=True)


@ngram_distribution.property
@given(tally=tallies(), k=smoothings)
@example(tally=({("a",): {"a": 3}}, ("a",), ["a", "cat", "the"]), k=0.5)
@example(tally=({(): {"a": 3}}, (), ["a"]), k=0)
@example(tally=({("",): {"": 3, "a": 3}}, ("",), ODD), k=1e9)
@example(tally=({(): {"w7": 10**12, "w8": 1}}, (), [f"w{i}" for i in range(300)]), k=1)
def test_ngram_distribution_add_k(solution, tally, k):
    """The probabilities cover the vocabulary, sum to 1, and are in proportion to count + k.

    Hint: V is the length of `vocab`, which may hold tokens that were never counted.
    """
    counts, context, vocab = tally
    p = solution.ngram_distribution(counts, context, vocab, k=k)
    assert p.keys() == set(vocab), "The keys should be the tokens of vocab."
    assert_close(sum(p.values()), 1.0, what="sum of the probabilities")
    first, times = next(iter(counts[context].items()))
    for token in vocab:
        ratio = (counts[context].get(token, 0) + k) / (times + k)
        assert_close(p[token], p[first] * ratio, what=f"beside p[{first!r}], p[{token!r}]")


@ngram_distribution.property
@pytest.mark.parametrize(
    ("options", "expected"),
    [({"k": 0}, [0.8, 0.2, 0.0]), ({"k": 0.0}, [0.8, 0.2, 0.0]), ({}, [0.625, 0.25, 0.125])],
)
def test_ngram_distribution_mle_and_default(solution, options, expected):
    """k = 0 gives the plain shares of the counts, and k is 1 if it is left out.

    Hint: A token that never followed the context is still a key. Other contexts play no part.
    """
    counts, vocab = {(START,): {"a": 5}, ("a",): {"cat": 4, "dog": 1}}, ["cat", "dog", "a"]
    result = solution.ngram_distribution(counts, ("a",), vocab, **options)
    assert_close(result, dict(zip(vocab, expected, strict=True)))


@ngram_distribution.property
@pytest.mark.parametrize(("count", "k"), [(1, 1e-9), (10**9, 1.0), (10, 1e-18), (3, 1e-200)])
def test_ngram_distribution_tiny_probabilities(solution, count, k):
    """A token that smoothing alone makes possible gets its own tiny probability.

    Hint: Neither round nor clamp k or the result, and add no epsilon.
    """
    p = solution.ngram_distribution({("a",): {"a": count}}, ("a",), ["a", "cat"], k)
    ratio = p["cat"] * (count + 2 * k) / k
    assert_close(ratio, 1.0, rough=True, what="p['cat'], divided by what it should be")


@ngram_distribution.property
@given(tally=tallies(seen=False), k=smoothings)
@example(tally=({("a",): {"cat": 2}}, ("cat",), ["a", "cat"]), k=0)
@example(tally=({}, (), ["a"]), k=1.0)
@example(tally=({("a",): {"cat": 2}}, ("A",), ["a", "A", "cat"]), k=1e-300)
def test_ngram_distribution_unseen_context(solution, tally, k):
    """After a context that was never seen, all tokens are equally likely, at k = 0 too.

    Hint: At k = 0 the formula is 0 / 0 there.
    """
    vocab = tally[2]
    assert_close(solution.ngram_distribution(*tally, k), dict.fromkeys(vocab, 1 / len(vocab)))


test_ngram_distribution_rules = ngram_distribution.rules(
    st.builds(lambda tally, k: call(*tally, k), tallies() | tallies(seen=False), smoothings),
    examples=[call({("a",): {"cat": 2}}, (token,), ["cat", "a"]) for token in ("a", "cat")],
    only=PURE,
)

markov_context = Exercise("markov_context")


def assert_context(result, expected):
    assert_equal(result, tuple(expected))
    assert isinstance(result, tuple), "The context is a list, which cannot be a key of a dict."


@markov_context.basic
@given(tokens=st.permutations(["a", "cat", "sat", "down"]))
def test_markov_context_basic(solution, tokens):
    """For n = 3, the context is the last two tokens.

    Hint: The n-th token of an n-gram is the one that is being predicted.
    """
    a, b, c, d = tokens
    assert_equal(solution.markov_context((a, b, c, d), 3), (c, d))


@markov_context.property
@given(older=texts(), recent=texts(1, 5))
@example(older=[], recent=["a", "cat"])
@example(older=["."], recent=FAR)
@example(older=["a"], recent=ODD)
def test_markov_context_forgets_older_tokens(solution, older, recent):
    """The context is a tuple of the last n - 1 tokens, whatever came before them.

    Hint: A history that is long enough gets no padding.
    """
    assert_context(solution.markov_context((*older, *recent), len(recent) + 1), recent)


@markov_context.property
@given(history=texts(0, 4), missing=st.integers(1, 4))
@example(history=[], missing=2)
@example(history=["a", "cat"], missing=1)
@example(history=ODD, missing=70)
def test_markov_context_pads(solution, history, missing):
    """A short history is padded on the left with "*S*".

    Hint: The context always has n - 1 tokens. A negative index counts from the end.
    """
    result = solution.markov_context(tuple(history), n=missing + len(history) + 1)
    assert_context(result, [START] * missing + history)


@markov_context.property
@given(history=texts())
@example(history=[])
def test_markov_context_unigrams(solution, history):
    """For n = 1 the context is the empty tuple.

    Hint: `history[-0:]` is the whole history.
    """
    assert_context(solution.markov_context(tuple(history), 1), ())


test_markov_context_rules = markov_context.rules(
    st.builds(call, texts().map(tuple), orders), only=("stateless",)
)

sequence_log_prob = Exercise("sequence_log_prob", points=2)


@st.composite
def paths(draw, low=1, odd=()):
    """Tokens and a chance for each. One of the chances is taken from `odd`, if that is given."""
    tokens = draw(texts(low))
    p = chances(len(tokens))
    if odd:
        p[rng().integers(len(p))] = draw(st.sampled_from(odd))
    return tokens, p


@sequence_log_prob.basic
@given(p=st.sampled_from([0.1, 0.2, 0.4, 0.8]))
def test_sequence_log_prob_basic(solution, p):
    """Under a model that ignores the history, the result is the log of the tokens' product.

    Hint: Call `lm` with a tuple, look the token up in its dict, and use the natural log.
    """
    result = solution.sequence_log_prob(Table({}, {"a": p, "b": 1 - p}), ["a", "b", "a"])
    assert_close(result, math.log(p * (1 - p) * p), rough=True)


@sequence_log_prob.property
@given(path=paths() | paths(odd=[1e-9, 1e-30]))
@example(path=([], []))
@example(path=(["cat"], [1e-30]))
@example(path=(FAR, [0.9] * len(FAR)))
@example(path=(["cat"], [1e-300]))
@example(path=(ODD, [0.5] * len(ODD)))
@example(path=(["a", "a"], [1.0, 1 - 1e-7]))
def test_sequence_log_prob_chain_rule(solution, path):
    """Each token is scored after the whole unpadded history, however unlikely it is.

    Hint: The first history is (), and none holds the token being scored. Add no epsilon.
    """
    tokens, p = path
    observed = histories(solution.sequence_log_prob, along(tokens, p), tokens)
    assert_histories(observed[1], [tokens])
    assert_close(observed[0], math.log(math.prod(p)))


@sequence_log_prob.property
@settings(max_examples=8)
@given(lm=trees(3), length=st.integers(1, 3))
def test_sequence_log_prob_sums_to_one(solution, lm, length):
    """The probabilities of all sequences of one length sum to 1.

    Hint: Score every token, the first included, and do not divide by the length.
    """
    sequences = itertools.product(["a", "cat"], repeat=length)
    results = [solution.sequence_log_prob(lm, list(tokens)) for tokens in sequences]
    assert_close(sum(map(math.exp, results)), 1.0, what="sum of the probabilities")


@sequence_log_prob.property
@given(path=paths(odd=[0.0, None]))
@example(path=(["a"], [0.0]))
@example(path=(["a", "cat", "a"], [0.5, None, 0.5]))
def test_sequence_log_prob_impossible(solution, path):
    """The result is -inf if a token has probability 0, or is not in the dict.

    Hint: `math.log(0)` raises an error, and so does looking up a missing key with [].
    """
    assert_close(solution.sequence_log_prob(along(*path), tokens=path[0]), -math.inf)


@sequence_log_prob.property
@pytest.mark.parametrize(("pattern", "p"), [("aa", 0.3), ("ab", 0.7)])
def test_sequence_log_prob_long_text(solution, pattern, p):
    """2,000 tokens have a finite log probability.

    Hint: Their product underflows to 0 before its log can be taken.
    """
    result = solution.sequence_log_prob(sticky(0.3), list(pattern) * (LONG // 2))
    assert_close(result, math.log(0.5) + (LONG - 1) * math.log(p))


@sequence_log_prob.property
def test_sequence_log_prob_has_no_floor(solution):
    """However low the sum falls, it goes on falling.

    Hint: Only a probability of 0 ends it early.
    """
    result = solution.sequence_log_prob(Table({}, row("a", 1e-300)), ["a"] * LONG)
    assert_close(result, LONG * math.log(1e-300))


@sequence_log_prob.property
def test_sequence_log_prob_ranks_sentences(solution):
    """A bigram model prefers "the cat sat" to the same words in another order.

    Hint: A likelier sentence has a higher log probability, closer to 0.
    """
    rows = {
        (): {"the": 0.8, "cat": 0.1, "sat": 0.1},
        ("the",): {"cat": 0.9, "sat": 0.1},
        ("cat",): {"sat": 0.7, "the": 0.3},
    }
    lm = Table(rows, {"the": 1.0}, last=1)
    good = solution.sequence_log_prob(lm, ["the", "cat", "sat"])
    bad = solution.sequence_log_prob(lm, ["cat", "the", "sat"])
    assert_close(good - bad, math.log(168), what="difference of the two log probabilities")


test_sequence_log_prob_rules = sequence_log_prob.rules(
    (paths() | paths(odd=[0.0, None])).map(lambda path: call(along(*path), path[0])),
    examples=[call(along(["a"], [None]), ["a"])],
    only=PURE,
)

perplexity = Exercise("perplexity")


@st.composite
def scored_corpora(draw, odd=()):
    """An lm, sentences, and the chance of each token. No two sentences start alike."""
    starts = shuffled(TOKENS)[: draw(st.integers(1, 3))]
    opening = dict(zip(shuffled(TOKENS), [0.1, 0.2, 0.3, 0.4], strict=True))
    rows, scored = {}, []
    for start in starts:
        tokens, p = draw(paths(odd=odd) if odd and start == starts[0] else paths(low=0))
        scored.append(([start, *tokens], [opening[start], *p]))
        rows |= along(*scored[-1]).rows
    scored = shuffled(scored + pick([*scored, ([], [])], 0, 1))
    lm = Table(rows | {(): opening}, LOST)
    return lm, [tokens for tokens, _ in scored], [each for _, p in scored for each in p]


@perplexity.basic
@pytest.mark.parametrize(("p", "expected"), [(0.2, 2.5), (0.1, 10 / 3), (0.5, 2.0)])
def test_perplexity_basic(solution, p, expected):
    """Two tokens with probabilities p and q have perplexity 1 / √(p · q).

    Hint: Natural logs go with exp, not with a power of 2.
    """
    result = solution.perplexity(Table({}, {"a": p, "b": 1 - p}), [["a", "b"]])
    assert_close(result, expected, rough=True)


@perplexity.property
@given(size=st.integers(1, 6), lengths=st.lists(st.integers(1, 5), min_size=1, max_size=3))
def test_perplexity_of_guessing(solution, size, lengths):
    """A model that guesses evenly among V tokens has perplexity V on any text.

    Hint: Divide by the number of tokens, with no start or end markers among them.
    """
    lm = Table({}, dict.fromkeys(WORDS[:size], 1 / size))
    sentences = [(WORDS[:size] * length)[:length] for length in lengths]
    assert_close(solution.perplexity(lm, sentences=sentences), float(size))


@perplexity.property
@given(corpus=scored_corpora() | scored_corpora(odd=[1e-9, 1e-30]))
@example(corpus=(along(["a", "."], [0.5, 0.1]), [["a"], [], ["a", "."], ["a"]], [0.5] * 3 + [0.1]))
@example(corpus=(along(["cat"], [1e-30]), [["cat"]], [1e-30]))
@example(corpus=(along(FAR, [0.9] * len(FAR)), [FAR], [0.9] * len(FAR)))
@example(corpus=(along(["cat"], [1e-250]), [["cat"]], [1e-250]))
@example(corpus=(along(["a"], [1 - 1e-7]), [["a"]], [1 - 1e-7]))
@example(corpus=(along(ODD, [0.5] * len(ODD)), [ODD], [0.5] * len(ODD)))
def test_perplexity_per_token(solution, corpus):
    """It is 1 over the geometric mean of all tokens' probabilities, each sentence starting afresh.

    Hint: Take one mean over all tokens, not one for each sentence. Some sentences are empty.
    """
    lm, sentences, p = corpus
    observed = histories(solution.perplexity, lm, sentences)
    assert_histories(observed[1], sentences)
    assert_close(observed[0], math.prod(p) ** (-1 / len(p)))


@perplexity.property
@given(corpus=scored_corpora(odd=[0.0, None]))
@example(corpus=(along(["a"], [0.0]), [["a"]], [0.0]))
@example(corpus=(along(["a", "cat"], [0.5, None]), [["a"], ["a", "cat"]], [0.5, 0.5, None]))
def test_perplexity_impossible(solution, corpus):
    """One token with probability 0, or missing from the dict, makes the perplexity inf.

    Hint: Do not skip such a token, and do not smooth it.
    """
    assert_close(solution.perplexity(*corpus[:2]), math.inf)


@perplexity.property
@pytest.mark.parametrize(("length", "count"), [(LONG, 1), (4, LONG // 4)])
def test_perplexity_long_text(solution, length, count):
    """It stays right on 2,000 tokens, in one sentence or in many.

    Hint: A product of that many probabilities underflows to 0.
    """
    result = solution.perplexity(sticky(0.25), [["a"] * length] * count)
    assert_close(result, 4 / 2 ** (1 / length))


test_perplexity_rules = perplexity.rules(
    (scored_corpora() | scored_corpora(odd=[0.0, None])).map(lambda corpus: call(*corpus[:2])),
    examples=[call(along(["a"], [None]), [["a"], []])],
    only=PURE,
)

cloze = Exercise("cloze")


@st.composite
def games(draw, ties):
    """An lm and a history, made from the ranking that comes with them."""
    if ties:
        weights = draw(st.sampled_from([[1], [2, 1], [5, 2, 1], [1, 0]]))
        places = rng().integers(len(weights) + 2, size=len(WORDS))
        places[rng().integers(len(WORDS))] = 0
        groups = [list(itertools.compress(WORDS, places == i)) for i in range(len(weights))]
    else:
        weights = draw(st.sampled_from([[1], [5, 3, 2], [9, 5, 3, 2, 1], [10**9, 3, 2, 1]]))
        groups = [[word] for word in shuffled(WORDS)[: len(weights)]]
    ranked = [(word, w) for group, w in zip(groups, weights, strict=True) for word in group]
    total, history = sum(w for _, w in ranked), tuple(draw(texts()))
    lm = Table({history: {word: w / total for word, w in shuffled(ranked)}}, LOST)
    return lm, history, [word for word, _ in ranked]


def fixed_game(ranked):
    """A game from probabilities in their right order, which the lm's dict reverses."""
    return Table({(): dict(reversed(ranked.items()))}, LOST), (), list(ranked)


@cloze.basic
@given(words=st.permutations(["bed", "mat", "sofa"]))
def test_cloze_basic(solution, words):
    """The two likeliest tokens come back, the likelier first.

    Hint: Return the tokens alone, without their probabilities.
    """
    a, b, c = words
    assert_equal(solution.cloze(Table({}, {b: 0.3, c: 0.1, a: 0.6}), ("the",), 2), [a, b])


@cloze.property
@given(game=games(ties=False), k=st.integers(0, 6))
@example(game=(Table({(): {"a": 1.0}}, LOST), (), ["a"]), k=0)
@example(game=(Table({(): {"a": 1.0}}, LOST), (), ["a"]), k=2)
@example(game=(Table({tuple(FAR): {"cat": 1.0}}, LOST), tuple(FAR), ["cat"]), k=1)
@example(game=fixed_game({"the": 0.5 + 2**-45, "a": 0.5 - 2**-45}), k=1)
@example(game=fixed_game({"the": 1.0, "cat": 2e-300, "an": 1e-300, "a": 0.0}), k=4)
@example(game=fixed_game({f"w{i}": i / 45150 for i in range(300, 0, -1)}), k=290)
def test_cloze_any_history(solution, game, k):
    """The ranking is the model's after the whole history, cut to at most k tokens.

    Hint: Give `lm` the history as it is. k may be 0, or more than the dict has.
    """
    lm, history, ranking = game
    observed = histories(solution.cloze, lm, history, k=k)
    assert_histories(observed[1], [history])
    assert_equal(observed[0], ranking[:k])


@cloze.property
@given(game=games(ties=True), k=st.integers(1, 6))
@example(game=(Table({}, {"a": 0.5, "Zoo": 0.5}), (), ["Zoo", "a"]), k=1)
@example(game=(Table({}, {"cat": 0.0, "the": 1.0, "a": 0.0}), (), ["the", "a", "cat"]), k=3)
@example(game=fixed_game(dict.fromkeys(["", " a", "A", "B", "a"], 0.2)), k=5)
def test_cloze_ties(solution, game, k):
    """Equally likely tokens come in code-point order, those with probability 0 too.

    Hint: Probabilities fall, but strings rise. Settle the ties before you cut the list.
    """
    lm, history, ranking = game
    assert_equal(solution.cloze(lm, history, k), ranking[:k])


test_cloze_rules = cloze.rules(
    st.builds(lambda game, k: call(*game[:2], k), games(ties=True), st.integers(1, 6)), only=PURE
)

generate = Exercise("generate", points=2)


def reciting(tokens):
    """An lm that is sure of these tokens. Its dicts also hold a token with probability 0."""
    return along(tokens, [1.0] * len(tokens))


def samples(results, length, vocab):
    """The results as tuples, once each is known to be a list of `length` of these tokens."""
    for result in results:
        assert isinstance(result, list | tuple) and len(result) == length, (
            f"Expected a list of {length} token(s), got {result!r}."
        )
        assert all(token in vocab for token in result), f"The model cannot give {result!r}."
    return [tuple(result) for result in results]


@generate.basic
@given(tokens=st.permutations(["a", "cat", "sat"]), rng=rngs)
def test_generate_basic(solution, tokens, rng):
    """A model that is always sure of the next token gives its one sentence.

    Hint: Start from the history (), and ask `lm` again after each token.
    """
    a, b, c = tokens
    lm = Table({(): {a: 1.0}, (a,): {b: 1.0}, (b,): {c: 1.0}}, {a: 1.0}, last=1)
    assert_equal(solution.generate(lm, 3, rng), [a, b, c])


@generate.property
@given(tokens=texts(0, 8), rng=rngs)
@example(tokens=[], rng=SeededRandom(0))
@example(tokens=["a", ".", "</s>", "<EOS>", "a"], rng=SeededRandom(0))
@example(tokens=FAR, rng=SeededRandom(0))
@example(tokens=ODD, rng=SeededRandom(0))
@example(tokens=["a"] * 12, rng=SeededRandom(0))
def test_generate_whole_history(solution, tokens, rng):
    """Each token follows from the whole unpadded history, and without `stop` there are max_length.

    Hint: Give `lm` a tuple of all the tokens so far. max_length may be 0.
    """
    observed = histories(solution.generate, reciting(tokens), len(tokens), rng)
    assert_histories(observed[1], [tokens])
    assert_equal(observed[0], tokens)


@generate.property
@given(tokens=texts(0, 4), stop=st.sampled_from(["end", "?", "a cat"]), most=st.integers(0, 7))
@example(tokens=[], stop="end", most=3)
@example(tokens=["a"], stop="end", most=2)
@example(tokens=["a", "cat"], stop="end", most=2)
@example(tokens=["a", ".", "cat"], stop="a cat", most=6)
@example(tokens=["a"], stop="", most=4)
@example(tokens=["End", "", "ends"], stop="end", most=6)
def test_generate_stops(solution, tokens, stop, most):
    """It ends with the first `stop`, which is kept, unless max_length is reached before that.

    Hint: `stop` counts towards max_length, and is not added if it was not drawn.
    """
    lm = reciting([*tokens, stop, "a", stop])
    result = solution.generate(lm, most, SeededRandom(most), stop=stop)
    assert_equal(result, [*tokens, stop][:most])


@generate.property
def test_generate_long_sentence(solution):
    """It goes on for as long as max_length says.

    Hint: Nothing but max_length and `stop` ends a sentence.
    """
    assert_equal(solution.generate(Table({}, {"a": 1.0}), 600, SeededRandom(0)), ["a"] * 600)


@generate.property
@settings(max_examples=4)
@given(lm=trees(2, TOKENS[:3]), rng=rngs)
def test_generate_frequencies(solution, lm, rng):
    """Each sentence of two tokens comes up as often as the model says.

    Hint: Weigh each token by its probability, draw afresh for each, and do not seed `rng`.
    """
    drawn = samples(repeat(solution.generate, 2000, lm, 2, rng), 2, TOKENS[:3])
    for a, b in itertools.product(TOKENS[:3], repeat=2):
        p = lm(())[a] * lm((a,))[b]
        assert_rate([each == (a, b) for each in drawn], p, what=f"the sentence {[a, b]}")


@generate.property
@settings(max_examples=1)
@given(rng=rngs)
def test_generate_rare_tokens(solution, rng):
    """Rare tokens come up at their own rates, and one with probability 0 never does.

    Hint: Sample from the whole dict, without cutting, rounding or smoothing it.
    """
    rare = [f"w{i}" for i in range(20)]
    lm = Table({}, {"never": 0.0, **dict.fromkeys(rare, 0.004), "a": 0.92})
    results = samples(repeat(solution.generate, 200, lm, 50, rng), 50, ["a", *rare])
    drawn = np.array(results)
    assert_rate(drawn == "a", 0.92, what="the token 'a'")
    for token in rare:
        assert_rate(drawn == token, 0.004, what=f"the token {token!r}")


test_generate_rules = generate.rules(
    st.builds(call, trees(2), st.integers(1, 8), rngs, st.sampled_from([None, "cat"])),
    examples=[call(Table({}, {"a": 0.5, "cat": 0.5, ".": 0.0}), 50, SeededRandom(0))],
    only=PURE,
)

classify = Exercise("classify")


@st.composite
def contests(draw):
    """Models, tokens, and the winner's place. All others give at most 0.9 of its probability."""
    tokens = draw(texts(1, 5))
    best = [max(p, 0.3) for p in chances(len(tokens))]
    rivals = [chances(len(tokens)) for _ in range(12)]
    rivals = [p for p in rivals if math.prod(p) < 0.9 * math.prod(best)]
    # The closest rivals beat the winner on some tokens.
    rivals = shuffled(sorted(rivals, key=math.prod)[-draw(st.integers(1, 3)) :])
    place = draw(st.integers(0, len(rivals)))
    return [along(tokens, p) for p in [*rivals[:place], best, *rivals[place:]]], tokens, place


def contest(tokens, winner, *scores):
    return [along(tokens, p) for p in scores], tokens, winner


@classify.basic
@given(p=st.permutations([0.2, 0.5, 0.8]))
def test_classify_basic(solution, p):
    """The model that finds every token likelier wins.

    Hint: Return its index in the list, as an int.
    """
    lms = [Table({}, {"a": each, "b": round(1 - each, 1)}) for each in p]
    assert_equal(solution.classify(lms, ["a", "a"]), p.index(0.8))


@classify.property
@given(case=contests())
@example(case=contest(["a"], 0, [0.5]))
@example(case=contest(["a", "cat"], 1, [0.9, 0.1], [0.4, 0.4], [0.1, 0.9]))
@example(case=contest(["a", "cat"], 1, [0.3, 0.3], [0.2, 0.9]))
@example(case=contest(["a"], 1, [1e-40], [1e-30]))
@example(case=contest(FAR, 1, [0.9] * len(FAR), [0.9] * (len(FAR) - 1) + [1.0]))
@example(case=contest(["a"], 1, [1e-300], [2e-300]))
@example(case=contest(["a"], 1, [0.5], [0.5 + 1e-12]))
@example(case=contest(["a"], 39, *([i / 40] for i in range(1, 41))))
def test_classify_whole_sequence(solution, case):
    """The winner gives the highest probability to the whole text, by the chain rule.

    Hint: Each model gets the whole unpadded history. Probabilities multiply, and do not add.
    """
    lms, tokens, winner = case
    observed = histories(solution.classify, lms, tokens)
    assert_histories(observed[1], [tokens])
    assert_equal(observed[0], winner)


@classify.property
@given(case=contests())
@example(case=contest([], 0, [], []))
def test_classify_ties(solution, case):
    """Of models that give the same probability, the first wins.

    Hint: A later model must do strictly better. All models give an empty text probability 1.
    """
    lms, tokens, winner = case
    assert_equal(solution.classify([*lms, lms[winner]], tokens=tokens), winner)


@classify.property
@pytest.mark.parametrize(
    ("winner", "scores"),
    [
        (1, [[1.0, 0.0], [0.1, 0.1]]),
        (1, [[None, 1.0], [0.1, 0.1], [1.0, None]]),
        (1, [[1.0, None], [1e-100, 1e-100]]),
        (0, [[0.0, 0.0], [0.0, 0.0]]),
        (0, [[None, None], [0.9, None], [0.0, 0.9]]),
    ],
)
def test_classify_impossible(solution, winner, scores):
    """A model that gives probability 0 loses to any other, and if all do, the first wins.

    Hint: A token that is not in the dict has probability 0. No score is greater than itself.
    """
    lms, tokens, _ = contest(["a", "cat"], winner, *scores)
    assert_equal(solution.classify(lms, tokens), winner)


@classify.property
@pytest.mark.parametrize(("repeats", "winner"), [(600, 1), (1400, 2)])
def test_classify_long_text(solution, repeats, winner):
    """It tells models apart on 2,000 tokens.

    Hint: Every product of that many probabilities underflows to 0, which looks like a tie.
    """
    tokens = ["a"] * repeats + ["b", "a"] * ((LONG - repeats) // 2)
    assert_equal(solution.classify([sticky(0.5), sticky(0.4), sticky(0.6)], tokens), winner)


@classify.property
def test_classify_has_no_floor(solution):
    """A text that is possible, however unlikely, beats one that is not.

    Hint: Only -inf is below every score.
    """
    lms = [Table({}, {"a": 1.0}), *(Table({}, {"a": p, "b": 1.0}) for p in (1e-300, 1e-299))]
    assert_equal(solution.classify(lms, ["a"] * LONG + ["b"]), 2)


test_classify_rules = classify.rules(
    contests().map(lambda case: call(*case[:2])),
    examples=[call([along(["a"], [None]), along(["a"], [0.5])], ["a"])],
    only=PURE,
)
