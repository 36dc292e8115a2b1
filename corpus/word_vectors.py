"""The default document embeddings, from the token vectors inside the `wordllama` wheel."""

from functools import cache, lru_cache
from hashlib import shake_128
from importlib.metadata import distribution
from itertools import chain

import numpy as np
import polars as pl
from safetensors.numpy import load_file
from scipy import sparse
from tokenizers import Tokenizer

from storyweave.corpus.embeddings import DIMENSIONS, unit_rows

_GRAM, _LONGEST_WORD = 4, 64  # characters


def embed(counts: sparse.csr_array, labels: pl.Series) -> np.ndarray:
    """[documents, DIMENSIONS] the unit-length sum of each row's words and names, or zeros."""
    used = np.zeros(len(labels), bool)
    used[counts.indices] = True
    used &= labels.str.contains(r"\p{L}").to_numpy()  # the model sees a number as mere digits
    return unit_rows(counts[:, used].astype(np.float32) @ _word_vectors(labels.filter(used)))


def _word_vectors(words: pl.Series) -> np.ndarray:
    # The model spells other scripts letter by letter, so that all their texts would look alike.
    known = words.str.contains(r"[\p{Latin}\p{Cyrillic}]").to_numpy()
    vectors = np.empty((len(words), DIMENSIONS), np.float32)
    vectors[known] = _learned_vectors(words.filter(known).to_list())
    for row, word in zip(np.flatnonzero(~known), words.filter(~known), strict=True):
        vectors[row] = _hashed_vector(word)
    return vectors


def _hashed_vector(word: str) -> np.ndarray:
    """Random signs for the word and its runs of characters; about as long as a learned vector."""
    marked = f"<{word[:_LONGEST_WORD].lower()}>"
    parts = [marked, *(marked[start : start + _GRAM] for start in range(len(marked) - _GRAM + 1))]
    hashes = b"".join(shake_128(part.encode()).digest(DIMENSIONS // 8) for part in parts)
    ones = (
        np.unpackbits(np.frombuffer(hashes, np.uint8)).reshape(len(parts), DIMENSIONS).sum(axis=0, dtype=int)
    )
    return (2 * ones - len(parts)) / np.sqrt(len(parts))


def _learned_vectors(words: list[str]) -> np.ndarray:
    vectors, pieces = _model()[1], list(map(_pieces, words))
    used, columns = np.unique(np.fromiter(chain.from_iterable(pieces), np.int32), return_inverse=True)
    row_starts = np.cumsum([0, *map(len, pieces)])
    ones = np.ones(len(columns), np.float32)
    counts = sparse.csr_array((ones, columns, row_starts), shape=(len(words), len(used)))
    return counts @ vectors[used].astype(np.float32)


@lru_cache(2**17)  # most of a chunk's words were in the last one
def _pieces(word: str) -> tuple[int, ...]:
    # The tokenizer's own `encode` does no more to a word, and takes twice as long.
    return tuple([piece.id for piece in _model()[0].model.tokenize(f" {word}".replace(" ", "▁"))])


@cache
def _model() -> tuple[Tokenizer, np.ndarray]:
    # The files are read directly: wordllama's own loader looks for its tokenizer on the network.
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    weights = load_file(str(locate("wordllama/weights/l2_supercat_256.safetensors")))["embedding.weight"]
    # The 256 dimensions were trained so that any leading part stands alone.
    return tokenizer, weights[:, :DIMENSIONS].copy()
