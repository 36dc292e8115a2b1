"""The stored documents through text preparation and the sampler, one epoch at a time."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.prepare import prepare
from storyweave.documents import epoch_sizes, load_epochs, with_plain_lists
from storyweave.sampler import d2sem
from storyweave.state import State

# How much text is prepared at once. It bounds memory, and changes no result.
CHUNK_BYTES = 8_000_000


class Step(NamedTuple):
    """One epoch: `d2sem.step(before, epoch, bags, settings)` gave `after` and `result`."""

    before: d2sem.Memory
    epoch: int
    bags: Bags
    after: d2sem.Memory
    result: d2sem.EpochResult
    documents: pl.DataFrame  # one row for each bag
    lexicon: Lexicon  # it labels the bags' words, and unless `ends_chunk` it has seen later epochs too
    ends_chunk: bool


def fold(db: sqlite3.Connection, config: Config, state: State) -> Iterator[Step]:
    """Infer the epochs after `state`. Nothing is written."""
    memory, lexicon = state.memory, state.lexicon
    epochs, sizes = epoch_sizes(db, after=state.lexicon_epoch)
    # The last epoch stays open, so the lexicon is needed as it stood before it.
    for chunk in [*_chunks(epochs[:-1], sizes[:-1]), *_chunks(epochs[-1:], sizes[-1:])]:
        documents = load_epochs(db, chunk[0], chunk[-1])
        bags, lexicon = prepare(documents, lexicon, names=config.names, paper=config.settings.paper)
        documents = documents.select("position", "id", "epoch", titled=pl.col("title").is_not_null())
        ends = np.searchsorted(documents["epoch"].to_numpy(), chunk, side="right").tolist()
        for epoch, start, end in zip(chunk, [0, *ends], ends, strict=False):
            if epoch > state.memory_epoch:
                own = bags[start:end]
                after, result = d2sem.step(memory, epoch, own, config.settings)
                rows = documents.slice(start, end - start)
                yield Step(memory, epoch, own, after, result, rows, lexicon, epoch == chunk[-1])
                memory = after


def label(documents: pl.DataFrame, config: Config, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Each document's storyline number, or -1 for a new one, and its probability. Dates play no part."""
    numbers, probabilities = np.full(len(documents), -1), np.ones(len(documents))
    if not len(state.memory.storylines.numbers):
        return numbers, probabilities
    epoch = state.memory_epoch + 1
    sizes = pl.sum_horizontal(pl.col("title", "text").str.len_bytes(), 8 * pl.col(CHANNELS).list.len())
    for rows in _chunks(np.arange(len(documents)), documents.select(sizes).to_series().to_numpy()):
        chunk = documents[rows].select("title", "text", *CHANNELS, epoch=pl.lit(epoch, pl.Int64))
        bags, _ = prepare(
            with_plain_lists(chunk), state.lexicon, names=config.names, paper=config.settings.paper
        )
        numbers[rows], probabilities[rows] = d2sem.assign(state.memory, epoch, bags, config.settings)
    return numbers, probabilities


def _chunks(items: np.ndarray, sizes: np.ndarray) -> Iterator[list[int]]:
    """Consecutive items of at most CHUNK_BYTES together, or a larger one alone."""
    ends, start = np.cumsum(sizes, dtype=np.int64), 0
    while start < len(items):
        end = max(start + 1, int(np.searchsorted(ends, ends[start] - sizes[start] + CHUNK_BYTES, "right")))
        yield items[start:end].tolist()
        start = end
