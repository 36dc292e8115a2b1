"""Cheap lexical look-ups, which decide what the sampler compares but never what it concludes."""

import numpy as np
from scipy import sparse

from storyweave.sampler.rows import (
    by_parts,
    from_rows,
    keep_largest,
    keep_values,
    numbered_columns,
    row_lengths,
    row_sums,
    scale_rows,
    with_values,
)

_POSTINGS = 12  # targets that one word can point to, which bounds a query's work


def unit_rows(counts: sparse.csr_array, rarities: np.ndarray) -> sparse.csr_array:
    """TF-IDF vectors of length 1."""
    values = counts.data.astype(np.float32, copy=False) * rarities.take(counts.indices)
    return scale_rows(
        with_values(counts, values), np.maximum(row_sums(counts, values * values), 1e-30) ** -0.5
    )


def nearest(
    queries: sparse.csr_array, targets: sparse.csr_array, count: int, close: float
) -> sparse.csr_array:
    """[queries, targets] approximate dot products with up to `count` of each query's closest targets.

    Those below `close` times the query's best are left out.
    """
    # Over the queries' own words, since SciPy passes over all columns.
    words, numbers = numbered_columns(queries)
    targets = keep_values(targets, (numbers > 0).take(targets.indices))
    by_word = targets.data, numbers.take(targets.indices), targets.indptr
    index = keep_largest(sparse.csc_array(by_word, (len(words) + 1, targets.shape[0])).tocsr(), _POSTINGS)
    queries = from_rows(queries.data, numbers.take(queries.indices), queries.indptr, len(words) + 1)

    def closest(some: sparse.csr_array) -> sparse.csr_array:
        products = some @ index
        lengths = row_lengths(products)
        if products.nnz:
            best = np.maximum.reduceat(products.data, products.indptr[:-1][lengths > 0])
            products = keep_values(products, products.data >= close * best.repeat(lengths[lengths > 0]))
        return keep_largest(products, count)

    return by_parts(closest, queries, _POSTINGS // 2 * queries.indptr.astype(np.int64))
