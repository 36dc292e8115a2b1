"""Row-wise operations on sparse matrices whose columns are the words of all channels."""

from copy import copy

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """A matrix that shares the structure of `matrix`, so neither may be changed in place."""
    changed = copy(matrix)  # a tenth of the constructor's time, which rules in small epochs
    changed.data = values
    return changed


def with_width(matrix: sparse.csr_array, words: int) -> sparse.csr_array:
    if matrix.shape[1] == words:
        return matrix
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=(matrix.shape[0], words))


def keep_values(matrix: sparse.csr_array, keep: np.ndarray) -> sparse.csr_array:
    kept = np.flatnonzero(keep)
    offsets = np.searchsorted(kept, matrix.indptr).astype(matrix.indices.dtype)
    changed = with_values(matrix, matrix.data[kept])
    changed.indices, changed.indptr = matrix.indices[kept], offsets
    return changed


def cells(matrix: sparse.csr_array, word_channels: np.ndarray) -> np.ndarray:
    """The place of each stored value in a flattened [rows, channels] array."""
    starts = np.arange(matrix.shape[0]) * len(CHANNELS)
    return np.repeat(starts, np.diff(matrix.indptr)) + word_channels[matrix.indices]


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
    return sparse.csr_array((values, order, offsets), shape=(count, len(groups)))


def keep_largest(matrix: sparse.csr_array, count: int, sizes: np.ndarray | None = None) -> sparse.csr_array:
    """The `count` values of each row that have the largest positive `sizes`; ties go to the earlier value."""
    lengths = np.diff(matrix.indptr)
    crowded = np.repeat(lengths > count, lengths)
    if not crowded.any():
        return matrix
    places = np.flatnonzero(crowded)
    # Positive floats order as their bits do, so one integer sort ranks every row.
    bits = (matrix.data if sizes is None else sizes)[places].astype(np.float32).view(np.int32)
    lengths = lengths[lengths > count]
    order = np.argsort((np.repeat(np.arange(len(lengths)), lengths) << 32) - bits, kind="stable")
    starts = np.cumsum(lengths) - lengths
    keep = ~crowded
    keep[places[order[(starts[:, None] + np.arange(count)).ravel()]]] = True
    return keep_values(matrix, keep)
