"""Small documents for the tests of text preparation."""

from dataclasses import fields
from typing import Any

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.corpus.embeddings import DIMENSIONS
from storyweave.corpus.prepare import Lexicon, prepare

_SCHEMA = pl.Schema(
    {"epoch": pl.Int64(), "title": pl.String(), "text": pl.String()}
    | dict.fromkeys(CHANNELS, pl.List(pl.String))
    | {"embedding": pl.List(pl.Float32)}
)


def documents_of(*rows: str | dict) -> pl.DataFrame:
    """A string is a document's text. Each row has an epoch of its own unless it names one."""
    full = [
        {"epoch": epoch} | ({"text": row} if isinstance(row, str) else row) for epoch, row in enumerate(rows)
    ]
    return pl.DataFrame(full, _SCHEMA)


def tokens_of(*rows: str | dict, names: str | None = None) -> list[dict[str, set[str]]]:
    """For each document, the labels in each channel that has any."""
    bags, lexicon = prepare(documents_of(*rows), Lexicon(), names=names)
    tokens: list[dict[str, set[str]]] = [{} for _ in rows]
    for document, word in zip(*bags.counts.nonzero(), strict=True):
        channel, label = lexicon.words.row(int(word))
        tokens[document].setdefault(channel, set()).add(label)
    return tokens


def names_of(*rows: str | dict, names: str | None = None) -> list[dict[str, str]]:
    """For each document, the channel of each name."""
    return [
        {label: channel for channel in tokens if channel != "keywords" for label in tokens[channel]}
        for tokens in tokens_of(*rows, names=names)
    ]


def assert_same_in_two_calls(documents: pl.DataFrame, split: int, **options: Any) -> None:
    whole, expected = prepare(documents, Lexicon(), **options)
    early, lexicon = prepare(documents.filter(pl.col("epoch") < split), Lexicon(), **options)
    late, lexicon = prepare(documents.filter(pl.col("epoch") >= split), lexicon, **options)
    early.counts.resize((len(early), len(lexicon.words)))
    np.testing.assert_array_equal(
        np.vstack([early.counts.toarray(), late.counts.toarray()]), whole.counts.toarray()
    )
    np.testing.assert_array_equal(np.vstack([_embeddings(early), _embeddings(late)]), _embeddings(whole))
    for field in fields(Lexicon):
        assert_frame_equal(getattr(lexicon, field.name), getattr(expected, field.name))


def _embeddings(bags: Bags) -> np.ndarray:
    return np.zeros((len(bags), DIMENSIONS)) if bags.embeddings is None else bags.embeddings
