"""A Gibbs move that gives all documents of a storyline another past: an empty inherited one's, or none.

The kernel has no such move. Without it, a chain that starts with a story under the wrong past stays there,
since no long document leaves its fellows alone.
"""

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS
from storyweave.sampler.marginals import log_centroids, log_gamma_ratio, log_seating
from storyweave.sampler.priors import Priors

_ANCHORS = 6


def relabel(
    rng: np.random.Generator, priors: Priors, slots: np.ndarray, topical: sparse.csr_array
) -> np.ndarray:
    """Redraw the slots of the storylines of a few random documents. New ones take the lowest free slot."""
    slots, inherited = slots.copy(), len(priors.popularity)
    anchors = rng.integers(len(slots), size=_ANCHORS)
    # In order of first draw: an order that followed the slots would make the move inexact.
    for anchor in anchors[np.sort(np.unique(slots[anchors], return_index=True)[1])]:
        members = slots == slots[anchor]
        free = np.setdiff1d(np.arange(inherited + len(slots)), slots[~members])
        choices = free[: np.searchsorted(free, inherited) + 1]
        scores = _log_weights(priors, choices, members, topical)
        slots[members] = choices[np.argmax(scores + rng.gumbel(size=len(scores)))]
    return slots


def _log_weights(
    priors: Priors, slots: np.ndarray, members: np.ndarray, topical: sparse.csr_array
) -> np.ndarray:
    """Of these documents as the storyline in each of `slots`, of which only the last is new."""
    inherited, counts = slots[:-1], members.astype(np.float32) @ topical
    words = np.flatnonzero(counts)
    counts, channels = counts[words].astype(float), priors.word_channels[words]
    prior = np.vstack([priors.base_weights[inherited], priors.newborn])[:, channels] * priors.base[words]
    prior[:-1] += priors.words[inherited][:, words].toarray()
    sums = np.vstack([priors.concentrations[inherited], priors.newborn])
    scores = log_seating(priors, slots, members.sum()) + log_gamma_ratio(prior, counts).sum(axis=1)
    scores -= log_gamma_ratio(sums, np.bincount(channels, counts, len(CHANNELS))).sum(axis=1)
    return scores + sum(log_centroids(channel, slots, members[None]) for channel in priors.centroids)
