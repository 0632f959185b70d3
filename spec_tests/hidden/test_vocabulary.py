import itertools

from hypothesis import example, given, settings
from hypothesis import strategies as st

from nnspec.testing import assert_equal, oracle

from ..test_vocabulary import MANY_PAIRS, bpe_encode, bpe_train, bpe_vocab, texts

# It takes over fifty merges, and its words are longer than the drawn ones.
PROSE = (
    "She sells sea-shells by the sea-shore; the shells she sells are sea-shells, surely.\n"
    "Peter Piper picked 12 pecks of pickled peppers: antidisestablishmentarianism!"
)
# What tokenizers use as markers and separators is ordinary text here, and a run may be long.
MARKERS = "a</w> </w>a ##a a@@ a|b a,b ▁a Ġa a\0b <UNK> " + "z" * 70


def joined(tokens, pair):
    tokens, i = list(tokens), 0
    while i < len(tokens):
        if tuple(tokens[i : i + 2]) == pair:
            tokens[i : i + 2] = ["".join(pair)]
        i += 1
    return tokens


def trained(text, count):
    """The merges, and the words as they leave them."""
    words, merges = [list(word) for word in text.split()], []
    while len(merges) < count and (pairs := [p for w in words for p in itertools.pairwise(w)]):
        merges.append(max(pairs, key=pairs.count))
        words = [joined(word, merges[-1]) for word in words]
    return merges, words


def vocabulary(text, size):
    characters = sorted(set("".join(text.split())))
    return characters + ["".join(pair) for pair in trained(text, size - len(characters))[0]]


@bpe_train.property
@given(text=texts(most=8), count=st.integers(2, 25))
@example(text=PROSE, count=200)
@example(text=MARKERS, count=200)
@example(text=" ".join(MANY_PAIRS), count=10**4)
def test_bpe_train_any_text(solution, text, count):
    """Every merge is right, however long the training goes on.

    Hint: Ties go by first appearance in the text as it is now segmented, in every round.
    """
    assert_equal(solution.bpe_train(text, count), oracle(trained, text, count)[0])


@bpe_vocab.property
@given(text=texts(most=8), size=st.integers(1, 25))
@example(text=PROSE, size=200)
@example(text=MARKERS, size=200)
@example(text=" ".join(MANY_PAIRS), size=10**4)
def test_bpe_vocab_any_text(solution, text, size):
    """The whole list is right, for any text and size.

    Hint: After the characters, each merge of `bpe_train` adds one token.
    """
    assert_equal(solution.bpe_vocab(text, size), oracle(vocabulary, text, size))


@st.composite
def trainings(draw):
    """The merges that a text gives, with one of its longest words as they leave it."""
    text = draw(st.one_of(texts(most=8), st.just(PROSE)))
    merges, words = trained(text, draw(st.integers(1, 50 if text == PROSE else 10)))
    return merges, draw(st.sampled_from(sorted(words, key=lambda word: -len("".join(word)))[:5]))


@bpe_encode.property
@settings(max_examples=20)
@given(training=trainings())
def test_bpe_encode_repeats_the_training(solution, training):
    """A word of the training text is split just as training left it.

    Hint: Make the same merges as training did, in the same order.
    """
    merges, tokens = training
    assert_equal(solution.bpe_encode("".join(tokens), merges), tokens)
