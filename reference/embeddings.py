"""Words as vectors: one-hot codes, embedding tables, and what can be read from a table."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def one_hot(ids: Tensor, size: int) -> Tensor:
    """Turn each id into a vector of `size` entries: 1 at the id's position and 0 elsewhere.

    ids: (...), int64, each from 0 to size − 1. The result is (..., size), float32. Such a vector
    times a matrix is one row of the matrix.

    Off limits: F.one_hot.

    >>> one_hot(torch.tensor([2, 0]), 4)
    tensor([[0., 0., 1., 0.],
            [1., 0., 0., 0.]])
    """
    # BEGIN SOLUTION
    return (ids[..., None] == torch.arange(size, device=ids.device)).float()
    # END SOLUTION


def encode_sum(ids: Tensor, size: int) -> Tensor:
    """Add up the one-hot vectors of k ids: a bag of words, which keeps counts and forgets order.

    ids: (..., k), int64, each from 0 to size − 1. The result is (..., size), float32.

    Off limits: nothing.

    >>> encode_sum(torch.tensor([3, 0, 6, 2]), 10)  # D, A, G, C out of A to J
    tensor([1., 0., 1., 1., 0., 0., 1., 0., 0., 0.])
    """
    # BEGIN SOLUTION
    return one_hot(ids, size).sum(dim=-2)
    # END SOLUTION


def encode_concat(ids: Tensor, size: int) -> Tensor:
    """Lay the one-hot vectors of k ids end to end, the first id's first. This keeps their order.

    ids: (..., k), int64, each from 0 to size − 1. The result is (..., k·size), float32. Times a
    matrix W it is still a sum of k rows, but each position has its own block of W to pick from.

    Off limits: nothing.

    >>> encode_concat(torch.tensor([2, 0]), 3)
    tensor([0., 0., 1., 1., 0., 0.])
    """
    # BEGIN SOLUTION
    return one_hot(ids, size).flatten(start_dim=-2)
    # END SOLUTION


def embed_sum(ids: Tensor, E: Tensor) -> Tensor:
    """Return E[id₁] + … + E[idₖ]. An id that occurs twice counts twice, and no id is special.

    ids: (..., k), int64, each from 0 to V − 1. E: (V, d), one row a word. The result is (..., d).

    Off limits: F.embedding_bag and nn.EmbeddingBag.

    >>> E = torch.tensor([[1.0, 2.0], [10.0, 20.0], [100.0, 200.0]])
    >>> embed_sum(torch.tensor([2, 0, 0]), E)
    tensor([102., 204.])
    """
    # BEGIN SOLUTION
    return E[ids].sum(dim=-2)
    # END SOLUTION


def embed_concat(ids: Tensor, E: Tensor) -> Tensor:
    """Lay the rows E[id₁], …, E[idₖ] end to end. A word has the same row at every position.

    ids: (..., k), int64, each from 0 to V − 1. E: (V, d). The result is (..., k·d).

    Off limits: nothing.

    >>> E = torch.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    >>> embed_concat(torch.tensor([2, 0]), E)
    tensor([5., 6., 1., 2.])
    """
    # BEGIN SOLUTION
    return E[ids].flatten(start_dim=-2)
    # END SOLUTION


def nearest_words(E: Tensor, index: int, k: int) -> list[int]:
    """Return the ids of the k rows most like row `index`, as a list of ints, the nearest first.

    Likeness is the cosine, u·v / (‖u‖ ‖v‖). `index` itself is left out, but another row that points
    the same way is not. Rows that tie may come in any order.
    E: (V, d), every row's norm at least 1e-3. 0 ≤ index < V and 0 ≤ k < V.

    Off limits: nothing.

    >>> E = torch.tensor([[1.0, 0.0], [-1.0, 0.0], [5.0, 5.0], [0.2, 0.1]])
    >>> nearest_words(E, 0, 2)
    [3, 2]
    """
    # BEGIN SOLUTION
    unit = F.normalize(E, dim=1)
    cosines = unit @ unit[index]
    cosines[index] = -math.inf
    return cosines.topk(k).indices.tolist()
    # END SOLUTION


def analogy(E: Tensor, a: int, b: int, c: int) -> int:
    """Complete "a is to b as c is to ?": the id whose row is nearest to E[b] − E[a] + E[c].

    Nearest means the highest cosine. Add up the rows as they are, without normalising them first.
    The answer is an int, and is none of a, b and c, which need not differ. Of rows that tie, any
    will do. E: (V, d), V ≥ 4. Every row, and the sum above, has a norm of at least 1e-3.

    Off limits: nothing.

    >>> france, paris, japan, tokyo, sushi = [1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [0, 2, -1]
    >>> analogy(torch.tensor([france, paris, japan, tokyo, sushi]).float(), 0, 1, 2)
    3
    """
    # BEGIN SOLUTION
    target = E[b] - E[a] + E[c]
    cosines = F.normalize(E, dim=1) @ F.normalize(target, dim=0)
    cosines[[a, b, c]] = -math.inf
    return int(cosines.argmax())
    # END SOLUTION


def pca_project(E: Tensor, dims: int = 2) -> Tensor:
    """Return each row's coordinates on the `dims` leading principal components, as for a plot.

    Subtract the mean row from every row. The components are the unit eigenvectors of the centred
    rows' covariance, by falling eigenvalue, and column j of the result holds each centred row's dot
    product with component j. Nothing is rescaled. Either sign of a column is right.

    E: (V, d). 1 ≤ dims ≤ min(V − 1, d), and that many leading eigenvalues are distinct and not 0.
    The mean row's length is at most 10 times the standard deviation along the first component, or
    1,000 times in float64. The result is (V, dims). No gradient is needed.

    Off limits: torch.pca_lowrank. `svd` and `eigh` are fine.

    >>> E = torch.tensor([[1.0, 1.0], [4.0, 5.0], [7.0, 9.0]])
    >>> pca_project(E, 1).abs().round()
    tensor([[5.],
            [0.],
            [5.]])
    """
    # BEGIN SOLUTION
    centred = E - E.mean(dim=0)
    components = torch.linalg.svd(centred, full_matrices=False).Vh
    return centred @ components[:dims].T
    # END SOLUTION


def vector_quantize(z: Tensor, codebook: Tensor) -> tuple[Tensor, Tensor]:
    """Replace each vector of z by the nearest row of `codebook`, and return (indices, vectors).

    z: (..., d). codebook: (K, d). Nearest is by Euclidean distance, and of rows that tie exactly
    the first wins. `indices` is (...), int64, and `vectors` is (..., d): the rows that were chosen.
    The gradient of `vectors` reaches those rows of the codebook, and none of it reaches z.

    The vectors and codes may have any scale from 1e-13 to 1e13, but are not bunched together far
    from the origin. So ‖z‖² − 2 z·c + ‖c‖² is accurate enough for a squared distance.

    Off limits: scipy.cluster.vq.

    >>> codebook = torch.tensor([[0.0, 0.0], [2.0, 2.0]])
    >>> vector_quantize(torch.tensor([[3.0, 1.0], [1.0, 1.0]]), codebook)
    (tensor([1, 0]), tensor([[2., 2.],
            [0., 0.]]))
    """
    # BEGIN SOLUTION
    distances = (z[..., None, :] - codebook).square().sum(dim=-1)
    indices = distances.argmin(dim=-1)
    return indices, codebook[indices]
    # END SOLUTION


class DeepAveragingNetwork(nn.Module):
    """Classify a sentence from the mean of its words' embeddings. Write `forward`.

    With x the mean of the rows of E for a sentence's words, repeats included, the logits are
    relu(x @ W1 + b1) @ W2 + b2. The order of the words plays no part.

    Off limits: nothing.

    >>> model = DeepAveragingNetwork(vocab_size=10, dim=4, hidden=8, classes=3)
    >>> logits = model(torch.tensor([[3, 6, 0], [6, 3, 9]]), torch.tensor([2, 2]))
    >>> logits.shape, torch.allclose(logits[0], logits[1], atol=1e-6)
    (torch.Size([2, 3]), True)
    """

    def __init__(self, vocab_size: int, dim: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.E = nn.Parameter(torch.randn(vocab_size, dim))
        self.W1 = nn.Parameter(torch.randn(dim, hidden) / math.sqrt(dim))
        self.b1 = nn.Parameter(torch.zeros(hidden))
        self.W2 = nn.Parameter(torch.randn(hidden, classes) / math.sqrt(hidden))
        self.b2 = nn.Parameter(torch.zeros(classes))

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Map ids (B, T) and lengths (B,), each from 1 to T, to logits (B, classes).

        Sentence i is ids[i, :lengths[i]]. The rest of the row is padding, which may hold any ids of
        the vocabulary. No id is special: 0 is a word like the others.
        """
        # BEGIN SOLUTION
        is_word = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
        x = (self.E[ids] * is_word[..., None]).sum(dim=1) / lengths[:, None]
        return torch.relu(x @ self.W1 + self.b1) @ self.W2 + self.b2
        # END SOLUTION
