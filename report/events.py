"""The words that tell an event apart, and the document that represents it best."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, KEYWORDS, Bags

NAMES_SHOWN, KEYWORDS_SHOWN = 5, 10
# A post gains nothing by having fewer words than this: "Achebe died" says less than a headline should.
_HEADLINE_WORDS = 8
# English words of any news, and wire services' credits. They can be rare in one corpus and still tell a
# reader nothing. The model uses them like any other.
_FILLERS = frozenset(
    """
    according also announce ago amid become begin big bring call come could day due first get give go good
    hour however include just know last late like lol look make many may month much need new news next now
    one past people please really report say see still take tell thereby thing think three time today two
    use via video want watch way week well would year yesterday
    monday tuesday wednesday thursday friday saturday sunday breaking update rt ap afp reuters
    """.split()  # noqa: SIM905
)
# Names that run into a credit, as in a photograph's caption.
_CREDIT = re.compile(r"\b(?:Reuters|Associated Press|Getty|AP Photo)\b")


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
    fits = fits / np.sqrt(np.maximum(np.diff(bags.counts.indptr), _HEADLINE_WORDS))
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
    # Spare words replace those that are not worth showing.
    limits = np.where(channels[order] == KEYWORDS, 3 * KEYWORDS_SHOWN, NAMES_SHOWN + 2)
    top = order[(ranks < limits) & (counts[order] > 0)]
    lists: list[dict[str, list[str]]] = [{channel: [] for channel in CHANNELS} for _ in range(count)]
    shown = zip(owners[top].tolist(), channels[top].tolist(), labels[words[top]].to_list(), strict=True)
    for owner, channel, label in shown:
        lists[owner][CHANNELS[channel]].append(label)
    return list(map(Event, sizes.tolist(), best.tolist(), map(_worth_showing, lists)))


def _telling(topical: sparse.csr_array, corpus_counts: np.ndarray) -> sparse.csr_array:
    """A word tells by its count, times the log of how much more frequent it is here than in the corpus."""
    owners, counts = _rows(topical), topical.data.astype(float)
    shares = counts / np.maximum(np.bincount(owners, counts, topical.shape[0]), 1)[owners]
    scores = counts * np.log1p(shares * corpus_counts.sum() / corpus_counts[topical.indices])
    return sparse.csr_array((scores, topical.indices, topical.indptr), topical.shape)


def _worth_showing(words: dict[str, list[str]]) -> dict[str, list[str]]:
    """Without fillers, and without keywords that are bare numbers or only repeat a listed name."""
    names = {
        channel: [name for name in words[channel] if _is_a_subject(name)][:NAMES_SHOWN]
        for channel in CHANNELS[:KEYWORDS]
    }
    named = [name.lower() for listed in names.values() for name in listed]
    known = {*named, *" ".join(named).replace("-", " ").split()}
    keywords = [word for word in words["keywords"] if word not in known and word not in _FILLERS]
    # A user's own lists may hold nothing but numbers.
    telling = [word for word in keywords if word.strip("0123456789.,")]
    return names | {"keywords": (telling or keywords)[:KEYWORDS_SHOWN]}


def _is_a_subject(name: str) -> bool:
    return name.lower() not in _FILLERS and not _CREDIT.search(name)


def _rows(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int64), np.diff(matrix.indptr))
