import re

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nnspec.testing import assert_close, assert_equal, oracle

from ..test_classifiers import (
    bayes_models,
    letter_bigram_counts,
    naive_bayes_log_posterior,
    rounding_scale,
)


def counted_by_hand(text):
    symbols = "abcdefghijklmnopqrstuvwxyz ?"
    text, table = re.sub("[^a-z ]", "?", text.lower()), torch.zeros(28, 28)
    for i in range(1, len(text)):
        table[symbols.index(text[i - 1]), symbols.index(text[i])] += 1
    return table.flatten()


# Code points by number: Hypothesis takes seconds to build its table of all characters.
any_characters = st.lists(st.integers(0, 127) | st.integers(0, 0x5FF), max_size=40).map(
    lambda points: "".join(map(chr, points))
)


@letter_bigram_counts.property
@given(text=any_characters | st.text("etaoinETAzZ   ,.\n", max_size=60))
def test_letter_bigram_counts_any_text(solution, text):
    """Every count is right for any text.

    Hint: Lower the whole text first, and then give each character its symbol.
    """
    assert_equal(solution.letter_bigram_counts(text), oracle(counted_by_hand, text))


def by_bayes_rule(X, log_prior, pixel_prob):
    p = pixel_prob.double()
    log_joint = log_prior + torch.where(X[:, None] == 1, p, 1 - p).log().sum(2)
    return log_joint - log_joint.logsumexp(1, keepdim=True)


def assert_follows_bayes_rule(solution, case):
    result = solution.naive_bayes_log_posterior(*case)
    assert_close(result, oracle(by_bayes_rule, *case), scale=rounding_scale(*case))


@naive_bayes_log_posterior.property
@given(case=bayes_models())
def test_naive_bayes_log_posterior_any_model(solution, case):
    """Every value is right for any numbers of rows, classes and pixels.

    Hint: The result has one row for each row of X, and one column for each class.
    """
    assert_follows_bayes_rule(solution, case)


@naive_bayes_log_posterior.property
@settings(max_examples=3)
@given(case=bayes_models((2, 3, 784)))
def test_naive_bayes_log_posterior_of_images(solution, case):
    """Every value is right for images of 784 pixels that fit no class well.

    Hint: The probability of such an image is too small even for float64. Its log is not.
    """
    assert_follows_bayes_rule(solution, case)
