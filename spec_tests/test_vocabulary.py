import itertools
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nnspec.testing import Exercise, assert_equal, call, rng

UNK = "<UNK>"
SLIDE = "This is the cat that I think is cute."
# Both are in code-point order.
WORDS = ["!", "10", "9", "The", "Zoo", "a", "an", "cat", "the", "zoo", "éa"]
CHARACTERS = "\t\n !19<AZaez\xa0Éßé\u0301אבש中\ufb01🐈😀"
# Few letters give many ties and runs.
ALPHABETS = ["ab", "ab", "abc", "abc", "aab", "abcd", "aAbB", "a.\\_", "ßÉé😀"]
# In code-point order too: tokens that invite tidying, and more characters than a byte can number.
ODD_WORDS = ["", " ", "<PAD>", "<unk>", "A", "a", "a ", "a b", "\ufb01", "😀"]
MANY = [chr(0x4E00 + i) for i in range(1100)]
MANY_PAIRS = [left + right for left, right in zip(MANY[:130], MANY[130:260], strict=True)][::-1]
# Each of these is white space to `str.split`.
GAPS = "a\r\nb\x0bc\x0cd\xa0e\u2003fg"
PURE = ("unchanged", "stateless")


def pick(items, low, high):
    """From `low` to `high` of the items, with repeats."""
    return [items[i] for i in rng().integers(len(items), size=rng().integers(low, high + 1))]


def shuffled(items):
    return [items[i] for i in rng().permutation(len(items))]


def numbered(tokens):
    return dict(zip([UNK, *tokens], itertools.count()))


def strings(result):
    """The result as a list, once it is known to hold strings."""
    assert isinstance(result, list | tuple) and all(isinstance(each, str) for each in result), (
        "Expected a list of strings."
    )
    return list(result)


@st.composite
def texts(draw, most=5):
    """A few short words. Some are repeated, and some gaps are not a single space."""
    alphabet = draw(st.sampled_from(ALPHABETS))
    words = ["".join(pick(alphabet, 1, 7)) for _ in range(draw(st.integers(1, most)))]
    words = shuffled(words + pick(words, 0, 2))
    gaps = draw(st.sampled_from([[" "], [" "], [" ", "  ", "\n", "\t"]]))
    return "".join(word + pick(gaps, 1, 1)[0] for word in words).removesuffix(" ")


build_vocab = Exercise("build_vocab")


@st.composite
def corpora(draw):
    """Tokens, made from the ranking that comes with them."""
    counts = draw(st.sampled_from([[1], [2, 1], [3, 2, 1], [11, 2, 1]]))
    places = rng().integers(len(counts) + draw(st.integers(1, 4)), size=len(WORDS))
    groups = [list(itertools.compress(WORDS, places == i)) for i in range(len(counts))]
    tokens = [word for group, count in zip(groups, counts, strict=True) for word in group * count]
    return shuffled(tokens), list(itertools.chain(*groups))


@build_vocab.basic
@given(words=st.permutations(["a", "cat", "sat", "the"]))
def test_build_vocab_basic(solution, words):
    """After "<UNK>", the ids go by falling count.

    Hint: "<UNK>" has id 0, so the most frequent token has id 1.
    """
    a, b, c, _ = words
    assert_equal(solution.build_vocab([c, b, a, a, b, a], 10), numbered([a, b, c]))


@build_vocab.property
@given(corpus=corpora())
@example(corpus=(["the", "a", "Zoo", "an"], ["Zoo", "a", "an", "the"]))
@example(corpus=([], []))
@example(corpus=(ODD_WORDS[::-1], ODD_WORDS))
@example(corpus=(["a"] * 1000 + ["b"] * 1001 + ["c"], ["b", "a", "c"]))
def test_build_vocab_ties(solution, corpus):
    """Tokens with the same count come in code-point order, wherever they first appear.

    Hint: `Counter.most_common` leaves ties in order of appearance. Counts fall, but strings rise.
    """
    tokens, ranking = corpus
    assert_equal(solution.build_vocab(tokens, 100), numbered(ranking))


@build_vocab.property
@given(corpus=corpora(), max_size=st.integers(1, 6))
@example(corpus=(["a"], ["a"]), max_size=1)
@example(corpus=(["the", "cat", "a"], ["a", "cat", "the"]), max_size=2)
@example(corpus=(MANY[::-1], MANY), max_size=1050)
@example(corpus=(["b", "a"], ["a", "b"]), max_size=3)
def test_build_vocab_cut_off(solution, corpus, max_size):
    """At most max_size entries are kept, "<UNK>" among them.

    Hint: Settle the ties before you cut the list.
    """
    tokens, ranking = corpus
    assert_equal(solution.build_vocab(tokens, max_size), numbered(ranking[: max_size - 1]))


@build_vocab.property
@given(corpus=corpora(), times=st.integers(1, 4), max_size=st.integers(1, 8))
@example(corpus=(["a"], ["a"]), times=2, max_size=2)
@example(corpus=([], []), times=1, max_size=2)
def test_build_vocab_unk_in_the_text(solution, corpus, times, max_size):
    """If "<UNK>" is among the tokens, it keeps id 0 and takes no other token's place.

    Hint: Leave it out of the ranking before you cut the list.
    """
    tokens, ranking = corpus
    result = solution.build_vocab([UNK] * times + tokens, max_size=max_size)
    assert_equal(result, numbered(ranking[: max_size - 1]))


test_build_vocab_rules = build_vocab.rules(
    st.builds(lambda corpus, size: call([*corpus[0], UNK], size), corpora(), st.integers(1, 8)),
    only=PURE,
)

char_vocab = Exercise("char_vocab")


@st.composite
def spellings(draw, alphabet):
    """A text, made from the ordered characters that come with it."""
    places = rng().choice(len(alphabet), draw(st.integers(2, 6)), replace=False)
    characters = [character for i, character in enumerate(alphabet) if i in places]
    return "".join(shuffled(characters + pick(characters, 0, 4))), characters


@char_vocab.basic
@given(spelling=spellings("abcdefgh"))
def test_char_vocab_basic(solution, spelling):
    """After "<UNK>", each letter has one id, in alphabetical order.

    Hint: How often a letter occurs, and where, does not matter.
    """
    text, characters = spelling
    assert_equal(solution.char_vocab(text), numbered(characters))


@char_vocab.property
@given(spelling=spellings(CHARACTERS))
@example(spelling=("שלום", "ולםש"))
@example(spelling=("ée\u0301", "eé\u0301"))
@example(spelling=("😀\ufb01", "\ufb01😀"))
@example(spelling=("".join(MANY[::-1]), MANY))
@example(spelling=("\ufeff\u200d\r\0", "\0\r\u200d\ufeff"))
def test_char_vocab_any_script(solution, spelling):
    """Hebrew, accents and emoji are characters like any other.

    Hint: Work on the string as it is, without encoding or normalising it.
    """
    text, characters = spelling
    assert_equal(solution.char_vocab(text), numbered(characters))


@char_vocab.property
@pytest.mark.parametrize(
    ("text", "characters"),
    [("", ""), ("a", "a"), (" aZ!\n", "\n !Za"), ("aA", "Aa"), (UNK, "<>KNU")],
)
def test_char_vocab_keeps_everything(solution, text, characters):
    """Capitals, punctuation and white space all count, and an empty text gives "<UNK>" alone.

    Hint: Do not lower, strip or split the text.
    """
    assert_equal(solution.char_vocab(text), numbered(characters))


test_char_vocab_rules = char_vocab.rules(texts().map(call), only=("stateless",))

encode_tokens = Exercise("encode_tokens")


@st.composite
def encodings(draw, unknown):
    """Tokens and a vocabulary in any order, made from the ids that come with them."""
    words, size = shuffled(WORDS), draw(st.integers(0, 5))
    known, strange = [UNK, *words[:size]], words[size:] if unknown else [UNK]
    ids = pick(range(size + 1), 1, 6)
    tokens = [known[i] if i else pick(strange, 1, 1)[0] for i in ids]
    return tokens, dict(shuffled(list(numbered(known[1:]).items()))), ids


@encode_tokens.basic
@given(ids=st.lists(st.integers(1, 3), min_size=2, max_size=3, unique=True))
def test_encode_tokens_basic(solution, ids):
    """Each known token becomes its id.

    Hint: Return a list of ints, in the order of the tokens.
    """
    words = ["the", "cat", "sat"]
    assert_equal(solution.encode_tokens([words[i - 1] for i in ids], numbered(words)), ids)


@encode_tokens.property
@given(case=encodings(unknown=False))
@example(case=([], {UNK: 0}, []))
@example(case=(["The", "the", "The"], {"The": 2, UNK: 0, "the": 1}, [2, 1, 2]))
@example(case=(ODD_WORDS, numbered(ODD_WORDS), list(range(1, 11))))
@example(case=(MANY, numbered(MANY), list(range(1, 1101))))
def test_encode_tokens_any_vocabulary(solution, case):
    """There is one id for each token, repeats included, whatever the order of the vocabulary.

    Hint: An id is a value of the dict, not the position of a key.
    """
    tokens, vocab, ids = case
    assert_equal(solution.encode_tokens(tokens, vocab), ids)


@encode_tokens.property
@given(case=encodings(unknown=True))
@example(case=(["The", "the"], {UNK: 0, "the": 1}, [0, 1]))
@example(case=(["", " a", "A", "a"], numbered(["a"]), [0, 0, 0, 1]))
@example(case=(["a"], numbered(["A"]), [0]))
def test_encode_tokens_unknown(solution, case):
    """A token that is not in the vocabulary becomes 0.

    Hint: It keeps its place in the list. "The" and "the" are different tokens.
    """
    tokens, vocab, ids = case
    assert_equal(solution.encode_tokens(tokens, vocab=vocab), ids)


test_encode_tokens_rules = encode_tokens.rules(
    encodings(unknown=True).map(lambda case: call(*case[:2])), only=PURE
)

popular_bigrams = Exercise("popular_bigrams")


def assert_most_popular(bigrams, text, count):
    """Check that these are the text's `count` leading bigrams, by comparing each with the rest."""
    found = re.findall(r"(?=(\S\S))", text)
    rest = dict.fromkeys(found)
    wanted = min(count, len(rest))
    assert len(bigrams) == wanted, f"Expected {wanted} pair(s) of characters, got {len(bigrams)}."
    for bigram in bigrams:
        assert bigram in rest, f"{bigram!r} is given twice, or is not two characters of one word."
        del rest[bigram]
        for other in rest:
            mine, theirs = found.count(bigram), found.count(other)
            assert mine >= theirs, (
                f"{other!r} should beat {bigram!r}: it occurs {theirs} times against {mine}."
            )
            assert mine > theirs or text.find(bigram) < text.find(other), (
                f"{other!r} should beat {bigram!r}: it is as frequent, and appears first."
            )


@popular_bigrams.basic
@pytest.mark.parametrize(
    ("text", "expected"), [("cat hat that", ["at", "ha"]), ("bin win wind", ["in", "wi"])]
)
def test_popular_bigrams_basic(solution, text, expected):
    """The two most frequent pairs of letters come back, the more frequent first.

    Hint: Return the two-letter strings alone, without their counts.
    """
    assert_equal(solution.popular_bigrams(text, 2), expected)


@popular_bigrams.property
@pytest.mark.parametrize("count", [3, 5])
def test_popular_bigrams_of_the_slide(solution, count):
    """The slide's sentence gives th, is, hi, and then at, he.

    Hint: Nothing is merged here. "hi" and "at" occur twice each, and "hi" appears first.
    """
    assert_equal(solution.popular_bigrams(SLIDE, count), ["th", "is", "hi", "at", "he"][:count])


@popular_bigrams.property
@given(text=texts(), count=st.integers(1, 6))
@example(text="bc aaa", count=1)
@example(text="ab cd cd", count=1)
@example(text="aaa bc bc", count=1)
@example(text="Éß a.\nb", count=5)
@example(text="ab CD", count=2)
@example(text="CD ab cd AB", count=2)
@example(text="xİ ΟΣ", count=5)
@example(text=GAPS, count=5)
@example(text="ab " * 300 + "cd " * 301, count=1)
@example(text=" ".join(MANY_PAIRS), count=120)
def test_popular_bigrams_any_text(solution, text, count):
    """Bigrams of the lower-cased words come by falling count, and ties by first appearance.

    Hint: `str.count` misses overlaps, and `split(" ")` misses tabs and line feeds.
    """
    assert_most_popular(strings(solution.popular_bigrams(text, count)), text.lower(), count)


@popular_bigrams.property
@pytest.mark.parametrize(
    ("text", "count", "expected"),
    [("", 2, []), ("a b c", 2, []), ("abc", 0, []), ("abc", 9, ["ab", "bc"])],
)
def test_popular_bigrams_few(solution, text, count, expected):
    """A text may have fewer bigrams than are asked for, and count may be 0.

    Hint: A word of one letter has no bigram.
    """
    assert_equal(solution.popular_bigrams(text, count=count), expected)


test_popular_bigrams_rules = popular_bigrams.rules(
    st.builds(call, texts(), st.integers(1, 6)), only=("stateless",)
)

bpe_train = Exercise("bpe_train", points=3)
# No alphabet has this letter, so it can stand for a merged token.
FRESH = "Z"


def pairs(result):
    """The result as a list of tuples, once it is known to hold pairs of strings."""
    assert isinstance(result, list | tuple) and all(
        isinstance(pair, list | tuple) and [type(part) for part in pair] == [str, str]
        for pair in result
    ), "Expected a list of (left, right), where both are strings."
    return [tuple(pair) for pair in result]


@bpe_train.basic
@pytest.mark.parametrize(
    ("text", "merges"),
    [("cat hat that", [("a", "t"), ("h", "at")]), ("go got goth", [("g", "o"), ("go", "t")])],
)
def test_bpe_train_basic(solution, text, merges):
    """The most frequent pair is merged, and the new token can be part of the next merge.

    Hint: Keep each word as a list of tokens, and count again after each merge.
    """
    assert_equal(solution.bpe_train(text, 2), merges)


@bpe_train.property
@pytest.mark.parametrize(
    ("text", "merges"),
    [
        (SLIDE.lower(), [("t", "h"), ("i", "s"), ("a", "t")]),
        (SLIDE.lower(), [("t", "h"), ("i", "s"), ("a", "t"), ("th", "is"), ("th", "e")]),
        (SLIDE, [("i", "s"), ("t", "h"), ("a", "t"), ("T", "h")]),
    ],
)
def test_bpe_train_on_the_slides_sentence(solution, text, merges):
    """In lower case the slide's sentence gives th, is, at, and not the slide's th, is, hi.

    Hint: Once th is a token, no (h, i) is left. With its capital T, the sentence starts with is.
    """
    assert_equal(solution.bpe_train(text, len(merges)), merges)


@bpe_train.property
@given(text=texts())
@example(text="bc aaa")
@example(text="ab cd cd")
@example(text="bc ab de")
@example(text="aaa bc bc")
@example(text="ab CD")
@example(text="CD ab")
@example(text="Cd ab cd ab cd")
@example(text=GAPS)
@example(text="ab " * 300 + "cd " * 301)
def test_bpe_train_first_merge(solution, text):
    """The first merge is the most frequent pair inside the words, and of ties the first to appear.

    Hint: Overlaps and repeated words count, and case is kept.
    """
    merges = pairs(solution.bpe_train(text, num_merges=1))
    assert all(left and right for left, right in merges), "A part of a merge is empty."
    assert_most_popular([left + right for left, right in merges], text, 1)


@bpe_train.property
@given(text=texts().filter(lambda text: re.search(r"\S\S", text)), count=st.integers(1, 10))
@example(text="aaa", count=1)
@example(text="abab", count=1)
@example(text="ab ab ab bc bc abc", count=2)
def test_bpe_train_goes_on_from_the_merged_text(solution, text, count):
    """After the first merge, training goes on as if the new token were a letter of its own.

    Hint: Merge everywhere, from left to right. Only whole tokens match: (b, c) is not in ab, c.
    """
    merges = pairs(solution.bpe_train(text, count + 1))
    assert merges, "There is a pair to merge, but no merge came back."
    token = "".join(merges[0])
    rest = pairs(solution.bpe_train(text.replace(token, FRESH), count))
    expected = [tuple(part.replace(FRESH, token) for part in pair) for pair in rest]
    assert merges[1:] == expected, (
        f"After {merges[0]} come {merges[1:]}. "
        f"But with {FRESH} written for {token!r}, your own merges stand for {expected}."
    )


@bpe_train.property
@given(text=texts(), count=st.integers(0, 6))
@example(text="abc", count=0)
def test_bpe_train_fewer_merges_give_a_prefix(solution, text, count):
    """Asking for fewer merges gives the start of the same list.

    Hint: num_merges counts merges, not the tokens of a vocabulary.
    """
    few, many = solution.bpe_train(text, count), solution.bpe_train(text, 50)
    assert_equal(pairs(few), pairs(many)[:count], what=f"{count} merge(s)")


@bpe_train.property
@pytest.mark.parametrize(
    ("text", "merges"),
    [
        ("", []),
        (" a b\n", []),
        ("aaa", [("a", "a"), ("aa", "a")]),
        ("aaaa", [("a", "a"), ("aa", "aa")]),
        ("aaaaa", [("a", "a"), ("aa", "aa"), ("aaaa", "a")]),
        ("abc ab", [("a", "b"), ("ab", "c")]),
    ],
)
def test_bpe_train_runs_out_of_pairs(solution, text, merges):
    """Training goes on until each word is one token, and then stops early.

    Hint: A pair that occurs once is still merged. A run a, a, a becomes aa, a.
    """
    assert_equal(solution.bpe_train(text, 9), merges)


test_bpe_train_rules = bpe_train.rules(
    st.builds(call, texts(), st.integers(1, 6)), only=("stateless",)
)

bpe_vocab = Exercise("bpe_vocab")


def letters(text):
    return set(re.findall(r"\S", text))


@bpe_vocab.basic
@pytest.mark.parametrize(
    ("text", "vocab"),
    [("cat hat that", ["a", "c", "h", "t", "at"]), ("go got", ["g", "o", "t", "go"])],
)
def test_bpe_vocab_basic(solution, text, vocab):
    """The letters come in alphabetical order, and then the first merged token.

    Hint: `size` counts the letters too, and the space is not one of them.
    """
    assert_equal(solution.bpe_vocab(text, len(vocab)), vocab)


@bpe_vocab.property
@pytest.mark.parametrize(
    ("text", "size", "vocab"),
    [
        (SLIDE.lower(), 14, [*".acehiknstu", "th", "is", "at"]),
        (SLIDE, 16, [*".ITacehiknstu", "is", "th", "at"]),
        ("aaa", 9, ["a", "aa", "aaa"]),
        ("bc aaa", 4, ["a", "b", "c", "aa"]),
        ("aaa bc bc", 4, ["a", "b", "c", "aa"]),
        ("ab cd cd", 9, [*"abcd", "cd", "ab"]),
        ("", 3, []),
    ],
)
def test_bpe_vocab_worked_examples(solution, text, size, vocab):
    """Merged tokens come in the order of their merges: th, is, at for the slide's sentence.

    Hint: They follow `bpe_train`, not `popular_bigrams`, and they are not sorted.
    """
    assert_equal(solution.bpe_vocab(text, size=size), vocab)


@bpe_vocab.property
@given(text=texts(), size=st.integers(1, 12))
@example(text="cab", size=1)
@example(text="b\tA\na", size=3)
@example(text=GAPS, size=9)
@example(text="ab", size=2)
@example(text="".join(MANY[:300]), size=1)
def test_bpe_vocab_characters_and_size(solution, text, size):
    """All the words' characters come first, and merges fill the list until size or the last pair.

    Hint: No character is cut off, however small `size` is. White space is no part of a word.
    """
    vocab, characters = strings(solution.bpe_vocab(text, size)), letters(text)
    start = vocab[: len(characters)]
    assert set(start) == characters and all(a < b for a, b in itertools.pairwise(start)), (
        f"The list should start with the words' {len(characters)} characters in code-point order."
    )
    assert len(set(vocab)) == len(vocab), "A token is listed twice."
    assert len(vocab) <= max(size, len(characters)), "There are merged tokens beyond `size`."
    assert len(vocab) >= size or set(text.split()) <= set(vocab), (
        "The list is shorter than `size`, although a pair is left."
    )


@bpe_vocab.property
@given(text=texts().filter(lambda text: re.search(r"\S\S", text)), count=st.integers(1, 8))
@example(text="ab ab ab bc bc abc", count=2)
def test_bpe_vocab_follows_the_merges(solution, text, count):
    """The most frequent pair is the first merged token, and the rest treat it as one letter.

    Hint: Each merge of `bpe_train` on the same text adds one token.
    """

    def merged(text, count):
        start = len(letters(text))
        return strings(solution.bpe_vocab(text, start + count))[start:]

    tokens = merged(text, count + 1)
    assert_most_popular(tokens[:1], text, 1)
    rest = merged(text.replace(tokens[0], FRESH), count)
    expected = [token.replace(FRESH, tokens[0]) for token in rest]
    assert tokens[1:] == expected, (
        f"After {tokens[0]!r} come {tokens[1:]}. "
        f"But with {FRESH} written for it, your own tokens stand for {expected}."
    )


test_bpe_vocab_rules = bpe_vocab.rules(
    st.builds(call, texts(), st.integers(1, 12)), only=("stateless",)
)

bpe_encode = Exercise("bpe_encode", points=2)


def objection(tokens, merges):
    """Undo the merges from last to first, and say why they cannot have given these tokens."""
    for left, right in reversed(merges):
        neighbours = list(itertools.pairwise(tokens))
        if (left, right) in neighbours:
            return f"Undone as far as the merge {left, right}, it is {tokens}: that pair is left."
        if left == right and (left, left + right) in neighbours:
            return f"The merge {left, right} was not made from left to right."
        undo = {left + right: (left, right)}
        tokens = [part for token in tokens for part in undo.get(token, [token])]
    return next((f"No merge makes {token!r}." for token in tokens if len(token) != 1), None)


@st.composite
def tokenizers(draw, unseen=""):
    """A word, and merges that training can give: each joins tokens that can be neighbours."""
    known, merges = list(dict.fromkeys(draw(st.sampled_from(ALPHABETS)))), []
    for _ in range(draw(st.integers(1, 10))):
        left, right = pick(known, 2, 2)
        if len(left + right) <= 5 and not objection([left, right], merges):
            merges.append((left, right))
            known.append(left + right)
    pieces = pick(known, 2, 6) + (pick(unseen, 1, 2) if unseen else [])
    return "".join(shuffled(pieces)), merges


@bpe_encode.basic
@pytest.mark.parametrize(
    ("word", "tokens"), [("that", ["th", "at"]), ("cats", ["cat", "s"]), ("hat", ["h", "at"])]
)
def test_bpe_encode_basic(solution, word, tokens):
    """The merges join a word's letters into tokens.

    Hint: Start from a list of the letters. A merge may use the token that an earlier one made.
    """
    assert_equal(solution.bpe_encode(word, [("a", "t"), ("t", "h"), ("c", "at")]), tokens)


@bpe_encode.property
@given(case=tokenizers(unseen="xY?ש"))
@example(case=("", [("a", "b")]))
@example(case=("x", [("a", "b")]))
@example(case=("ab", []))
@example(case=("</w>##@@|,▁Ġ_\0", [("#", "#"), ("|", ",")]))
def test_bpe_encode_joins_back(solution, case):
    """The tokens join back to the word, and each is one character or the result of a merge.

    Hint: A character that training never saw is neither dropped nor replaced.
    """
    word, merges = case
    tokens = strings(solution.bpe_encode(word, merges))
    assert "".join(tokens) == word, f"The tokens join to {''.join(tokens)!r}."
    for token in tokens:
        assert len(token) == 1 or token in map("".join, merges), f"No merge makes {token!r}."


@bpe_encode.property
@pytest.mark.parametrize(
    ("word", "merges", "tokens"),
    [
        ("abc", [("b", "c"), ("a", "b")], ["a", "bc"]),
        ("abc", [("a", "b"), ("b", "c")], ["ab", "c"]),
        ("abcd", [("b", "c"), ("a", "b"), ("c", "d")], ["a", "bc", "d"]),
        ("abcd", [("c", "d"), ("a", "b"), ("ab", "c")], ["ab", "cd"]),
        ("aaa", [("a", "a")], ["aa", "a"]),
        ("this", [("t", "h"), ("i", "s"), ("a", "t")], ["th", "is"]),
    ],
)
def test_bpe_encode_is_not_longest_match(solution, word, merges, tokens):
    """Where two merges want the same letter, the earlier merge wins, not the longer or leftmost.

    Hint: Follow the order of the list. Only whole tokens match: (b, c) is not in ab, c.
    """
    assert_equal(solution.bpe_encode(word, merges=merges), tokens)


@bpe_encode.property
@given(case=st.one_of(tokenizers(), tokenizers(unseen="xY?ש")))
@example(case=("abab", [("c", "d"), ("a", "b")]))
@example(case=("aaaaa", [("a", "a"), ("aa", "a")]))
@example(case=("ab" * 150 + "a", [("a", "b"), ("ab", "ab")]))
@example(case=(MANY_PAIRS[-1] + MANY_PAIRS[0], [tuple(pair) for pair in MANY_PAIRS]))
@example(case=("AbaBab", [("a", "b"), ("A", "b")]))
def test_bpe_encode_any_merges(solution, case):
    """Each merge in its turn is made everywhere in the word, from left to right.

    Hint: A merge may apply several times, or not at all. Go on to the next one either way.
    """
    word, merges = case
    tokens = strings(solution.bpe_encode(word, merges))
    assert "".join(tokens) == word, f"The tokens join to {''.join(tokens)!r}."
    problem = objection(tokens, merges)
    assert not problem, problem


test_bpe_encode_rules = bpe_encode.rules(tokenizers().map(lambda case: call(*case)), only=PURE)
