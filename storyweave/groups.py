"""Which stream each document belongs to."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.corpus.columns import find_column


def streams_of(documents: pl.DataFrame, config: Config) -> pl.Series:
    """The values of the column to group by; "" where there is none."""
    name = None if config.group_by is None else find_column(documents.columns, config.group_by)
    if name is None or documents.is_empty():
        return pl.repeat("", len(documents), dtype=pl.String, eager=True).alias("stream")
    return documents[name].fill_null("").alias("stream")


def split(streams: pl.Series, config: Config) -> Iterator[tuple[Config, np.ndarray]]:
    """Each stream's configuration and rows."""
    rows = streams.to_frame().with_row_index().group_by("stream").agg("index").sort("stream")
    for stream, own in zip(rows["stream"], rows["index"], strict=True):
        yield config.of(stream), own.to_numpy()
