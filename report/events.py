"""The words that tell an event apart, and the document that represents it best."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, KEYWORDS, Bags

NAMES_SHOWN, KEYWORDS_SHOWN = 5, 10


class Event(NamedTuple):
    documents: int
    representative: int  # its row in the epoch's bags
    words: dict[str, list[str]]  # by channel, the most telling first


def typicality(
    bags: Bags, events: np.ndarray, topical: sparse.csr_array, corpus_counts: np.ndarray, titled: np.ndarray
) -> np.ndarray:
    """[documents] how telling its words are for its length. Those without a title rank below all others."""
    holders, telling = _rows(bags.counts), _telling(topical.sorted_indices(), corpus_counts)
    fits: np.ndarray = np.zeros(len(bags))
    if len(holders):
        fits = np.bincount(holders, telling[events[holders], bags.counts.indices], len(bags))
    fits = fits / np.sqrt(np.maximum(np.diff(bags.counts.indptr), 1))
    return np.where(titled, fits, -1 / (1 + fits))


def describe_events(
    bags: Bags,
    events: np.ndarray,
    topical: sparse.csr_array,
    corpus_counts: np.ndarray,
    labels: pl.Series,
    typicalities: np.ndarray,
) -> list[Event]:
    """Describe one epoch. `events` gives each document's row of `topical`, the storylines' own counts."""
    count, topical = topical.shape[0], topical.sorted_indices()
    owners, words, counts = _rows(topical), topical.indices, topical.data
    scores = _telling(topical, corpus_counts).data
    sizes = np.bincount(events, minlength=count)
    best = np.lexsort((-typicalities, events))[np.cumsum(sizes) - sizes]

    channels = bags.word_channels[words]
    groups = owners * len(CHANNELS) + channels
    # One key sorts several times as fast as two. The bits of a positive float are in the order of its value.
    order = np.argsort((groups << 32) - scores.astype(np.float32).view(np.int32), kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    # Spare keywords replace those that only repeat a name.
    limits = np.where(channels[order] == KEYWORDS, 3 * KEYWORDS_SHOWN, NAMES_SHOWN)
    top = order[(ranks < limits) & (counts[order] > 0)]
    lists: list[dict[str, list[str]]] = [{channel: [] for channel in CHANNELS} for _ in range(count)]
    shown = zip(
        owners[top].tolist(), channels[top].tolist(), labels.gather(words[top]).to_list(), strict=True
    )
    for owner, channel, label in shown:
        lists[owner][CHANNELS[channel]].append(label)
    return list(map(Event, sizes.tolist(), best.tolist(), map(_without_names_in_keywords, lists)))


def _telling(topical: sparse.csr_array, corpus_counts: np.ndarray) -> sparse.csr_array:
    """A word tells by its count, times the log of how much more frequent it is here than in the corpus."""
    owners, counts = _rows(topical), topical.data.astype(float)
    shares = counts / np.maximum(np.bincount(owners, counts, topical.shape[0]), 1)[owners]
    scores = counts * np.log1p(shares * corpus_counts.sum() / corpus_counts[topical.indices])
    return sparse.csr_array((scores, topical.indices, topical.indptr), topical.shape)


def _without_names_in_keywords(words: dict[str, list[str]]) -> dict[str, list[str]]:
    named = " ".join(name for channel in CHANNELS if channel != "keywords" for name in words[channel])
    parts = set(named.lower().replace("-", " ").split())
    return words | {"keywords": [word for word in words["keywords"] if word not in parts][:KEYWORDS_SHOWN]}


def _rows(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int64), np.diff(matrix.indptr))
