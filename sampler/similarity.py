"""Cheap lexical look-ups, which decide what the sampler compares but never what it concludes."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from storyweave.sampler.rows import keep_largest, keep_values, row_numbers, with_values

_POSTINGS = 12  # targets that one word can point to, which bounds a query's work
_QUERIES_AT_ONCE = 1024


def unit_rows(counts: sparse.csr_array, rarities: np.ndarray) -> sparse.csr_array:
    """TF-IDF vectors of length 1."""
    values, rows = counts.data.astype(np.float32) * rarities[counts.indices], row_numbers(counts)
    lengths = np.sqrt(np.bincount(rows, values * values)).astype(np.float32)
    return with_values(counts, values / lengths[rows])


def nearest(
    queries: sparse.csr_array, targets: sparse.csr_array, count: int, close: float
) -> sparse.csr_array:
    """[queries, targets] approximate dot products with up to `count` of each query's closest targets.

    Those below `close` times the query's best are left out.
    """
    asked = np.zeros(queries.shape[1], bool)
    asked[queries.indices] = True
    index = keep_largest(keep_values(targets, asked[targets.indices]).T.tocsr(), _POSTINGS)

    def closest(some: sparse.csr_array) -> sparse.csr_array:
        products = some @ index
        lengths = np.diff(products.indptr)
        if products.nnz:
            best = np.maximum.reduceat(products.data, products.indptr[:-1][lengths > 0])
            products = keep_values(products, products.data >= close * np.repeat(best, lengths[lengths > 0]))
        return keep_largest(products, count)

    if queries.shape[0] <= _QUERIES_AT_ONCE:
        return closest(queries)
    starts = range(0, queries.shape[0], _QUERIES_AT_ONCE)
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # SciPy's product releases the GIL
        parts = pool.map(lambda start: closest(queries[start : start + _QUERIES_AT_ONCE]), starts)
        return sparse.vstack(list(parts), format="csr")
