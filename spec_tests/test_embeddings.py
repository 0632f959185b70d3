import functools
import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

from nnspec.sandbox.observers import twice
from nnspec.testing import (
    Exercise,
    assert_close,
    assert_equal,
    assert_shape,
    build,
    call,
    fit,
    float_dtypes,
    gradients,
    oracle,
    randint,
    randn,
    rng,
    seeds,
    shapes,
    sizes,
)

DAGC = torch.tensor([3, 0, 6, 2])
SLIDE_TABLE = torch.tensor(
    [
        [-0.32, 0.09, 0.33, -0.44],
        [0.29, 0.02, -0.46, -0.39],
        [-0.46, 0.24, -0.16, 0.08],
        [-0.15, -0.31, 0.34, 0.00],
        [-0.10, -0.37, 0.01, 0.40],
        [-0.28, -0.26, -0.24, 0.31],
        [-0.32, -0.42, -0.21, 0.18],
        [0.00, 0.01, 0.06, 0.14],
    ]
)
"""The embeddings of A to H."""
ID_SHAPES = [(1,), (4,), (1, 1), (1, 3), (3, 1), (2, 5), (2, 1, 3), (3, 4, 2)]
BIG_TABLE = torch.randn(300, 70, generator=torch.Generator().manual_seed(0))


@st.composite
def lookups(draw, min_dims=1):
    """Ids, and a table with a row for each id of the vocabulary."""
    V, d = draw(sizes(2, 1, 7))
    ids = randint(0, V, *draw(shapes(min_dims, 3)))
    scale = draw(st.sampled_from([0.1, 1, 100]))
    return ids, randn(V, d, dtype=draw(float_dtypes()), scale=scale)


def encodings(min_dims=1):
    """Ids, and the size of the vocabulary."""
    return lookups(min_dims=min_dims).map(lambda case: (case[0], len(case[1])))


def with_every_shape(test):
    """Add fixed lookups: an axis of size 1 in each place, one word, and one number a word.

    Then a square table, tables of zeros and of huge values, and many ids from a large vocabulary.
    """
    tables = [SLIDE_TABLE, SLIDE_TABLE[:1], SLIDE_TABLE[:, :1]]
    for shape in ID_SHAPES:
        for E in tables:
            ids = (3 * torch.arange(math.prod(shape)) + 2).reshape(shape) % len(E)
            test = example(case=(ids, E.contiguous()))(test)
    for E in (SLIDE_TABLE[:4], torch.zeros(4, 4), 1e12 * SLIDE_TABLE):
        test = example(case=(torch.arange(16).view(4, 4) // 5, E))(test)
    test = example(case=(299 - 2 * torch.arange(70), BIG_TABLE))(test)
    return test


def library_bags(ids, E):
    return F.embedding_bag(ids.reshape(-1, ids.shape[-1]), E, mode="sum").view(*ids.shape[:-1], -1)


def assert_blocks(result, blocks):
    """Check that the last axis of `result` runs through the k vectors of `blocks`: (..., k, n)."""
    *leading, k, n = blocks.shape
    assert_shape(result, (*leading, k * n))
    for j in range(k):
        block = result[..., j * n : (j + 1) * n]
        assert_close(block, blocks[..., j, :], what=f"result[..., {j * n}:{(j + 1) * n}]")


one_hot = Exercise(
    "one_hot",
    forbidden=("torch.one_hot",),
    stand_in="lambda ids, size: F.one_hot(ids, size).float()",
)


@one_hot.basic
@given(ids=st.permutations(range(4)).map(torch.tensor))
def test_one_hot_basic(solution, ids):
    """Each of four ids becomes a row with a single 1, at that id.

    Hint: Positions are counted from 0.
    """
    assert_close(solution.one_hot(ids, 4), oracle(F.one_hot, ids, 4).float())


@one_hot.property
@given(case=lookups(min_dims=0))
@example(case=(torch.tensor(2), SLIDE_TABLE))
@with_every_shape
def test_one_hot_any_shape(solution, case):
    """Ids of any shape, or a single id, gain one last axis of `size` entries.

    Hint: `size` sets the length of that axis, whichever ids occur.
    """
    ids, E = case
    assert_equal(solution.one_hot(ids, size=len(E)), oracle(F.one_hot, ids, len(E)).float())


@one_hot.property
@given(case=lookups(min_dims=0))
@example(case=(torch.tensor([299, 0, 256]), torch.arange(300.0)[:, None]))
@example(case=(torch.tensor(40_001), torch.arange(40_002.0)[:, None]))
def test_one_hot_selects_rows(solution, case):
    """A one-hot vector times a matrix is the id's row of the matrix.

    Hint: All other entries must be exactly 0.
    """
    ids, E = case
    result, rows = solution.one_hot(ids, len(E)), oracle(F.embedding, ids, E)
    assert_shape(result, (*ids.shape, len(E)))
    assert_close(result.to(E.dtype) @ E, rows, what="result @ E")


test_one_hot_rules = one_hot.rules(
    encodings(0).map(lambda case: call(*case)), returns=torch.float32, skip=("gradient",)
)

encode_sum = Exercise("encode_sum")


@encode_sum.basic
def test_encode_sum_basic(solution):
    """Out of the letters A to J, the slide's D, A, G, C give [1, 0, 1, 1, 0, 0, 1, 0, 0, 0].

    Hint: The result has one entry for each word of the vocabulary.
    """
    assert_close(solution.encode_sum(DAGC, 10), torch.tensor([1.0, 0, 1, 1, 0, 0, 1, 0, 0, 0]))
    assert_close(solution.encode_sum(torch.tensor([3, 1]), 4), torch.tensor([0.0, 1, 0, 1]))


@encode_sum.property
@given(case=lookups())
@with_every_shape
def test_encode_sum_any_shape(solution, case):
    """Each sequence gets its own counts, under any number of leading axes.

    Hint: Only the last axis of `ids` is summed over.
    """
    ids, E = case
    expected = oracle(library_bags, ids, torch.eye(len(E)))
    assert_close(solution.encode_sum(ids, size=len(E)), expected)


@encode_sum.property
@settings(max_examples=15)
@given(counts=st.lists(st.integers(0, 4), min_size=1, max_size=5), seed=seeds())
@example(counts=[300, 1], seed=0)
def test_encode_sum_counts_in_any_order(solution, counts, seed):
    """A word that occurs n times gets n, however the words are ordered.

    Hint: Writing to the same index twice in one assignment does not add up.
    """
    counts = torch.tensor([*counts, 2])
    ids = torch.repeat_interleave(counts)
    shuffled = ids[torch.randperm(len(ids), generator=torch.Generator().manual_seed(seed))]
    assert_close(solution.encode_sum(shuffled, len(counts)), counts.float())


test_encode_sum_rules = encode_sum.rules(
    encodings().map(lambda case: call(*case)), returns=torch.float32, skip=("gradient",)
)

encode_concat = Exercise("encode_concat")


@encode_concat.basic
def test_encode_concat_basic(solution):
    """The same two words give different vectors in different orders.

    Hint: The first `size` entries belong to the first word.
    """
    forward, backward = (solution.encode_concat(torch.tensor(ids), 3) for ids in ([2, 0], [0, 2]))
    assert_close(forward, torch.tensor([0.0, 0, 1, 1, 0, 0]))
    assert_close(backward, torch.tensor([1.0, 0, 0, 0, 0, 1]))


@encode_concat.property
@given(case=lookups())
@example(case=(DAGC, torch.zeros(10, 1)))
@with_every_shape
def test_encode_concat_any_shape(solution, case):
    """Block j of the last axis is the one-hot vector of id j, under any number of leading axes.

    Hint: The leading axes stay as they are, also where one has size 1.
    """
    ids, E = case
    result = solution.encode_concat(ids, size=len(E))
    assert_blocks(result, oracle(F.one_hot, ids, len(E)).float())


@encode_concat.property
@given(case=encodings(), seed=seeds())
def test_encode_concat_sums_over_blocks(solution, case, seed):
    """The result times W is a sum of k rows, one from each of the k blocks of W.

    Hint: Position j has the entries from j·size up to (j + 1)·size to itself.
    """
    ids, size = case
    k = ids.shape[-1]
    result = solution.encode_concat(ids, size)
    blocks = torch.randn(k, size, 3, generator=torch.Generator().manual_seed(seed))
    expected = oracle(lambda: sum(blocks[j][ids[..., j]] for j in range(k)))
    assert_shape(result, (*ids.shape[:-1], k * size))
    assert_close(result.float() @ torch.cat([*blocks]), expected, what="result @ W")


test_encode_concat_rules = encode_concat.rules(
    encodings().map(lambda case: call(*case)), returns=torch.float32, skip=("gradient",)
)

embed_sum = Exercise(
    "embed_sum",
    forbidden=("torch.embedding_bag*",),
    stand_in=(
        "lambda ids, E: F.embedding_bag(ids.reshape(-1, ids.shape[-1]), E, mode='sum')"
        ".view(*ids.shape[:-1], -1)"
    ),
)


@embed_sum.basic
def test_embed_sum_basic(solution):
    """With the slide's table, D, A, G, C give the sum of those four rows.

    Hint: The result is as long as one row.
    """
    assert_close(solution.embed_sum(DAGC, SLIDE_TABLE), torch.tensor([-1.25, -0.4, 0.3, -0.18]))


@embed_sum.property
@given(case=lookups())
@with_every_shape
def test_embed_sum_any_shape(solution, case):
    """Each sequence gets the sum of its own rows, repeats included, under any leading axes.

    Hint: After the lookup, the axis of the k words is no longer the last.
    """
    assert_close(solution.embed_sum(*case), oracle(library_bags, *case), scale=5 * case[1])


@embed_sum.property
@given(case=lookups())
@example(case=(torch.tensor([0, 5, 0]), SLIDE_TABLE))
@example(case=(torch.tensor([2, 2, 1]), torch.zeros(3, 3)))
def test_embed_sum_trains_the_rows_used(solution, case):
    """The gradient reaches each row once for every use, and other rows not at all.

    Hint: Compute the result from E itself, not from a detached copy. Row 0 learns too.
    """
    result, expected = gradients(solution.embed_sum, *case), oracle(gradients, library_bags, *case)
    assert_close(result[0], expected[0], scale=100, what="gradient for E")


test_embed_sum_rules = embed_sum.rules(
    lookups().map(lambda case: call(*case)), skip=("gradient",), scale=lambda ids, E: 5 * E
)

embed_concat = Exercise("embed_concat")


@embed_concat.basic
def test_embed_concat_basic(solution):
    """With the slide's table, D, A, G, C give the slide's 16 numbers.

    Hint: All of D's row comes first, then all of A's.
    """
    first_half = [-0.15, -0.31, 0.34, 0.00, -0.32, 0.09, 0.33, -0.44]
    second_half = [-0.32, -0.42, -0.21, 0.18, -0.46, 0.24, -0.16, 0.08]
    assert_close(solution.embed_concat(DAGC, SLIDE_TABLE), torch.tensor(first_half + second_half))


@embed_concat.property
@given(case=lookups())
@with_every_shape
def test_embed_concat_any_shape(solution, case):
    """Block j of the last axis is the row of id j, under any number of leading axes.

    Hint: The leading axes stay as they are, also where one has size 1.
    """
    assert_blocks(solution.embed_concat(*case), oracle(F.embedding, *case))


@embed_concat.property
@given(case=lookups())
@example(case=(torch.tensor([0, 5, 0]), SLIDE_TABLE))
@example(case=(torch.tensor([2, 2, 1]), torch.zeros(3, 3)))
def test_embed_concat_trains_the_rows_used(solution, case):
    """The gradient reaches the rows that were used, and no others.

    Hint: Compute the result from E itself, not from a detached copy. Row 0 learns too.
    """
    ids, E = case
    reached = gradients(solution.embed_concat, ids, E.double())[0].ne(0).any(dim=1)
    assert_equal(reached.nonzero()[:, 0].tolist(), ids.unique().tolist(), what="rows reached")


test_embed_concat_rules = embed_concat.rules(lookups().map(lambda case: call(*case)))


def with_lengths(E, low, high):
    """The same directions, with lengths spread between two powers of ten."""
    lengths = torch.from_numpy(10 ** rng().uniform(low, high, (len(E), 1)))
    return F.normalize(E, dim=1) * lengths.to(E.dtype)


def assert_ranked(ids, k, E, target, left_out):
    """Check that `ids` are k of the rows, and that no row outranks one that comes before it."""
    assert isinstance(ids, list | tuple) and all(type(i) is int for i in ids), (
        f"Expected ids as plain ints, got {ids!r:.200}."
    )
    assert len(ids) == len(set(ids)) == k, f"Expected {k} different ids, got {ids}."
    for i in ids:
        assert 0 <= i < len(E), f"There is no row {i}."
        assert i not in left_out, f"Row {i} was to be left out, but is in the result."
    cosines = F.cosine_similarity(E.double(), target.double()[None], eps=0).tolist()
    # Cosines this close count as tied. A customary 1e-8 beside two short norms moves them too.
    slack = 1e-5 + 2e-8 / float(E.norm(dim=1).min() * target.norm())
    rivals = set(range(len(E))) - set(left_out)
    for i in ids:
        rivals.remove(i)
        for j in sorted(rivals):
            assert cosines[j] <= cosines[i] + slack, (
                f"Row {i}, with cosine {cosines[i]:.4f}, was preferred to row {j}, "
                f"with cosine {cosines[j]:.4f}."
            )


def assert_neighbours(solution, E, index, k):
    assert_ranked(solution.nearest_words(E, index, k), k, E, E[index], [index])


def fan(cosines, length=1.0):
    """Three rows along the first axis, and then rows that have these cosines with them."""
    x = torch.tensor([1, 1, 1, *cosines], dtype=torch.float64)
    return length * torch.stack([x, (1 - x**2).sqrt()], dim=1)


CLOSE_CALLS = [
    fan([middle + 4e-5 * step for step in (-1, 0, 2, 1, -2)], length)
    for middle, length in [(0.5, 1), (0.9999, 1), (-0.9999, 1e12)]
]


nearest_words = Exercise("nearest_words")


@st.composite
def searches(draw, lengths=(-0.3, 0.3), widths=(2, 6), dtype=None):
    V, d = draw(st.integers(2, 12)), draw(st.integers(*widths))
    E = with_lengths(randn(V, d, dtype=dtype or draw(float_dtypes())), *lengths)
    return E, draw(st.integers(0, V - 1)), draw(st.integers(1, V - 1))


@nearest_words.basic
def test_nearest_words_basic(solution):
    """Among vectors of equal length, the two at the smallest angles come back, the nearer first.

    Hint: A word is not its own neighbour.
    """
    E = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.6, 0.8], [-0.8, 0.6], [0.8, 0.6]])
    first, second = solution.nearest_words(E, 0, 2), solution.nearest_words(E, 3, 2)
    assert_equal(first, [4, 2])
    assert_equal(second, [1, 2])


@nearest_words.property
@given(case=searches())
@example(case=(SLIDE_TABLE, 2, 0))
@example(case=(SLIDE_TABLE, 7, 7))
@example(case=(SLIDE_TABLE[:1], 0, 0))
@example(case=(BIG_TABLE, 299, 299))
@example(case=(CLOSE_CALLS[0], 0, 7))
@example(case=(CLOSE_CALLS[1], 0, 7))
@example(case=(CLOSE_CALLS[2], 0, 7))
def test_nearest_words_any_k(solution, case):
    """Any number of words, from none to all the others, comes in order of falling cosine.

    Hint: A negative cosine is less than a small positive one. `index` is never in the list.
    """
    assert_neighbours(solution, *case)


@nearest_words.property
@given(case=st.one_of(searches((-2.99, 3)), searches((-2.99, -2))))
def test_nearest_words_ignores_lengths(solution, case):
    """Only directions count, however long or short the rows are.

    Hint: Neither the dot product nor the distance is the cosine.
    """
    assert_neighbours(solution, *case)


@nearest_words.property
@pytest.mark.parametrize("index", range(6))
@pytest.mark.parametrize("width", [1, 2])
def test_nearest_words_with_ties(solution, index, width):
    """A row that points the same way as the word, or the opposite way, is a word like any other.

    Hint: The word itself need not be first in a ranking, and a true cosine can be -1.
    """
    E = F.pad(torch.tensor([[1.0], [-2.0], [1.0], [4.0], [-1.0], [-2.0]]), (0, width - 1))
    results = [solution.nearest_words(E, index, k) for k in (2, 5)]
    for result, k in zip(results, (2, 5), strict=True):
        assert_ranked(result, k, E, E[index], [index])


test_nearest_words_rules = nearest_words.rules(
    searches(widths=(3, 6), dtype=torch.float64).map(lambda case: call(*case)),
    skip=("dtype", "gradient"),
)

analogy = Exercise("analogy")


def wanted(E, a, b, c):
    """The point that the docstring defines."""
    return E[b].double() - E[a].double() + E[c].double()


def assert_completes(solution, E, a, b, c):
    assert_ranked([solution.analogy(E, a, b, c)], 1, E, wanted(E, a, b, c), [a, b, c])


def questions(lengths=(-0.2, 0.2), widths=(2, 6), dtype=None):
    """A table and three ids whose rows do not nearly cancel."""

    @st.composite
    def any_question(draw):
        V, d = draw(st.integers(4, 14)), draw(st.integers(*widths))
        E = with_lengths(randn(V, d, dtype=dtype or draw(float_dtypes())), *lengths)
        return E, *draw(st.permutations(range(V)))[:3]

    return any_question().filter(lambda q: wanted(*q).norm() > 2 * 10 ** lengths[0])


@analogy.basic
@settings(max_examples=12)
@given(ids=st.permutations(range(6)))
def test_analogy_basic(solution, ids):
    """Where each capital is its country plus one offset, a country leads to its capital.

    Hint: The offset goes from a to b, and is added to c.
    """
    countries, capitals = ids[:3], ids[3:]
    E = torch.zeros(6, 4)
    E[countries, :3] = E[capitals, :3] = torch.eye(3)
    E[capitals, 3] = 1
    assert_equal(solution.analogy(E, countries[0], capitals[0], countries[1]), capitals[1])


@analogy.property
@given(case=questions())
@example(case=(fan(torch.linspace(-0.9, 0.9, 1100).tolist()), 0, 1, 2))
@example(case=(CLOSE_CALLS[0], 0, 1, 2))
@example(case=(CLOSE_CALLS[1], 0, 1, 2))
@example(case=(CLOSE_CALLS[2], 0, 1, 2))
def test_analogy_any_table(solution, case):
    """In any table, no other word that may be chosen has a higher cosine with the sum.

    Hint: Return an id of the whole table, not a position among the rows that remain.
    """
    assert_completes(solution, *case)


@analogy.property
@given(case=st.one_of(questions((-1, 1)), questions((0, 3)), questions((-2.99, -2))))
def test_analogy_with_unequal_lengths(solution, case):
    """The lengths of the three rows shape the sum, but the length of a candidate does not count.

    Hint: Normalise for the comparison only.
    """
    assert_completes(solution, *case)


@analogy.property
@pytest.mark.parametrize("shift", range(4))
@pytest.mark.parametrize("last", [[0.0, 1.0], [-1.0, 1.0], [-1.0, 0.0]])
def test_analogy_leaves_the_three_out(solution, shift, last):
    """Of four words the fourth is the answer, even if it points away from the sum.

    Hint: All three are left out, and a true cosine can be -1.
    """
    E = torch.tensor([[1.0, 0.0], [2.0, 0.0], [3.0, 0.0], last]).roll(shift, dims=0)
    a, b, c, answer = ((i + shift) % 4 for i in range(4))
    assert_equal(solution.analogy(E, a, b, c), answer)


@analogy.property
@pytest.mark.parametrize("ids", [(0, 0, 3), (2, 5, 2), (1, 6, 6), (4, 4, 4), (0, 3, 6)])
def test_analogy_with_repeats(solution, ids):
    """The three ids may coincide, and a word with the same vector as one of them may be chosen.

    Hint: Leave out ids, not vectors.
    """
    assert_completes(solution, torch.cat([SLIDE_TABLE, SLIDE_TABLE[3:6]]), *ids)


test_analogy_rules = analogy.rules(
    questions(widths=(3, 6), dtype=torch.float64).map(lambda case: call(*case)),
    skip=("dtype", "gradient"),
)

pca_project = Exercise("pca_project", points=2, forbidden=("torch.pca_lowrank",))


@st.composite
def clouds(draw, shape=None, least=1, dtype=None):
    """Points made from known coordinates by a rotation and a shift, and those coordinates."""
    V, d = shape or draw(sizes(2, least, 7).filter(lambda shape: shape[0] > least))
    rank, look = min(V - 1, d), {"dtype": torch.float64}
    # Columns that are orthogonal to each other and to a constant are uncorrelated, with mean 0.
    basis = torch.linalg.qr(torch.cat([torch.ones(V, 1, **look), randn(V, rank, **look)], 1)).Q
    coordinates = basis[:, 1:] * 0.7 ** torch.arange(rank, **look)
    E = coordinates @ torch.linalg.qr(randn(d, rank, **look)).Q.T + randn(d, scale=0.3, **look)
    scale, dtype = draw(st.sampled_from([0.1, 3, 100])), dtype or draw(float_dtypes())
    return (scale * E).to(dtype), (scale * coordinates).to(dtype)


def cross(scale, copies=1, width=3):
    """A cloud of four points, each repeated, in which all columns but the last two are constant."""
    points = torch.tensor([[0.0, 1], [0, -1], [2, 0], [-2, 0]]).double()
    coordinates = scale * points.repeat_interleave(copies, dim=0)
    return F.pad(coordinates.flip(1), (width - 2, 0), value=scale), coordinates


def assert_same_but_for_signs(result, expected, what="result", **slack):
    assert_shape(result, expected.shape, what=what)
    signs = torch.where((result * expected).sum(dim=0) < 0, -1, 1)
    assert_close(result, expected * signs, what=what, **slack)


@pca_project.basic
def test_pca_project_basic(solution):
    """Points around the origin, spread most along the third axis and then the first, keep those.

    Hint: The first column belongs to the direction of the greatest variance.
    """
    E = torch.tensor([[2.0, 0, 1], [-2, 0, 1], [0, 0, 3], [0, 0, -5]])
    assert_same_but_for_signs(solution.pca_project(E, 2), E[:, [2, 0]], scale=100)


@pca_project.property
@given(cloud=st.one_of(clouds(), clouds(), clouds((4, 4)), clouds((30, 5))), dims=st.integers(1, 6))
@example(cloud=(torch.tensor([[1.0], [5.0]]), torch.tensor([[-2.0], [2.0]])), dims=1)
@example(cloud=(torch.tensor([[1.0, 1, 1], [7, 1, 9]]), torch.tensor([[-5.0], [5.0]])), dims=1)
@example(cloud=cross(1e-7), dims=2)
@example(cloud=cross(1e9), dims=2)
@example(cloud=cross(1, copies=300), dims=2)
@example(cloud=cross(1, width=130), dims=2)
def test_pca_project_recovers_coordinates(solution, cloud, dims):
    """Uncorrelated coordinates come back by falling variance after any rotation, in any shape.

    Hint: Check in which order your routine gives the components, and if as rows or columns.
    """
    E, coordinates = cloud
    expected = coordinates[:, :dims]
    result = solution.pca_project(E, dims=expected.shape[1])
    assert_same_but_for_signs(result, expected, scale=100 * E)


@pca_project.property
@given(cloud=clouds(least=2))
def test_pca_project_defaults_to_a_plane(solution, cloud):
    """Without `dims`, the result has the two leading components.

    Hint: Keep the default in the signature.
    """
    E, coordinates = cloud
    assert_same_but_for_signs(solution.pca_project(E), coordinates[:, :2], scale=100 * E)


@pca_project.property
@given(cloud=clouds(dtype=torch.float64), shift=st.sampled_from([-10, 3, 30]))
def test_pca_project_ignores_a_shift(solution, cloud, shift):
    """Adding one vector to every row changes nothing.

    Hint: The rows that are projected are the centred ones too.
    """
    E, coordinates = cloud
    result = solution.pca_project(E + shift * E[0], 1)
    assert_same_but_for_signs(result, coordinates[:, :1], rough=True)


@pca_project.property
@settings(max_examples=15)
@given(cloud=clouds())
def test_pca_project_again_and_transposed(solution, cloud):
    """A second call, and a table that is not contiguous, give the same columns but for signs.

    Hint: Keep nothing between calls. `view` needs contiguous memory and `reshape` does not.
    """
    E, coordinates = cloud
    both = twice(solution.pca_project, call(E, 1), call(E, 1))
    transposed = solution.pca_project(E.T.contiguous().T, 1)
    for what, result in [("second result", both[1]), ("result", transposed)]:
        assert_same_but_for_signs(result, coordinates[:, :1], what, scale=100 * E)


# Rounding alone can flip a sign, so the shared checks that compare two results do not apply.
test_pca_project_rules = pca_project.rules(
    clouds().map(lambda cloud: call(cloud[0], cloud[1].shape[1])),
    only=("dtype", "device", "unchanged"),
)

vector_quantize = Exercise("vector_quantize", points=2, forbidden=("scipy.*vq",))


@st.composite
def near_codes(draw):
    """Vectors that each lie close to one of some well-separated codes, and the ids of those."""
    K, d = draw(sizes(2))
    look = {"dtype": draw(float_dtypes())}
    codebook = randn(K, d, **look)
    codebook[:, draw(st.integers(0, d - 1))] = torch.from_numpy(rng().permutation(K) - K / 2)
    ids = randint(0, K, *draw(shapes(0, 3, high=4)))
    return codebook[ids] + 0.3 * F.normalize(randn(*ids.shape, d, **look), dim=-1), codebook, ids


@st.composite
def scattered(draw):
    K, d = draw(sizes(2))
    look = {"dtype": draw(float_dtypes()), "scale": draw(st.sampled_from([1e-3, 1, 1e3]))}
    return randn(*draw(shapes(0, 3, high=4)), d, **look), randn(K, d, **look)


@st.composite
def on_a_grid(draw):
    """Small whole numbers, whose distances every formula gets exactly, and which often tie."""
    d, dtype = draw(st.integers(1, 3)), draw(float_dtypes())
    K = draw(st.sampled_from([2, 5, 40]))
    return randint(-2, 3, 6, d).to(dtype), randint(-2, 3, K, d).to(dtype)


def on_a_line(scale):
    """Points and codes that are whole multiples of a power of two, so that all stays exact."""
    z, codebook = torch.tensor([[0.0], [2], [-3], [5]]), torch.tensor([[3.0], [1], [0], [-2]])
    return scale * z, scale * codebook


def assert_quantized(result, z, codebook, exact=False):
    """Check that no code is nearer than the chosen one, nor, if `exact`, as near and earlier."""
    assert isinstance(result, list | tuple) and len(result) == 2, "Expected (indices, vectors)."
    indices, vectors = result
    assert_shape(indices, z.shape[:-1], what="indices")
    assert ((indices >= 0) & (indices < len(codebook))).all(), "An index is out of range."
    assert_shape(vectors, z.shape, what="vectors")
    codes = codebook.tolist()
    points = z.reshape(-1, z.shape[-1]).tolist()
    slack = 0 if exact else 1e-5 * float(z.norm(dim=-1).max() + codebook.norm(dim=1).max()) ** 2
    for point, i in zip(points, indices.long().flatten().tolist(), strict=True):
        squares = [math.fsum((x - y) ** 2 for x, y in zip(point, c, strict=True)) for c in codes]
        for j, square in enumerate(squares):
            assert square >= squares[i] - slack, f"{point} got code {i}, but code {j} is nearer."
            assert not (exact and j < i and square == squares[i]), (
                f"{point} got code {i}, but code {j} is as near and comes first."
            )
    assert_close(vectors, F.embedding(indices.long(), codebook), what="vectors")


@vector_quantize.basic
def test_vector_quantize_basic(solution):
    """Each of four points becomes the code that it lies next to.

    Hint: Return the indices first, and then the codes themselves.
    """
    codebook = torch.tensor([[2.0, 0.0], [0.0, 2.0], [-2.0, 0.0]])
    z = torch.tensor([[0.1, 1.8], [-1.7, 0.2], [2.3, -0.1], [-0.2, 2.1]])
    ids = torch.tensor([1, 2, 0, 1])
    assert_close(solution.vector_quantize(z, codebook), (ids, codebook[ids]))


@vector_quantize.property
@given(case=scattered())
@example(case=(torch.tensor([0.0, 0.0]), torch.tensor([[3.0, 0.0], [2.0, 2.0]])))
@example(case=(torch.tensor([[0.0, 0.0]]), torch.tensor([[3.0, 3.0], [4.0, 0.0]])))
@example(case=(torch.tensor([[[1.0]], [[4.0]]]), torch.tensor([[5.0], [0.0], [-3.0]])))
@example(case=(torch.tensor([[1.0, 2.0], [3.0, 4.0]]), torch.tensor([[5.0, 0.0]])))
@example(case=(BIG_TABLE[-2:], BIG_TABLE))
@example(case=(BIG_TABLE[:, :2], BIG_TABLE[:2, :2]))
@example(case=(torch.ones(1, 1), torch.zeros(1, 1)))
def test_vector_quantize_finds_the_nearest(solution, case):
    """Each vector gets the code at the least Euclidean distance, under any leading axes or none.

    Hint: Neither the largest dot product nor the least sum of absolute differences is the same.
    """
    assert_quantized(solution.vector_quantize(*case), *case)


@vector_quantize.property
@settings(max_examples=20)
@given(case=on_a_grid())
@example(case=(torch.tensor([[0.0], [1.0]]), torch.tensor([[3.0], [1.0], [-1.0], [1.0]])))
@example(case=on_a_line(2.0**-40))
@example(case=on_a_line(2.0**40))
@example(case=(torch.zeros(1, 1), torch.tensor([[1 + 2.0**-16], [-1.0]])))
def test_vector_quantize_ties(solution, case):
    """Of codes that are exactly as near, the first wins.

    Hint: `argmin` promises the first of equal values, but `topk` and `sort` do not.
    """
    assert_quantized(solution.vector_quantize(*case), *case, exact=True)


@vector_quantize.property
@settings(max_examples=20)
@given(case=near_codes())
def test_vector_quantize_is_idempotent(solution, case):
    """Quantising again changes nothing: a code is nearest to itself.

    Hint: A distance of 0 is allowed, and rounding can take an expanded square below it.
    """
    z, codebook, ids = case
    once, again = (solution.vector_quantize(x, codebook) for x in (z, codebook[ids]))
    assert_close(once, (ids, codebook[ids]))
    assert_close(again, (ids, codebook[ids]))


@vector_quantize.property
@settings(max_examples=20)
@given(case=near_codes(), exactly=st.booleans())
@example(
    case=(torch.zeros(2, 2), torch.tensor([[1.0, 1], [0, 0]]), torch.tensor([1, 1])), exactly=True
)
def test_vector_quantize_trains_the_codebook_only(solution, case, exactly):
    """The gradient reaches the chosen codes, and does not reach z.

    Hint: There is no straight-through estimator here: `vectors` are rows of the codebook.
    """
    z, codebook, ids = case
    result = gradients(solution.vector_quantize, codebook[ids] if exactly else z, codebook)
    expected = oracle(gradients, F.embedding, ids, codebook)
    assert_close(result[0], torch.zeros_like(z), what="gradient for z")
    assert_close(result[1], expected[0], what="gradient for the codebook")


test_vector_quantize_rules = vector_quantize.rules(
    near_codes().map(lambda case: call(*case[:2])), returns=(torch.int64, None), skip=("gradient",)
)

DeepAveragingNetwork = Exercise("DeepAveragingNetwork", points=2)


def loaded(weights):
    return build("DeepAveragingNetwork", *weights["E"].shape, *weights["W2"].shape).load(weights)


def library_network(weights, ids, lengths):
    """The same network from PyTorch's own layers, which are shown no padding."""
    bag = nn.EmbeddingBag.from_pretrained(weights["E"], mode="mean")
    head = nn.Sequential(nn.Linear(1, 1), nn.ReLU(), nn.Linear(1, 1))
    for layer, n in [(head[0], 1), (head[2], 2)]:
        layer.weight.data, layer.bias.data = weights[f"W{n}"].T, weights[f"b{n}"]
    return torch.cat([head(bag(row[None, :n])) for row, n in zip(ids, lengths, strict=True)])


@st.composite
def batches(draw, easy=False):
    """Weights, ids and lengths. An easy batch has no padding, no repeats and no word 0."""
    B, T, d, H, C, V = (2, 2, 3, 4, 2, 5) if easy else draw(sizes(6, 1, 7))
    look = {"decimals": 1} if easy else {"dtype": draw(float_dtypes())}
    shapes = {"E": (V, d), "W1": (d, H), "b1": (H,), "W2": (H, C), "b2": (C,)}
    weights = {name: randn(*shape, **look) for name, shape in shapes.items()}
    if easy:
        return weights, torch.tensor([[3, 1], [2, 4]]), torch.tensor([2, 2])
    return weights, randint(0, V, B, T), randint(1, T + 1, B)


def fixed_batch(B, T, d, H, C, **factors):
    """A batch of these sizes, in which the named weights are multiplied by their factors."""
    new = functools.partial(torch.randn, generator=torch.Generator().manual_seed(0))
    weights = {"E": new(B * T, d), "W1": new(d, H), "b1": new(H), "W2": new(H, C), "b2": new(C)}
    weights |= {name: factor * weights[name] for name, factor in factors.items()}
    return weights, torch.arange(B * T).view(B, T), torch.tensor([1, T][-B:])


def with_edge_cases(test):
    """Add fixed batches: axes of size 1, equal sizes, a long sentence, zero and huge embeddings."""
    shapes = [[1 if i == axis else i + 2 for i in range(5)] for axis in range(5)]
    fixed = [fixed_batch(*shape) for shape in [*shapes, [1] * 5, [2] * 5, (2, 600, 3, 4, 5)]]
    for factor in (torch.arange(6)[:, None] % 2, 1e9):
        fixed.append(fixed_batch(2, 3, 4, 5, 6, E=factor))
    for batch in fixed:
        test = example(batch=batch, training=False)(test)
    return test


@DeepAveragingNetwork.basic
@settings(max_examples=10)
@given(batch=batches(easy=True))
def test_DeepAveragingNetwork_basic(solution, batch):
    """Without padding, the logits are those of an MLP on the mean of the embeddings.

    Hint: Average over the words of each sentence, and return logits, not probabilities.
    """
    weights, ids, lengths = batch
    assert_close(loaded(weights)(ids, lengths), oracle(library_network, *batch))


@DeepAveragingNetwork.property
@given(batch=batches(), training=st.booleans())
@with_edge_cases
def test_DeepAveragingNetwork_any_batch(solution, batch, training):
    """Each sentence is averaged over its own words, for any sizes and in either mode.

    Hint: Padding counts neither in the sum nor in what it is divided by.
    """
    weights, ids, lengths = batch
    result = loaded(weights).train(training)(ids, lengths)
    assert_close(result, oracle(library_network, *batch), scale=100)


@DeepAveragingNetwork.property
@settings(max_examples=25)
@given(batch=batches(), extra=st.integers(1, 3))
def test_DeepAveragingNetwork_ignores_order_and_padding(solution, batch, extra):
    """Reversing each sentence, and changing and lengthening its padding, changes nothing.

    Hint: Only `lengths` says where the padding starts.
    """
    weights, ids, lengths = batch
    other = (F.pad(ids, (0, extra)) + 1) % len(weights["E"])
    for row, n in enumerate(lengths):
        other[row, :n] = ids[row, :n].flip(0)
    model = loaded(weights)
    assert_close(model(other, lengths), model(ids, lengths), scale=100)


@DeepAveragingNetwork.property
@settings(max_examples=1)
@given(seed=seeds())
def test_DeepAveragingNetwork_learns_negation(solution, seed):
    """It learns "good", "bad", "not good" and "not bad", which no linear map of the mean can.

    Hint: The gradient must reach the parameters, and the hidden layer needs its ReLU.
    """
    good, bad, not_, very = range(4)
    ids = torch.tensor([[very, good], [very, bad], [not_, good], [not_, bad]])
    labels = torch.tensor([1, 0, 0, 1])
    model = build(solution.DeepAveragingNetwork, 4, 8, 64, 2).seeded(seed)
    result = fit(model, (ids, torch.full((4,), 2)), labels, steps=60, lr=0.02)
    assert_equal(result["logits"].argmax(1), labels, what="predictions")


def as_call(batch):
    return call(loaded(batch[0]), *batch[1:])


test_DeepAveragingNetwork_rules = DeepAveragingNetwork.rules(
    batches().map(as_call),
    examples=[
        as_call(fixed_batch(2, 3, 4, 5, 6, **zeros)) for zeros in ({"b1": 0, "b2": 0}, {"E": 0})
    ],
    scale=lambda *arguments: 100,
)
