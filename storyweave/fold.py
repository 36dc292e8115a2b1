"""A stream's stored documents through text preparation and the sampler, one epoch at a time."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.prepare import prepare
from storyweave.database import scalar
from storyweave.documents import arranged, epoch_sizes, load_epochs
from storyweave.elsewhere import Start, elsewhere
from storyweave.sampler import levels
from storyweave.sampler.levels import LEVELS, Level, Levels
from storyweave.sampler.result import EpochResult
from storyweave.state import State
from storyweave.stepping import Stepper

# How much text is prepared at once. It bounds memory, and changes no result.
CHUNK_BYTES = 8_000_000
# The sampler waits for the first chunk, so that one is small, and the next ones grow.
FIRST_CHUNK_BYTES = 500_000
# So little text costs less to prepare again than to prepare in parts.
SMALL_BYTES = 100_000
# How far the sampler may run ahead of the record. Each step that waits holds a whole memory.
_STEPS_AHEAD, _DOCUMENTS_AHEAD = 16, 2000


class Prepared(NamedTuple):
    """An epoch's documents, without the copies and the late ones."""

    epoch: int
    bags: Bags
    documents: pl.DataFrame  # one row for each bag
    lexicon: Lexicon  # it labels the bags' words, and unless `ends_chunk` it has seen later epochs too
    ends_chunk: bool
    is_kept: bool  # whether an update may start from the state after it


_Window = tuple[Prepared, list[Prepared]]
_Started = tuple[Prepared, list[Prepared], Callable[[], Any]]
_Inferred = tuple[Prepared, list[Prepared], Any, Any, EpochResult]


class Step(NamedTuple):
    """One epoch: the model's `step(before, epoch, bags, config.settings)` gave `after` and `result`."""

    epoch: int
    bags: Bags
    documents: pl.DataFrame
    lexicon: Lexicon
    ends_chunk: bool
    is_kept: bool
    config: Config  # of the stream
    ahead: list[Prepared]  # the later epochs that the dd-CRP was also given
    before: Any  # the model's Memory
    after: Any
    result: EpochResult
    levels: Levels
    placed: dict[str, Level]


def fold(db: sqlite3.Connection, config: Config, state: State) -> Iterator[Step]:
    """Infer the epochs of `config.stream` after `state`. Nothing is written."""
    known, settings = state.levels, config.settings
    for own, ahead, before, after, result in _inferred(db, config, state):
        known, placed = levels.step(known, after, own.epoch, own.bags, result, settings)
        yield Step(*own, config, ahead, before, after, result, known, placed)


def _inferred(db: sqlite3.Connection, config: Config, state: State) -> Iterator[_Inferred]:
    """The model's steps, each with its memory before and after. Meanwhile another core takes the next."""
    memory, windows = state.memory, _windows(prepared_epochs(db, config, state), config.lag)
    with elsewhere(Stepper(config.settings, memory)) as start:
        for own, ahead, wait in _started(windows, start, config):
            before, (memory, result) = memory, wait()
            yield own, ahead, before, memory, result


def _started(windows: Iterator[_Window], start: Start, config: Config) -> Iterator[_Started]:
    """Each window, once its step and a few later ones have been started."""
    waiting: deque[_Started] = deque()
    for own, ahead in windows:
        later = [[(each.epoch, each.bags) for each in ahead]] if config.lag else []
        waiting.append((own, ahead, start(own.epoch, own.bags, *later)))
        while len(waiting) > 1 and (
            len(waiting) > _STEPS_AHEAD or sum(len(each[0].bags) for each in waiting) > _DOCUMENTS_AHEAD
        ):
            yield waiting.popleft()
    yield from waiting


def guess(documents: pl.DataFrame, config: Config, state: State) -> pl.DataFrame:
    """Each document's number at each level, or -1 for a new one, and its `probability`.

    Only the incident depends on its date.
    """
    numbers, probabilities = np.full((len(LEVELS), len(documents)), -1), np.ones(len(documents))
    epoch = state.memory_epoch + 1
    sizes = pl.sum_horizontal(
        pl.col("title", "text").str.len_bytes(), 8 * pl.col(*CHANNELS, "embedding").list.len()
    )
    chunks = _chunks(np.arange(len(documents)), documents.select(sizes).to_series().to_numpy())
    for rows in chunks if len(state.memory.storylines.numbers) else ():
        chunk = documents[rows].select("title", "text", *CHANNELS, "embedding", epoch=pl.lit(epoch, pl.Int64))
        bags, _ = _prepare(chunk.cast(dict.fromkeys(CHANNELS, pl.List(pl.String))), state.lexicon, config)
        stories, probabilities[rows] = config.settings.module.assign(
            state.memory, epoch, bags, config.settings
        )
        if config.epochs.batch_size is None and not documents["date"].has_nulls():
            bags = replace(bags, times=_seconds(documents[rows], config))
        found = levels.assign(state.levels, state.memory, epoch, bags, stories, config.settings)
        numbers[:, rows] = [found[level] for level in LEVELS]
    return pl.DataFrame(dict(zip(LEVELS, numbers, strict=True)) | {"probability": probabilities})


def prepared_epochs(db: sqlite3.Connection, config: Config, state: State) -> Iterator[Prepared]:
    epochs, sizes = epoch_sizes(db, config.stream, after=state.lexicon_epoch)
    latest = scalar(db, "SELECT max(epoch) FROM documents WHERE stream = ? AND late = 0", config.stream)
    # An open epoch may be inferred again, so the state is needed as it stood before each.
    closed = len(epochs) if config.settings.offline else np.searchsorted(epochs, (latest or 0) - config.lag)
    kept = epochs[max(closed - 1, 0) :].tolist()
    together = closed if sizes.sum() > SMALL_BYTES else len(epochs)
    chunks = [*_chunks(epochs[:together], sizes[:together]), *epochs[together:, None].tolist()]
    frames = (load_epochs(db, config.stream, chunk[0], chunk[-1]) for chunk in chunks)
    for chunk, (documents, bags, lexicon) in zip(chunks, _ahead(frames, state.lexicon, config), strict=True):
        ends = np.searchsorted(documents["epoch"].to_numpy(), chunk, side="right").tolist()
        for epoch, start, end in zip(chunk, [0, *ends], ends, strict=False):
            if epoch > state.memory_epoch:
                own, rows = bags[start:end], documents[start:end]
                yield Prepared(epoch, own, rows, lexicon, epoch == chunk[-1], epoch in kept)


def _ahead(
    chunks: Iterator[pl.DataFrame], lexicon: Lexicon, config: Config
) -> Iterator[tuple[pl.DataFrame, Bags, Lexicon]]:
    """Each chunk, prepared. Meanwhile another core prepares the next."""
    # A neural model has all the cores anyway, and Ctrl-C would have to wait minutes for its thread.
    is_neural = config.names is not None or config.embeddings is not None
    with ThreadPoolExecutor(1) as pool:
        stored, job = next(chunks, None), None
        while stored is not None:
            documents, bags, lexicon = job.result() if job else _prepare_stored(stored, lexicon, config)
            if (stored := next(chunks, None)) is not None and not is_neural:
                job = pool.submit(_prepare_stored, stored, lexicon, config)
            yield documents, bags, lexicon


def _prepare_stored(
    stored: pl.DataFrame, lexicon: Lexicon, config: Config
) -> tuple[pl.DataFrame, Bags, Lexicon]:
    documents = arranged(stored)
    bags, lexicon = _prepare(documents, lexicon, config)
    rows = documents.select("position", "id", "epoch", titled=pl.col("title").is_not_null())
    return rows, replace(bags, times=_seconds(documents, config)), lexicon


def _windows(epochs: Iterator[Prepared], lag: int) -> Iterator[_Window]:
    """Each epoch, with those up to `lag` later."""
    window: deque[Prepared] = deque()
    for prepared in epochs:
        while window and window[0].epoch + lag < prepared.epoch:
            yield window.popleft(), list(window)
        window.append(prepared)
        if window[0].epoch + lag == prepared.epoch:  # no need to wait for the next
            yield window.popleft(), list(window)
    while window:
        yield window.popleft(), list(window)


def _prepare(documents: pl.DataFrame, lexicon: Lexicon, config: Config) -> tuple[Bags, Lexicon]:
    return prepare(
        documents, lexicon, names=config.names, paper=config.settings.paper, embeddings=config.embeddings
    )


def _seconds(documents: pl.DataFrame, config: Config) -> np.ndarray:
    if config.epochs.batch_size is None:
        return documents["date"].dt.epoch("us").to_numpy() / 1e6
    epochs = documents["epoch"].to_numpy()
    return epochs * float(config.epochs.batch_size) + np.arange(len(epochs)) - np.searchsorted(epochs, epochs)


def _chunks(items: np.ndarray, sizes: np.ndarray) -> Iterator[list[int]]:
    """Consecutive items of at most CHUNK_BYTES together, or a larger one alone."""
    ends, start = np.cumsum(sizes, dtype=np.int64), 0
    while start < len(items):
        done = ends[start] - sizes[start]
        most = min(FIRST_CHUNK_BYTES + 2 * done, CHUNK_BYTES)
        end = max(start + 1, int(np.searchsorted(ends, done + most, "right")))
        yield items[start:end].tolist()
        start = end
