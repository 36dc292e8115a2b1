"""Embeddings that users bring in place of the default: a column, or a sentence-transformers model."""

from collections.abc import Callable
from functools import cache
from hashlib import shake_128
from importlib.util import find_spec

import numpy as np
import polars as pl

from storyweave.corpus.errors import InputError

DIMENSIONS = 128  # the sampler's constants assume unit vectors of this length
_BATCH_TEXTS = 32
DEFAULT, COLUMN = "the default embeddings", "the embedding column"


def bring_embeddings(
    documents: pl.DataFrame, is_raw: pl.Series, known: pl.DataFrame, model: str | None
) -> tuple[np.ndarray | None, pl.DataFrame]:
    """[documents, DIMENSIONS] unit rows or zeros, or None if the user brings none; and the run's source.

    `known` holds the `source` and `length` of earlier epochs' embeddings. A run has only one of each.
    """
    given = documents.get_column("embedding", default=pl.Series([None] * len(documents)))
    given = given.cast(pl.List(pl.Float32))
    present = (given.list.len() > 0).fill_null(False)
    sources = known.rows()
    if model is not None:
        sources.append((f"the model {model}", _load(model)([["."]])[0].size))
    elif not sources or sources[0][0] != COLUMN:
        # The default stands in only for whole epochs before the column's first.
        epochs = documents["epoch"]
        early = epochs < epochs.filter(present)[0] if present.any() else True
        sources += [(DEFAULT, DIMENSIONS)] * (is_raw & early).any()
    sources += [(COLUMN, length) for length in given.filter(present).list.len().unique(maintain_order=True)]
    _check_one(sources)
    known = pl.DataFrame(sources[:1], known.schema, orient="row")
    if not sources or sources[0][0] == DEFAULT:
        return None, known
    embeddings = np.zeros((len(documents), DIMENSIONS), np.float32)
    if model is not None:
        batches = _batches(documents)
        encoded = _load(model)([batch["text"].to_list() for batch in batches])
        for batch, vectors in zip(batches, encoded, strict=True):
            embeddings[batch["index"]] = _fold(vectors)
    elif present.any():
        embeddings[present.to_numpy()] = _fold(given.filter(present).list.to_array(sources[0][1]).to_numpy())
    return embeddings, known


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _check_one(sources: list[tuple[str, int]]) -> None:
    for source, length in sources[1:]:
        first, first_length = sources[0]
        if source != first:
            raise InputError(
                f"This run uses {first}, which cannot be mixed with {source}. Use one of them from the first "
                "epoch on, in a new run if need be."
            )
        if length != first_length:
            raise InputError(
                f"An embedding has {length} numbers, but earlier ones have {first_length}. "
                "All must come from one model."
            )


def _batches(documents: pl.DataFrame) -> list[pl.DataFrame]:
    """Texts of like length, and never of two epochs, since a vector's last bits depend on its batch."""
    text = pl.concat_str("title", "text", separator="\n", ignore_nulls=True)
    texts = documents.select("epoch", text=text).with_row_index().filter(pl.col("text") != "")
    epochs = texts.sort(pl.col("text").str.len_bytes(), "index").partition_by("epoch")
    return [batch for epoch in epochs for batch in epoch.iter_slices(_BATCH_TEXTS)]


def _fold(vectors: np.ndarray) -> np.ndarray:
    """Add coordinate i, with a fixed random sign, to coordinate i mod DIMENSIONS, and scale to unit length.

    This count sketch keeps inner products on average, and exactly for short vectors. Unlike a matrix
    product, it rounds each row alike however many there are.
    """
    if not np.isfinite(vectors).all():
        raise InputError("An embedding holds a value that is missing, infinite or not a number.")
    length = vectors.shape[1]
    signs = np.where(np.frombuffer(shake_128(b"storyweave").digest(length), np.uint8) & 1, 1.0, -1.0)
    folded = np.zeros((len(vectors), DIMENSIONS))
    for start in range(0, length, DIMENSIONS):
        part = slice(start, start + DIMENSIONS)
        folded[:, : len(signs[part])] += vectors[:, part] * signs[part]
    return unit_rows(folded)


@cache
def _load(model: str) -> Callable[[list[list[str]]], list[np.ndarray]]:
    if not model:
        raise InputError("--embeddings needs the name or folder of a sentence-transformers model.")
    if not find_spec("sentence_transformers"):
        raise InputError(f"Embedding with {model} needs an extra: pip install 'storyweave[embeddings]'")
    from storyweave.corpus.sentence_model import load

    try:
        return load(model)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The embedding model {model} cannot be loaded; check its name and the network. ({error})"
        ) from error
