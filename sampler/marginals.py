"""The factors of the joint density, on the host and in float64."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from storyweave.sampler.priors import CentroidPrior, Priors


def log_gamma_ratio(starts: ArrayLike, counts: ArrayLike) -> np.ndarray:
    """log Γ(starts + counts) - log Γ(starts)"""
    starts = np.asarray(starts, float)
    return gammaln(starts + counts) - gammaln(starts)


def log_seating(priors: Priors, slots: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The popularity prior's factor for storylines of these sizes, none 0, in these slots."""
    inherited = len(priors.popularity)
    alphas = np.append(priors.popularity, 1.0)[np.minimum(slots, inherited)]
    return np.where(
        slots < inherited, log_gamma_ratio(alphas, sizes), np.log(priors.birth_weight) + gammaln(sizes)
    )


def log_centroids(prior: CentroidPrior, slots: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The tempered likelihood of the embeddings that each row of `members` marks, in each of `slots`."""
    members, vectors = (members & prior.present).astype(float), prior.vectors.astype(float)
    rows, sizes = np.minimum(slots, len(prior.precisions)), members.sum(axis=1)
    before = np.append(prior.precisions, prior.newborn_precision)[rows]
    means = np.pad(prior.means, [(0, 1), (0, 0)])[rows]
    sums = means * before[:, None] + members @ vectors
    squares = members @ np.square(vectors).sum(axis=1) + before * np.square(means).sum(axis=1)
    squares -= np.square(sums).sum(axis=1) / (before + sizes)
    spreads = vectors.shape[1] * (np.log1p(sizes / before) + sizes * np.log(2 * np.pi))
    return -prior.power * (squares + spreads) / 2
