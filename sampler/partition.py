"""Cut a large epoch into blocks, keeping related documents together."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from storyweave.sampler.priors import Priors
from storyweave.sampler.rows import (
    entries_of,
    keep_largest,
    keep_values,
    row_lengths,
    row_numbers,
    row_sums,
    summing_matrix,
    with_values,
)
from storyweave.sampler.shapes import Family, Shape
from storyweave.sampler.similarity import nearest

_NEIGHBOURS, _TELLING_WORDS = 8, 64
_MOST_CANDIDATES = 160
_ATTACHED = 0.25  # cosine


class Job(NamedTuple):
    """One block to be sampled."""

    documents: np.ndarray
    storylines: np.ndarray  # its candidates, as rows of the priors
    births: int  # free slots to start with


class Plan(NamedTuple):
    """An epoch, ready for the kernel."""

    counts: sparse.csr_array  # [documents, words]
    priors: Priors
    inherited: np.ndarray  # for each row of the priors, the storyline's position in the memory
    candidates: sparse.csr_array  # [documents, rows of the priors] what each document asked for
    jobs: list[Job]
    family: Family


def partition(
    vectors: sparse.csr_array, tokens: np.ndarray, candidates: sparse.csr_array, shape: Shape
) -> list[np.ndarray]:
    """The documents of each block, ascending, from their TF-IDF vectors, lengths and candidate storylines.

    Documents without tokens are in none.
    """
    rows, worded = -(-tokens // shape.width), np.flatnonzero(tokens)
    documents = len(worded)
    if not documents:
        return []
    if _capacity(worded, rows, candidates, shape) == documents:
        return [worded]
    best = keep_largest(candidates, 1)
    # A document that is close to a storyline goes with that, and needs no neighbours.
    loose = row_sums(best, best.data) < _ATTACHED
    telling = keep_largest(keep_values(vectors, loose.repeat(row_lengths(vectors))), _TELLING_WORDS)
    neighbours = nearest(telling, telling, _NEIGHBOURS + 1, close=0.1)
    graph = sparse.block_array([[neighbours + neighbours.T, 2 * best], [2 * best.T, None]], format="csr")
    order = _family_order(graph)

    # What a cut after each document would sever.
    position = np.argsort(order)
    starts, ends = position[row_numbers(graph)], position[graph.indices]
    severed = np.cumsum(np.bincount(starts, np.sign(ends - starts) * graph.data**2, len(order)))
    placed = np.isin(order, worded)
    severed, order = severed[placed], order[placed]

    blocks, start = [], 0
    while start < documents:
        size = _capacity(order[start:], rows, candidates, shape)
        if start + size < documents:
            size -= int(np.argmin(severed[start + size // 2 : start + size][::-1]))
        blocks.append(np.sort(order[start : start + size]))
        start += size
    return blocks


def _capacity(order: np.ndarray, rows: np.ndarray, candidates: sparse.csr_array, shape: Shape) -> int:
    """How many of the first documents of `order` fit a block. One always does."""
    order = order[: shape.documents]
    fitting = np.searchsorted(np.cumsum(rows[order]), shape.rows)
    wanted_by = np.arange(len(order)).repeat(row_lengths(candidates)[order])
    wanted = candidates.indices[entries_of(candidates, order)]
    first_wanted_by = np.sort(wanted_by[np.unique(wanted, return_index=True)[1]])
    return max(int(min([fitting, *first_wanted_by[_MOST_CANDIDATES:][:1]])), 1)


def _family_order(graph: sparse.csr_array) -> np.ndarray:
    """The nodes as the leaves of a tree, grown by joining each group to its closest, round after round."""
    groups, sizes = np.arange(graph.shape[0]), np.ones(graph.shape[0], np.float32)
    levels = [groups]
    while True:
        rows, columns = row_numbers(graph), graph.indices
        closeness = keep_values(with_values(graph, graph.data / sizes[columns]), rows != columns)
        if not closeness.nnz:
            return np.lexsort(levels)
        count, joined = connected_components(keep_largest(closeness, 1), directed=False)
        summing = summing_matrix(joined, count)
        graph, sizes, groups = (summing @ graph @ summing.T).tocsr(), summing @ sizes, joined[groups]
        levels.append(groups)
