"""Joining the rows of a table, smaller to larger and many at a time, while some pair scores above 0."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import sparse

from storyweave.sampler.rows import row_numbers
from storyweave.sampler.similarity import nearest
from storyweave.sampler.tables import Clusters

_PARTNERS, _CLOSE_TO_ITSELF = 5, 0.08

Rows = TypeVar("Rows", bound=Clusters)
Scores = Callable[[Rows, np.ndarray, np.ndarray], np.ndarray]  # of pairs: the smaller and the larger


def near_pairs(vectors: sparse.csr_array, asking: np.ndarray, among: int | None = None) -> np.ndarray:
    """[2, pairs] the rows `asking`, each with its nearest, of all rows or of the first `among`."""
    found = nearest(
        vectors[asking], vectors if among is None else vectors[:among], _PARTNERS + 1, _CLOSE_TO_ITSELF
    )
    pairs = np.stack([asking[row_numbers(found)], found.indices])
    return pairs[:, pairs[0] != pairs[1]]


def agglomerate(table: Rows, pairs: np.ndarray, scores: Scores[Rows]) -> np.ndarray:
    """For each row, the first one that it is joined with, or itself. Only `pairs` are compared."""
    keepers = np.arange(len(table))
    if not pairs.size:
        return keepers
    members, pairs = np.unique(pairs, return_inverse=True)
    current, groups = table[members], np.arange(len(members))
    to_score = pairs
    while to_score.size:
        wishes, own = best_larger_partners(current, to_score, scores), np.arange(len(current))
        if (wishes == own).all():
            break
        # One whose partner is itself moving waits, and is scored again against the result.
        targets = np.unique(np.where(wishes[wishes] == wishes, wishes, own), return_inverse=True)[1]
        current, groups, pairs = current.joined(targets), targets[groups], targets[pairs]
        pairs = pairs[:, pairs[0] != pairs[1]]
        to_score = pairs[:, np.isin(pairs, targets[wishes != own]).any(axis=0)]
    keepers[members] = members[np.unique(groups, return_index=True)[1]][groups]
    return keepers


def best_larger_partners(table: Rows, pairs: np.ndarray, scores: Scores[Rows]) -> np.ndarray:
    """For each row, the larger one with which it scores best, or itself if no score is positive."""
    ranks = np.argsort(np.argsort(-table.documents, kind="stable"))
    pairs = np.where(ranks[pairs[0]] > ranks[pairs[1]], pairs, pairs[::-1])
    smaller, larger = np.divmod(np.unique(pairs[0] * len(ranks) + pairs[1]), len(ranks))
    found = scores(table, smaller, larger)
    order = np.argsort(-found, kind="stable")[: np.count_nonzero(found > 0)]
    movers, best = np.unique(smaller[order], return_index=True)
    partners = np.arange(len(ranks))
    partners[movers] = larger[order[best]]
    return partners


def recorded_merges(numbers: np.ndarray, keepers: np.ndarray, earlier: int) -> np.ndarray:
    """[merges, 2] the numbers of the absorbed and the kept, for the first `earlier` rows."""
    absorbed = np.flatnonzero(keepers[:earlier] != np.arange(earlier))
    return np.stack([numbers[absorbed], numbers[keepers[absorbed]]], axis=1)
