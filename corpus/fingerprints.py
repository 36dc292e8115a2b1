"""Hashes of rows that are the same in every process and library version. Stored ids rest on them."""

from collections.abc import Iterable
from hashlib import blake2b

import polars as pl

from storyweave.corpus.cells import VECTOR_TYPE, WORD_BREAK
from storyweave.corpus.columns import plain
from storyweave.corpus.formats import BATCH_ROWS


def fingerprints(documents: pl.DataFrame, columns: Iterable[str]) -> list[bytes]:
    """Sixteen bytes a row. Column order, null cells and the case of names make no difference."""
    fields = [_field(documents, name) for name in sorted(columns, key=plain)]
    return [
        blake2b(row, digest_size=16).digest()
        for batch in documents.iter_slices(BATCH_ROWS)
        for row in batch.select(pl.concat_str(fields, ignore_nulls=True).cast(pl.Binary))
        .to_series()
        .to_list()
    ]


def _field(documents: pl.DataFrame, name: str) -> pl.Expr:
    # By position, because Polars takes a name such as "*" for a pattern.
    column, dtype = pl.nth(documents.get_column_index(name)), documents.schema[name]
    if name == "embedding":  # by its bits: how a number is printed may change
        text = column.map_batches(_hexadecimal, pl.String)
    elif dtype == pl.List:
        text = column.cast(pl.List(pl.String)).list.join(WORD_BREAK)
    else:
        text = (column.dt.epoch("us") if dtype == pl.Datetime else column).cast(pl.String)
    return pl.concat_str(pl.lit(plain(name)), text.str.len_bytes().cast(pl.String), text, separator=":")


def _hexadecimal(vectors: pl.Series) -> pl.Series:
    texts = [
        None if vector is None else vector.to_numpy().astype(VECTOR_TYPE).tobytes().hex()
        for vector in vectors
    ]
    return pl.Series(texts, dtype=pl.String)
