"""The level below stories: a story's documents that say the same thing at about the same time."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import KEYWORDS
from storyweave.sampler.agglomeration import agglomerate, best_larger_partners, near_pairs, recorded_merges
from storyweave.sampler.batch import Batch
from storyweave.sampler.rows import (
    from_rows,
    keep_largest,
    keep_values,
    row_numbers,
    row_sums,
    take_rows,
    with_values,
)
from storyweave.sampler.similarity import unit_rows
from storyweave.sampler.tables import Clusters

WORDS = 32  # of a document: its most telling ones
_KEPT_WORDS = 64  # of an incident, between epochs
# An incident is over after this many silent epochs, unless few others have come since.
OPEN_EPOCHS, ALWAYS_OPEN = 3, 1000


class Rule(NamedTuple):
    """What is added to the mean TF-IDF cosine between two incidents' documents."""

    constant: float = -0.345
    hours: float = -0.046  # log(1 + hours between their mean times)
    short: float = 0.05  # each one's mean log of words over 12, if fewer: short texts match by chance
    sizes: float = 0.048  # log of each one's documents


RULE = Rule()
_LARGEST = 30.0  # documents, beyond which size draws no more
_BARS = (0.2, 0.0)  # the clearest pairs are joined first
_NAME_WEIGHT = 0.1  # in raw text the words of a name are keywords too, and a story's incidents share names


@dataclass(frozen=True)
class Incidents(Clusters):
    """`words` is the sum of the documents' TF-IDF vectors, each of length 1."""

    SUMS: ClassVar = ("words", "documents", "hours", "shortness")

    hours: np.ndarray
    stories: np.ndarray
    shortness: np.ndarray

    @classmethod
    def empty(cls) -> "Incidents":
        numbers, sums = np.zeros(0, np.int64), np.zeros(0)
        return cls(
            sparse.csr_array((0, 0), dtype=np.float32), sums, numbers, numbers, numbers, sums, numbers, sums
        )


def with_epoch(
    earlier: Incidents, births: int, batch: Batch, stories: np.ndarray
) -> tuple[Incidents, np.ndarray, np.ndarray]:
    """The incidents after an epoch, each document's incident, and the merges of earlier ones."""
    table, old = _with_one_for_each_document(earlier, births, batch, stories)
    keepers = agglomerate(table, _pairs(table, old), _scores, _BARS)
    after = table.joined(np.unique(keepers, return_inverse=True)[1])
    after = replace(after, words=keep_largest(after.words, _KEPT_WORDS))
    return after, table.numbers[keepers[old:]], recorded_merges(table.numbers, keepers, old)


def likeliest(earlier: Incidents, batch: Batch, stories: np.ndarray) -> np.ndarray:
    """The incident that each document would join were it alone, or -1."""
    table, old = _with_one_for_each_document(earlier, 0, batch, stories)
    partners = best_larger_partners(table, _pairs(table, old, among=old), _scores)[old:]
    return np.where(partners < old, table.numbers[partners], -1)


def _with_one_for_each_document(
    earlier: Incidents, births: int, batch: Batch, stories: np.ndarray
) -> tuple[Incidents, int]:
    counts, times = batch.salience, batch.bags.times
    counts = keep_largest(counts, WORDS, batch.rarities)
    is_name = batch.totals.word_channels[counts.indices] != KEYWORDS
    words = unit_rows(with_values(counts, np.where(is_name, _NAME_WEIGHT, 1.0)), np.sqrt(batch.rarities))
    if times is not None:
        hours = times / 3600
    else:  # as late as the latest incident
        hours = np.full(len(stories), (earlier.hours / earlier.documents).max() if len(earlier) else 0.0)
    fresh = Incidents(
        words=words,
        documents=np.ones(len(stories)),
        numbers=births + np.arange(len(stories)),
        first_epochs=np.full(len(stories), batch.epoch),
        last_epochs=np.full(len(stories), batch.epoch),
        hours=hours,
        stories=stories,
        shortness=np.log(np.clip(np.diff(words.indptr), 1, 12) / 12),
    )
    earlier = earlier.recent(batch.epoch - OPEN_EPOCHS, ALWAYS_OPEN)
    return earlier.widened(words.shape[1]) + fresh, len(earlier)


def _pairs(table: Incidents, old: int, among: int | None = None) -> np.ndarray:
    """Each of the rows after `old` with its nearest. Each story has columns of its own, so none cross."""
    asked = np.zeros(table.words.shape[1], bool)
    asked[table.words.indices[table.words.indptr[old] :]] = True
    words = keep_values(table.words, asked.take(table.words.indices))
    rows = row_numbers(words)
    used, columns = np.unique(table.stories[rows] * words.shape[1] + words.indices, return_inverse=True)
    means = words.data / table.documents.astype(np.float32)[rows]
    vectors = from_rows(means, columns, words.indptr, len(used))
    return near_pairs(vectors, np.arange(old, len(table)), among)


def _scores(table: Incidents, smaller: np.ndarray, larger: np.ndarray) -> np.ndarray:
    sizes, hours = table.documents, table.hours / table.documents
    own = RULE.sizes * np.log(np.minimum(sizes, _LARGEST)) + RULE.short * table.shortness / sizes
    both = take_rows(table.words, smaller).multiply(take_rows(table.words, larger))
    return (
        row_sums(both, both.data) / (sizes[smaller] * sizes[larger])
        + RULE.constant
        + RULE.hours * np.log1p(np.abs(hours[smaller] - hours[larger]))
        + own[smaller]
        + own[larger]
    )
