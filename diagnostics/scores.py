"""Agreement between a clustering and gold labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


class Scores(NamedTuple):
    bcubed_precision: float
    bcubed_recall: float
    bcubed_f1: float  # the harmonic mean of mean precision and mean recall
    ari: float  # adjusted Rand index
    nmi: float  # mutual information over the arithmetic mean of the two entropies


def score(gold: ArrayLike, predicted: ArrayLike) -> Scores:
    """Score one label per document against another. Labels are numbers or strings, none missing."""
    gold, predicted = np.asarray(gold), np.asarray(predicted)
    if gold.ndim != 1 or gold.shape != predicted.shape or not gold.size:
        raise ValueError(
            f"Need two non-empty label arrays of one length, not {gold.shape} and {predicted.shape}."
        )
    _, gold_codes, gold_sizes = np.unique(gold, return_inverse=True, return_counts=True)
    _, predicted_codes, predicted_sizes = np.unique(predicted, return_inverse=True, return_counts=True)
    table = sparse.coo_array((np.ones(gold.size, np.int64), (gold_codes, predicted_codes)))
    table.sum_duplicates()
    overlaps = table.data

    precision = float(np.sum(overlaps**2 / predicted_sizes[table.col]) / gold.size)
    recall = float(np.sum(overlaps**2 / gold_sizes[table.row]) / gold.size)
    return Scores(
        precision,
        recall,
        2 * precision * recall / (precision + recall),
        _adjusted_rand_index(overlaps, gold_sizes, predicted_sizes),
        _normalized_mutual_information(overlaps, gold_sizes, predicted_sizes),
    )


def _adjusted_rand_index(overlaps: np.ndarray, gold_sizes: np.ndarray, predicted_sizes: np.ndarray) -> float:
    # Python integers: the products of pair counts overflow 64 bits at about 80,000 documents.
    both, gold, predicted, total = (
        int(np.sum(sizes * (sizes - 1) // 2))
        for sizes in (overlaps, gold_sizes, predicted_sizes, overlaps.sum())
    )
    if both == gold == predicted:
        return 1.0
    return 2 * (both * total - gold * predicted) / ((gold + predicted) * total - 2 * gold * predicted)


def _normalized_mutual_information(
    overlaps: np.ndarray, gold_sizes: np.ndarray, predicted_sizes: np.ndarray
) -> float:
    if len(overlaps) == len(gold_sizes) == len(predicted_sizes):
        return 1.0
    entropies = _entropy(gold_sizes) + _entropy(predicted_sizes)
    return max(0.0, 2 * (entropies - _entropy(overlaps)) / entropies)


def _entropy(sizes: np.ndarray) -> float:
    shares = sizes / sizes.sum()
    return float(-np.sum(shares * np.log(shares)))
