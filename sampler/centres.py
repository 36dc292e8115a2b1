"""The centroid channels of raw text: what a document means, and where it happens."""

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import LOCATIONS
from storyweave.sampler.priors import CentroidPrior
from storyweave.sampler.rows import row_numbers
from storyweave.sampler.tables import Storylines, Totals

# These say what a storyline is, so they cannot be learned: the likelihood would prefer broad topics.
SCATTER = 0.22  # the share of a channel's variance that lies within storylines
DRIFT = 20.0  # how many documents' worth of precision a centre can carry into the next epoch
POWER = 0.35  # tempers a channel, whose dimensions are not independent of each other or of the words
_PLACE_DIMENSIONS = 32


def meaning(embeddings: np.ndarray, storylines: Storylines, totals: Totals) -> CentroidPrior:
    mean, scale = totals.mean_vector(), totals.vector_variance() ** -0.5
    sums = (storylines.vectors - storylines.embedded[:, None] * mean) * scale
    present, power = np.count_nonzero(embeddings, axis=1) > 0, POWER * totals.vector_trust()
    return _prior((embeddings - mean) * scale, present, sums, storylines.embedded, power)


def places(salience: sparse.csr_array, storylines: Storylines, totals: Totals) -> CentroidPrior:
    """Each place is a random direction.

    To a Dirichlet-multinomial a place is one word of many, so reports from different countries that use the
    same words would make one storyline. A centre with a fixed scatter cannot be in many places.
    """
    vectors, lengths = _project_places(salience, totals)
    sums, sum_lengths = _project_places(storylines.words, totals)
    mentions = storylines.lengths[:, LOCATIONS]
    placed = np.minimum(mentions, storylines.documents)
    # The signature sums the documents' places as they are, and the channel sees each document at length 1.
    typical = np.maximum(np.sqrt(mentions * placed), sum_lengths) / np.maximum(placed, 1e-9)
    vectors /= np.maximum(lengths, 1e-9)[:, None]
    return _prior(vectors, lengths > 0, sums / np.maximum(typical, 1e-9)[:, None], placed, POWER)


def _prior(
    vectors: np.ndarray, present: np.ndarray, sums: np.ndarray, counts: np.ndarray, power: float
) -> CentroidPrior:
    """From documents' vectors of mean 0 and variance 1, and each storyline's sum and count of them."""
    scale, newborn_precision = SCATTER**-0.5, SCATTER / (1 - SCATTER)
    precisions = newborn_precision + counts
    means = sums * scale / precisions[:, None]
    return CentroidPrior(
        vectors * scale, present, means, 1 / (1 / precisions + 1 / DRIFT), newborn_precision, power
    )


def _project_places(words: sparse.csr_array, totals: Totals) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weighted sum of directions, and the length of its weights."""
    entries = np.flatnonzero(totals.word_channels[words.indices] == LOCATIONS)
    rows, weights = row_numbers(words)[entries], words.data[entries]
    # SplitMix's mixing of the word's number gives the signs.
    bits = (words.indices[entries].astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    ones = np.unpackbits((bits >> np.uint64(32)).astype("<u4").view(np.uint8)).reshape(-1, _PLACE_DIMENSIONS)
    sums = np.zeros((words.shape[0], _PLACE_DIMENSIONS), np.float32)
    placed, starts = np.unique(rows, return_index=True)
    sums[placed] = np.add.reduceat((2 * ones.astype(np.float32) - 1) * weights[:, None], starts)
    return sums, np.sqrt(np.bincount(rows, weights**2, words.shape[0]))
