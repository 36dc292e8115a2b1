"""Row-wise operations on sparse matrices whose columns are the words of all channels."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS
from storyweave.sampler.cores import in_parallel, parts

_VALUES_AT_ONCE = 2**16
_FEW_VALUES = 2**14  # beyond it, SciPy's faster loop makes up for its checks
_EMPTY = sparse.csr_array((2**14, 0))  # SciPy drops rows far faster than it adds them


def row_lengths(matrix: sparse.csr_array) -> np.ndarray:
    return matrix.indptr[1:] - matrix.indptr[:-1]


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(row_lengths(matrix))


def entries_of(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """The places of these rows' stored values."""
    return ranges(matrix.indptr[rows], matrix.indptr[rows + 1] - matrix.indptr[rows])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """So many consecutive numbers from each start."""
    numbers = (starts - lengths.cumsum() + lengths).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


def row_sums(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """Of `values`, one for each stored value."""
    sums, filled = np.zeros(matrix.shape[0], values.dtype), row_lengths(matrix) > 0
    sums[filled] = np.add.reduceat(values, matrix.indptr[:-1][filled])
    return sums


def from_rows(data: np.ndarray, indices: np.ndarray, offsets: np.ndarray, width: int) -> sparse.csr_array:
    """Without the checks of SciPy's constructor, which take most of a small epoch's time."""
    matrix = with_values(_empty(len(offsets) - 1, width), data)
    matrix.indices, matrix.indptr = indices.astype(np.int32, copy=False), offsets.astype(np.int32, copy=False)
    return matrix


@lru_cache(64)
def _empty(rows: int, width: int) -> sparse.csr_array:
    matrix = with_values(_EMPTY, _EMPTY.data)
    matrix.resize((rows, width))
    return matrix


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """A matrix that shares the structure of `matrix`, so neither may be changed in place."""
    changed = object.__new__(type(matrix))
    vars(changed).update(vars(matrix), data=values)
    return changed


def with_width(matrix: sparse.csr_array, words: int) -> sparse.csr_array:
    return from_rows(matrix.data, matrix.indices, matrix.indptr, words)


def take_rows(matrix: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
    offsets, starts = np.zeros(len(rows) + 1, np.int32), matrix.indptr.take(rows)
    lengths = matrix.indptr[1:].take(rows) - starts
    lengths.cumsum(out=offsets[1:])
    if offsets[-1] > _FEW_VALUES:
        return matrix[rows]
    places = ranges(starts, lengths)
    return from_rows(matrix.data.take(places), matrix.indices.take(places), offsets, matrix.shape[1])


def stacked(first: sparse.csr_array, second: sparse.csr_array) -> sparse.csr_array:
    return from_rows(
        np.concatenate([first.data, second.data]),
        np.concatenate([first.indices, second.indices]),
        np.concatenate([first.indptr[:-1], second.indptr + first.indptr[-1]]),
        first.shape[1],
    )


def scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    return with_values(matrix, matrix.data * factors.astype(np.float32).repeat(row_lengths(matrix)))


def keep_values(matrix: sparse.csr_array, keep: np.ndarray) -> sparse.csr_array:
    (kept,) = keep.nonzero()
    if len(kept) == len(keep):
        return matrix
    changed = with_values(matrix, matrix.data.take(kept))
    changed.indices = matrix.indices.take(kept)
    changed.indptr = kept.searchsorted(matrix.indptr).astype(matrix.indices.dtype)
    return changed


def numbered_columns(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The columns that hold values, and for each column its place among those counted from 1, or else 0."""
    used, numbers = np.zeros(matrix.shape[1], bool), np.zeros(matrix.shape[1], np.int32)
    used[matrix.indices] = True
    (columns,) = used.nonzero()
    numbers[columns] = np.arange(1, len(columns) + 1)
    return columns, numbers


def cells(matrix: sparse.csr_array, word_channels: np.ndarray) -> np.ndarray:
    """The place of each stored value in a flattened [rows, channels] array."""
    starts = np.arange(matrix.shape[0]) * len(CHANNELS)
    return starts.repeat(row_lengths(matrix)) + word_channels.take(matrix.indices)


def channel_sums(matrix: sparse.csr_array, word_channels: np.ndarray) -> np.ndarray:
    """[rows, channels]"""
    sums = np.bincount(cells(matrix, word_channels), matrix.data, matrix.shape[0] * len(CHANNELS))
    return sums.reshape(-1, len(CHANNELS)).astype(float)


def scale_channels(
    matrix: sparse.csr_array, factors: np.ndarray, word_channels: np.ndarray
) -> sparse.csr_array:
    """Multiply by [rows, channels] factors."""
    return with_values(matrix, matrix.data * factors.astype(np.float32).ravel()[cells(matrix, word_channels)])


def summing_matrix(groups: np.ndarray, count: int, weights: np.ndarray | None = None) -> sparse.csr_array:
    """The matrix whose product with another adds up the rows of each group."""
    order = np.argsort(groups, kind="stable").astype(np.int32)
    offsets = np.searchsorted(groups[order], np.arange(count + 1)).astype(np.int32)
    values = np.ones(len(groups), np.float32) if weights is None else weights[order].astype(np.float32)
    return from_rows(values, order, offsets, len(groups))


def summed(matrix: sparse.csr_array, groups: np.ndarray, count: int) -> sparse.csr_array:
    """The sum of each group's rows. Its indices are sorted, which SciPy needs to add and multiply quickly."""

    def add_up(summing: sparse.csr_array) -> sparse.csr_array:
        sums = summing @ matrix
        sums.sort_indices()
        return sums

    offsets = np.append(0, np.bincount(groups, row_lengths(matrix), count).cumsum())
    return by_parts(add_up, summing_matrix(groups, count), offsets)


def by_parts(
    work: Callable[[sparse.csr_array], sparse.csr_array],
    matrix: sparse.csr_array,
    costs: np.ndarray | None = None,
) -> sparse.csr_array:
    """`work`, which treats each row alone, on all cores. `costs` are cumulative, as `indptr` is."""
    rows = parts(matrix.indptr if costs is None else costs, _VALUES_AT_ONCE)
    if len(rows) == 1:
        return work(matrix)
    return sparse.vstack(in_parallel(lambda some: work(matrix[some]), rows), format="csr")


def keep_largest(matrix: sparse.csr_array, count: int, weights: np.ndarray | None = None) -> sparse.csr_array:
    """Each row's `count` largest positive values, by their columns' `weights`; of equals, the first."""
    lengths = row_lengths(matrix)
    crowded = lengths > count
    if not crowded.any():
        return matrix
    keep = (~crowded).repeat(lengths)
    (places,), lengths = (~keep).nonzero(), lengths[crowded]
    sizes = matrix.data[places] * (1 if weights is None else weights.take(matrix.indices[places]))
    # Positive floats order as their bits do, so one integer sort ranks every row.
    keys = (np.arange(len(lengths)) << 32).repeat(lengths) - sizes.astype(np.float32).view(np.int32)
    ranked = np.sort(keys)
    ends = lengths.cumsum() - lengths + count
    least = ranked[ends - 1]
    bars = least.repeat(lengths)
    keep[places] = keys < bars
    (tied,) = (keys == bars).nonzero()
    keep[places[tied[ranges(keys[tied].searchsorted(least), ends - ranked.searchsorted(least))]]] = True
    return keep_values(matrix, keep)
