"""Probabilities against what came true."""

import numpy as np

_BINS = 10


def shares_majority(gold: np.ndarray, storylines: np.ndarray) -> np.ndarray:
    """[documents] whether each has its storyline's commonest gold label. Of tied labels, one counts."""
    gold, storylines = (np.unique(labels, return_inverse=True)[1] for labels in (gold, storylines))
    pairs, sizes = np.unique([storylines, gold], axis=1, return_counts=True)
    owners, labels = pairs[:, np.argsort(-sizes, kind="stable")]
    return gold == labels[np.unique(owners, return_index=True)[1]][storylines]


def calibration_error(probabilities: np.ndarray, outcomes: np.ndarray) -> float:
    """ECE: the gap between mean probability and mean outcome, averaged over equal-width bins by size."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - outcomes)).sum() / len(bins))
