"""A second right solution, model-written from the docstrings alone."""

from collections import Counter

UNK = "<UNK>"


def _join(pieces: list[str], left: str, right: str) -> list[str]:
    out = list(pieces)
    i = 0
    while i + 1 < len(out):
        if out[i] == left and out[i + 1] == right:
            out[i : i + 2] = [left + right]
        i += 1
    return out


def build_vocab(tokens: list[str], max_size: int) -> dict[str, int]:
    counts = Counter(tokens)
    words = sorted(word for word in counts if word != UNK)
    words.sort(key=lambda word: counts[word], reverse=True)
    vocab = {UNK: 0}
    for word in words:
        if len(vocab) >= max_size:
            break
        vocab[word] = len(vocab)
    return vocab


def char_vocab(text: str) -> dict[str, int]:
    vocab = {UNK: 0}
    for code in sorted({ord(char) for char in text}):
        vocab[chr(code)] = len(vocab)
    return vocab


def encode_tokens(tokens: list[str], vocab: dict[str, int]) -> list[int]:
    ids = []
    for token in tokens:
        if token in vocab:
            ids.append(vocab[token])
        else:
            ids.append(0)
    return ids


def popular_bigrams(text: str, count: int) -> list[str]:
    counts: Counter[str] = Counter()
    for word in text.lower().split():
        for i in range(len(word) - 1):
            counts[word[i : i + 2]] += 1
    return sorted(counts, key=lambda bigram: -counts[bigram])[:count]


def bpe_train(text: str, num_merges: int) -> list[tuple[str, str]]:
    words = [(list(word), times) for word, times in Counter(text.split()).items()]
    merges: list[tuple[str, str]] = []
    while len(merges) < num_merges:
        counts: dict[tuple[str, str], int] = {}
        for pieces, times in words:
            for i in range(1, len(pieces)):
                pair = (pieces[i - 1], pieces[i])
                counts[pair] = counts.get(pair, 0) + times
        if not counts:
            break
        left, right = max(counts, key=lambda pair: counts[pair])
        merges.append((left, right))
        words = [(_join(pieces, left, right), times) for pieces, times in words]
    return merges


def bpe_vocab(text: str, size: int) -> list[str]:
    tokens = sorted(char for char in set(text) if not char.isspace())
    if len(tokens) < size:
        for left, right in bpe_train(text, size - len(tokens)):
            tokens.append(left + right)
    return tokens


def bpe_encode(word: str, merges: list[tuple[str, str]]) -> list[str]:
    pieces = list(word)
    for left, right in merges:
        pieces = _join(pieces, left, right)
    return pieces
