"""Which stream each document belongs to."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.corpus.columns import USUAL_NAMES
from storyweave.corpus.errors import InputError


def streams_of(documents: pl.DataFrame, config: Config) -> pl.Series:
    """The values of the column to group by; "" where there is none."""
    if config.group_by is None or documents.is_empty():
        return pl.repeat("", len(documents), dtype=pl.String, eager=True).alias("stream")
    others = [name for name in documents.columns if name not in USUAL_NAMES]
    found = [name for name in others if name.casefold() == config.group_by.strip().casefold()]
    if not found:
        listed = ", ".join(repr(name[:40]) for name in others[:20]) or "none"
        raise InputError(
            f"The input has no column {config.group_by!r} for --group-by. Besides the id, date and "
            f"content, its columns are: {listed}."
        )
    return documents[found[0]].fill_null("").alias("stream")


def split(streams: pl.Series, config: Config) -> Iterator[tuple[Config, np.ndarray]]:
    """Each stream's configuration and rows."""
    rows = streams.to_frame().with_row_index().group_by("stream").agg("index").sort("stream")
    for stream, own in zip(rows["stream"], rows["index"], strict=True):
        yield config.of(stream), own.to_numpy()
