"""Agreement between a clustering and gold labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

LEAST_DOCUMENTS, LEAST_JACCARD, MOST_EPOCHS_OFF = 3, 0.5, 1


class Scores(NamedTuple):
    bcubed_precision: float
    bcubed_recall: float
    bcubed_f1: float  # the harmonic mean of mean precision and mean recall
    ari: float  # adjusted Rand index
    nmi: float  # mutual information over the arithmetic mean of the two entropies


class StorylineScores(NamedTuple):
    """NaN where there is no storyline to count."""

    storyline_precision: float
    storyline_recall: float
    storyline_f1: float


class TimelineScores(NamedTuple):
    timeline_precision: float  # gold clusters hit over posts returned; NaN if none is
    timeline_recall: float  # gold clusters hit over all
    timeline_weighted_recall: float  # the same, with each weighing as many as its posts
    timeline_f1: float
    timeline_weighted_f1: float


def score(gold: ArrayLike, predicted: ArrayLike) -> Scores:
    """Score one label per document against another. Labels are numbers or strings, none missing."""
    table, gold_sizes, predicted_sizes = _overlaps(gold, predicted)
    overlaps, total = table.data, gold_sizes.sum()
    precision = float(np.sum(overlaps**2 / predicted_sizes[table.col]) / total)
    recall = float(np.sum(overlaps**2 / gold_sizes[table.row]) / total)
    return Scores(
        precision,
        recall,
        _f1(precision, recall),
        _adjusted_rand_index(overlaps, gold_sizes, predicted_sizes),
        _normalized_mutual_information(overlaps, gold_sizes, predicted_sizes),
    )


def score_storylines(gold: ArrayLike, predicted: ArrayLike, epochs: ArrayLike) -> StorylineScores:
    """Storylines of three or more documents, matched one to one.

    A match has a Jaccard index of 0.5 or more, and a start and an end each within one epoch.
    """
    table, gold_sizes, predicted_sizes = _overlaps(gold, predicted)
    truths, guesses = gold_sizes[table.row], predicted_sizes[table.col]
    misses = np.abs(_spans(gold, epochs)[table.row] - _spans(predicted, epochs)[table.col])
    matches = (
        (np.minimum(truths, guesses) >= LEAST_DOCUMENTS)
        & (table.data >= LEAST_JACCARD * (truths + guesses - table.data))
        & (misses.max(axis=1) <= MOST_EPOCHS_OFF)
    )
    graph = sparse.csr_array((table.data[matches], (table.row[matches], table.col[matches])), table.shape)
    correct = int(np.sum(maximum_bipartite_matching(graph) >= 0))
    true, found = (int(np.sum(sizes >= LEAST_DOCUMENTS)) for sizes in (gold_sizes, predicted_sizes))
    return StorylineScores(_share(correct, found), _share(correct, true), _share(2 * correct, true + found))


def score_timeline(gold: ArrayLike, returned: ArrayLike) -> TimelineScores:
    """`returned` says of each labelled post whether it is in the timeline."""
    _, codes, sizes = np.unique(gold, return_inverse=True, return_counts=True)
    posts = codes[np.asarray(returned, bool)]
    hit = np.unique(posts)
    precision = _share(len(hit), len(posts))
    recalls = _share(len(hit), len(sizes)), _share(sizes[hit].sum(), sizes.sum())
    return TimelineScores(precision, *recalls, *(_f1(precision, recall) for recall in recalls))


def _overlaps(gold: ArrayLike, predicted: ArrayLike) -> tuple[sparse.coo_array, np.ndarray, np.ndarray]:
    """[gold, predicted] shared documents, and the sizes of each side's clusters."""
    gold, predicted = np.asarray(gold), np.asarray(predicted)
    if gold.ndim != 1 or gold.shape != predicted.shape or not gold.size:
        raise ValueError(
            f"Need two non-empty label arrays of one length, not {gold.shape} and {predicted.shape}."
        )
    _, gold_codes, gold_sizes = np.unique(gold, return_inverse=True, return_counts=True)
    _, predicted_codes, predicted_sizes = np.unique(predicted, return_inverse=True, return_counts=True)
    table = sparse.coo_array((np.ones(gold.size, np.int64), (gold_codes, predicted_codes)))
    table.sum_duplicates()
    return table, gold_sizes, predicted_sizes


def _spans(labels: ArrayLike, epochs: ArrayLike) -> np.ndarray:
    """[clusters, 2] the first and last epochs."""
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    epochs = np.asarray(epochs)
    ordered, ends = epochs[np.lexsort((epochs, codes))], np.cumsum(sizes)
    return np.stack([ordered[ends - sizes], ordered[ends - 1]], axis=1)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if recall else 0.0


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
