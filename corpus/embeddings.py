"""Static document embeddings, from the token vectors inside the `wordllama` wheel."""

from functools import cache
from importlib.metadata import distribution

import numpy as np
import polars as pl
from safetensors.numpy import load_file
from scipy import sparse
from tokenizers import Tokenizer

DIMENSIONS = 128  # of 256, which were trained so that any leading part stands alone


def embed(words: pl.DataFrame, documents: int) -> np.ndarray:
    """[documents, DIMENSIONS] the unit-length sum over each `document`'s distinct `word`s, or zeros."""
    # Sorted, so that a row is summed in the same order whatever other documents there are.
    distinct = words["word"].unique().sort()
    columns = words["word"].cast(pl.Enum(distinct)).to_physical().to_numpy()
    present = sparse.csr_array(
        (np.ones(len(words), bool), (words["document"].to_numpy(), columns)), shape=(documents, len(distinct))
    )
    sums = present.astype(np.float32) @ _word_vectors(distinct.to_list())
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    return sums / np.where(lengths > 0, lengths, 1)


def _word_vectors(words: list[str]) -> np.ndarray:
    tokenizer, vectors = _model()
    pieces = [tokenizer.encode(word, add_special_tokens=False).ids for word in words]
    columns = np.array([piece for word in pieces for piece in word], np.int32)
    row_starts = np.cumsum([0, *map(len, pieces)])
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, row_starts), shape=(len(words), len(vectors))) @ vectors


@cache
def _model() -> tuple[Tokenizer, np.ndarray]:
    # The files are read directly: wordllama's own loader looks for its tokenizer on the network.
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    weights = load_file(str(locate("wordllama/weights/l2_supercat_256.safetensors")))["embedding.weight"]
    return tokenizer, weights[:, :DIMENSIONS].astype(np.float32)
