"""Static document embeddings, from the token vectors inside the `wordllama` wheel."""

from functools import cache
from hashlib import blake2b
from importlib.metadata import distribution

import numpy as np
import polars as pl
from safetensors.numpy import load_file
from scipy import sparse
from tokenizers import Tokenizer

_MEANING_DIMENSIONS = 128  # of 256, which were trained so that any leading part stands alone
_PLACE_DIMENSIONS, _PLACE_LENGTH = 64, 0.6
DIMENSIONS = _MEANING_DIMENSIONS + _PLACE_DIMENSIONS


def embed(mentions: sparse.csr_array, words: pl.DataFrame) -> np.ndarray:
    """[documents, DIMENSIONS] what each row is about, then where it happens; zeros for a row without words.

    In the model's vectors one country is much like another, yet the place is often all that tells two
    stories apart. So each location also has a direction of its own, from a hash of its name.
    """
    used = np.zeros(len(words), bool)
    used[mentions.indices] = True
    used &= words["label"].str.contains(r"\p{L}").to_numpy()  # the model sees a number as mere digits
    places = used & (words["channel"] == "locations").to_numpy()
    meaning = mentions[:, used].astype(np.float32) @ _word_vectors(words["label"].filter(used).to_list())
    where = mentions[:, places].astype(np.float32) @ _directions(words["label"].filter(places).to_list())
    return np.hstack([_unit(meaning), _PLACE_LENGTH * _unit(where)])


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _directions(names: list[str]) -> np.ndarray:
    digests = b"".join(blake2b(name.encode(), digest_size=_PLACE_DIMENSIONS // 8).digest() for name in names)
    return (
        np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, _PLACE_DIMENSIONS).astype(np.float32)
        - 0.5
    )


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
    return tokenizer, weights[:, :_MEANING_DIMENSIONS].astype(np.float32)
