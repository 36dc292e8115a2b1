"""The level below stories: a story's documents that say the same thing at about the same time."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from storyweave.sampler.agglomeration import agglomerate, best_larger_partners, near_pairs, recorded_merges
from storyweave.sampler.batch import Batch
from storyweave.sampler.rows import keep_largest, row_numbers, with_values
from storyweave.sampler.similarity import unit_rows
from storyweave.sampler.tables import Clusters

WORDS = 32  # of a document: its most telling ones
_KEPT_WORDS = 64  # of an incident, between epochs
OPEN_EPOCHS = 3  # of silence, after which an incident is over


class Rule(NamedTuple):
    """What is added to the mean TF-IDF cosine between two incidents' documents."""

    constant: float = -0.57
    hours: float = -0.05  # log(1 + hours between their mean times)
    sizes: float = 0.045  # log of each one's documents, up to `largest`
    largest: float = 30.0
    lengths: float = 0.06  # each one's mean log of words, as short texts match by chance
    rarity: float = 0.7  # no term: the power of IDF in the cosine


RULE = Rule()


@dataclass(frozen=True)
class Incidents(Clusters):
    """`words` is the sum of the documents' TF-IDF vectors, each of length 1."""

    SUMS: ClassVar = ("words", "documents", "hours", "log_lengths")

    hours: np.ndarray
    log_lengths: np.ndarray
    stories: np.ndarray

    @classmethod
    def empty(cls) -> "Incidents":
        numbers, sums = np.zeros(0, np.int64), np.zeros(0)
        return cls(
            sparse.csr_array((0, 0), dtype=np.float32), sums, numbers, numbers, numbers, sums, sums, numbers
        )


def with_epoch(
    earlier: Incidents, births: int, batch: Batch, stories: np.ndarray
) -> tuple[Incidents, np.ndarray, np.ndarray]:
    """The incidents after an epoch, each document's incident, and the merges of earlier ones."""
    table, old = _with_one_for_each_document(earlier, births, batch, stories)
    keepers = agglomerate(table, near_pairs(_apart_by_story(table), np.arange(old, len(table))), _scores)
    after = table.joined(np.unique(keepers, return_inverse=True)[1])
    after = replace(after, words=keep_largest(after.words, _KEPT_WORDS))
    return after, table.numbers[keepers[old:]], recorded_merges(table.numbers, keepers, old)


def likeliest(earlier: Incidents, batch: Batch, stories: np.ndarray) -> np.ndarray:
    """The incident that each document would join were it alone, or -1."""
    table, old = _with_one_for_each_document(earlier, 0, batch, stories)
    pairs = near_pairs(_apart_by_story(table), np.arange(old, len(table)), among=old)
    partners = best_larger_partners(table, pairs, _scores)[old:]
    return np.where(partners < old, table.numbers[partners], -1)


def _with_one_for_each_document(
    earlier: Incidents, births: int, batch: Batch, stories: np.ndarray
) -> tuple[Incidents, int]:
    counts, rarities, times = batch.salience, batch.rarities**RULE.rarity, batch.bags.times
    words = unit_rows(keep_largest(counts, WORDS, counts.data * rarities[counts.indices]), rarities)
    fresh = Incidents(
        words=words,
        documents=np.ones(len(stories)),
        numbers=births + np.arange(len(stories)),
        first_epochs=np.full(len(stories), batch.epoch),
        last_epochs=np.full(len(stories), batch.epoch),
        hours=np.full(len(stories), (earlier.hours / earlier.documents).max(initial=0.0))
        if times is None
        else times / 3600,
        log_lengths=np.log(np.maximum(np.diff(words.indptr), 1)),
        stories=stories,
    )
    earlier = earlier[np.flatnonzero(earlier.last_epochs >= batch.epoch - OPEN_EPOCHS)]
    return earlier.widened(words.shape[1]) + fresh, len(earlier)


def _apart_by_story(table: Incidents) -> sparse.csr_array:
    """The mean vectors, with columns of each story's own, so that no two stories have a word in common."""
    words, rows = table.words, row_numbers(table.words)
    used, columns = np.unique(table.stories[rows] * words.shape[1] + words.indices, return_inverse=True)
    means = with_values(words, words.data / table.documents.astype(np.float32)[rows])
    return sparse.csr_array((means.data, columns, words.indptr), (len(table), len(used)))


def _scores(table: Incidents, smaller: np.ndarray, larger: np.ndarray) -> np.ndarray:
    sizes, hours = table.documents, table.hours / table.documents
    own = RULE.sizes * np.log(np.minimum(sizes, RULE.largest)) + RULE.lengths * table.log_lengths / sizes
    return (
        table.words[smaller].multiply(table.words[larger]).sum(axis=1) / (sizes[smaller] * sizes[larger])
        + RULE.constant
        + RULE.hours * np.log1p(np.abs(hours[smaller] - hours[larger]))
        + own[smaller]
        + own[larger]
    )
