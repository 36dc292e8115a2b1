"""The distributions that a storyline's content priors are mixed from.

A storyline has M + 2 *sources* in each channel: the base, the last M epochs, and its signature. An epoch
in which it was silent is masked, and the signature serves only when all M are.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS
from storyweave.sampler.rows import channel_sums, scale_channels, stacked, summing_matrix, take_rows
from storyweave.sampler.tables import Events, Storylines

BASE, SIGNATURE = 0, -1
LAGS = slice(1, -1)


@dataclass(frozen=True)
class History:
    """Each source is its rows of `words`, times their `scales`, plus its share of the base."""

    words: sparse.csr_array  # [rows, words]
    owners: np.ndarray  # [rows] the storyline's place in this history
    sources: np.ndarray  # [rows]
    scales: np.ndarray  # [rows, channels]
    base_shares: np.ndarray  # [storylines, channels, sources]
    evidence: np.ndarray  # [storylines, channels, sources] 0 where masked, and for the base
    word_channels: np.ndarray

    def mix(self, weights: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """The priors for weights μ: the sparse part, and the [storylines, channels] multiple of the base."""
        factors = self.scales * weights[self.owners, :, self.sources]
        words = summing_matrix(self.owners, len(weights)) @ scale_channels(
            self.words, factors, self.word_channels
        )
        return words, (weights * self.base_shares).sum(axis=-1)


def recall(
    storylines: Storylines, events: Events, epoch: int, newborn: np.ndarray, word_channels: np.ndarray
) -> History:
    """The history of `storylines` as `epoch` sees it. `newborn` is a new storyline's concentration."""
    shape = storylines.content_multipliers.shape
    events = events[np.flatnonzero(np.isin(events.storylines, storylines.numbers))]
    owners, sources = np.searchsorted(storylines.numbers, events.storylines), epoch - events.epochs
    dormant = np.flatnonzero((np.bincount(owners, minlength=shape[0]) == 0) & (storylines.documents > 0))
    signatures, signature_evidence = (
        take_rows(storylines.words, dormant),
        storylines.lengths[dormant] + newborn,
    )

    owners = np.concatenate([owners, dormant])
    sources = np.concatenate([sources, np.full(len(dormant), shape[2] - 1)])
    row_evidence = np.concatenate([events.evidence, signature_evidence])
    signature_shares = 1 - channel_sums(signatures, word_channels) / signature_evidence
    places = owners[:, None], np.arange(len(CHANNELS)), sources[:, None]
    evidence, base_shares = np.zeros(shape), np.zeros(shape)
    np.add.at(evidence, places, row_evidence)
    scales = row_evidence / evidence[places]  # below 1 for the events of storylines that have since merged
    np.add.at(base_shares, places, scales * np.concatenate([events.base_shares, signature_shares]))
    base_shares[..., BASE] = 1.0
    scales[len(events) :] /= signature_evidence
    words = stacked(events.words, signatures)
    return History(words, owners, sources, scales, base_shares, evidence, word_channels)
