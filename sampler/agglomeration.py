"""Joining the rows of a table, smaller to larger and many at a time, while some pair scores above 0."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy import sparse

from storyweave.sampler.rows import row_numbers, take_rows
from storyweave.sampler.similarity import nearest
from storyweave.sampler.tables import Clusters

_PARTNERS, _CLOSE_TO_ITSELF = 5, 0.08

Rows = TypeVar("Rows", bound=Clusters)
Scores = Callable[[Rows, np.ndarray, np.ndarray], np.ndarray]  # of pairs: the smaller and the larger


def near_pairs(vectors: sparse.csr_array, asking: np.ndarray, among: int | None = None) -> np.ndarray:
    """[2, pairs] the rows `asking`, each with its nearest, of all rows or of the first `among`."""
    targets = vectors if among is None else vectors[:among]
    found = nearest(take_rows(vectors, asking), targets, _PARTNERS + 1, _CLOSE_TO_ITSELF)
    pairs = np.stack([asking[row_numbers(found)], found.indices])
    return pairs[:, pairs[0] != pairs[1]]


def agglomerate(
    table: Rows, pairs: np.ndarray, scores: Scores[Rows], bars: Sequence[float] = (0.0,)
) -> np.ndarray:
    """For each row, the first one that it is joined with, or itself. Only `pairs` are compared.

    With falling `bars`, the pairs that score above one are joined before the next is tried.
    """
    keepers = np.arange(len(table))
    if not pairs.size:
        return keepers
    members, pairs = np.unique(pairs, return_inverse=True)
    current, groups = table[members], np.arange(len(members))
    pairs, found = _scored(current, pairs, scores)
    for bar in bars:
        while (found > bar).any():
            wishes, own = _wishes(len(current), pairs, found - bar), np.arange(len(current))
            # One whose partner is itself moving waits, and is scored again against the result.
            targets = np.unique(np.where(wishes[wishes] == wishes, wishes, own), return_inverse=True)[1]
            current, groups, pairs = current.joined(targets), targets[groups], targets[pairs]
            changed = (np.bincount(targets) > 1)[pairs].any(axis=0)
            again, fresh = _scored(current, pairs[:, changed & (pairs[0] != pairs[1])], scores)
            pairs, found = np.hstack([pairs[:, ~changed], again]), np.append(found[~changed], fresh)
    keepers[members] = members[np.unique(groups, return_index=True)[1]][groups]
    return keepers


def best_larger_partners(table: Rows, pairs: np.ndarray, scores: Scores[Rows]) -> np.ndarray:
    """For each row, the larger one with which it scores best, or itself if no score is positive."""
    return _wishes(len(table), *_scored(table, pairs, scores))


def recorded_merges(numbers: np.ndarray, keepers: np.ndarray, earlier: int) -> np.ndarray:
    """[merges, 2] the numbers of the absorbed and the kept, for the first `earlier` rows."""
    absorbed = np.flatnonzero(keepers[:earlier] != np.arange(earlier))
    return np.stack([numbers[absorbed], numbers[keepers[absorbed]]], axis=1)


def _scored(table: Rows, pairs: np.ndarray, scores: Scores[Rows]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs, the smaller row first, and their scores. Of two equal rows the older is larger."""
    if not pairs.size:
        return pairs, np.zeros(0)
    sizes = table.documents[pairs]
    smaller_first = (sizes[0] < sizes[1]) | ((sizes[0] == sizes[1]) & (pairs[0] > pairs[1]))
    pairs = np.where(smaller_first, pairs, pairs[::-1])
    pairs = np.stack(np.divmod(np.unique(pairs[0] * len(table) + pairs[1]), len(table)))
    return pairs, scores(table, *pairs)


def _wishes(rows: int, pairs: np.ndarray, found: np.ndarray) -> np.ndarray:
    order = np.argsort(-found, kind="stable")[: np.count_nonzero(found > 0)]
    movers, best = np.unique(pairs[0, order], return_index=True)
    partners = np.arange(rows)
    partners[movers] = pairs[1, order[best]]
    return partners
