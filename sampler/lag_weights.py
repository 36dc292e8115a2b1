"""Fixed-point learning of the content weights μ, one for each storyline, channel and source."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import digamma

from storyweave.sampler.cores import in_parallel, parts
from storyweave.sampler.history import LAGS, History
from storyweave.sampler.rows import cells, channel_sums, row_numbers

HYPERPRIOR_SHAPE = 2.0  # of the Gamma prior on each weight, around its predicted mean
NEGLIGIBLE = 0.05  # of the weight of the strongest lag of the same storyline and channel
_MOST_STEPS = 30
_TOLERANCE = 0.02
_ENTRIES_AT_ONCE = 2**16


@dataclass(frozen=True)
class Observed:
    """An epoch's counts beside the sources' probabilities of the same words. Only counted words matter."""

    counts: np.ndarray  # [entries]
    sources: sparse.csr_array  # [entries, storylines * channels * sources] the sparse part of each source
    base: np.ndarray  # [entries]
    cells: np.ndarray  # [entries] the place in a flattened [storylines, channels]
    base_shares: np.ndarray  # [storylines, channels, sources]
    totals: np.ndarray  # [storylines, channels]
    offsets: np.ndarray  # [storylines + 1] where the entries of each start

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.sources.T

    def __getitem__(self, storylines: slice) -> "Observed":
        first, end = (each * self.totals.shape[1] for each in (storylines.start, storylines.stop))
        entries, sources = (
            slice(*self.offsets[[storylines.start, storylines.stop]]),
            self.base_shares.shape[-1],
        )
        return Observed(
            self.counts[entries],
            self.sources[entries, first * sources : end * sources],
            self.base[entries],
            self.cells[entries] - first,
            self.base_shares[storylines],
            self.totals[storylines],
            self.offsets[storylines.start : storylines.stop + 1] - entries.start,
        )

    def prior(self, weights: np.ndarray) -> np.ndarray:
        """[entries] a, the content prior of each counted word."""
        return (
            self.sources @ weights.ravel()
            + self.base * (weights * self.base_shares).sum(-1).ravel()[self.cells]
        )

    def attribute(self, weights: np.ndarray, per_prior: np.ndarray) -> np.ndarray:
        """Share out `per_prior` times each entry's prior among the sources that make up that prior."""
        through_base = np.bincount(self.cells, self.base * per_prior, self.totals.size).reshape(
            self.totals.shape
        )
        sparse_part = (self._transposed @ per_prior).reshape(weights.shape)
        return weights * (sparse_part + self.base_shares * through_base[..., None])

    def exposure(self, weights: np.ndarray) -> np.ndarray:
        """[storylines, channels, 1] ψ(N + A) - ψ(A)"""
        concentrations = weights.sum(axis=-1)
        return (digamma(self.totals + concentrations) - digamma(concentrations))[..., None]


def observe(history: History, counts: sparse.csr_array, base: np.ndarray) -> Observed:
    """`counts` has a row for each storyline of `history`, its indices sorted."""
    words, sources = counts.shape[1], history.base_shares.shape[-1]
    rows = row_numbers(history.words)
    counted = np.zeros(words, bool)
    counted[counts.indices] = True
    places = np.flatnonzero(counted.take(history.words.indices))
    keys = row_numbers(counts).astype(np.int64) * words + counts.indices
    wanted = history.owners[rows[places]] * words + history.words.indices[places]
    entries = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    found = keys[entries] == wanted
    places, entries = places[found], entries[found]
    rows, entry_cells = rows[places], cells(counts, history.word_channels)
    values = history.words.data[places] * history.scales[rows, history.word_channels[counts.indices[entries]]]
    columns = entry_cells[entries] * sources + history.sources[rows]
    return Observed(
        counts.data.astype(float),
        sparse.csr_array((values, (entries, columns)), shape=(counts.nnz, history.base_shares.size)),
        base[counts.indices],
        entry_cells,
        history.base_shares,
        channel_sums(counts, history.word_channels),
        counts.indptr,
    )


def without_negligible_lags(weights: np.ndarray) -> np.ndarray:
    """μ as priors use it and as it is reported. It is still fitted to every lag, so that one can return."""
    kept, lags = weights.copy(), weights[..., LAGS]
    kept[..., LAGS] *= lags >= NEGLIGIBLE * lags.max(axis=-1, keepdims=True)
    return kept


def fit_weights(observed: Observed, means: np.ndarray) -> np.ndarray:
    """The posterior mode of log μ under Gamma priors with these means. A mean of 0 masks a source."""
    runs = parts(observed.offsets, _ENTRIES_AT_ONCE)
    if len(runs) == 1:
        return _fixed_point(observed, means)
    return np.concatenate(in_parallel(lambda some: _fixed_point(observed[some], means[some]), runs))


def _fixed_point(observed: Observed, means: np.ndarray) -> np.ndarray:
    """Minka's fixed point: each source's expected number of tables over the exposure, with the prior's shape
    and rate added. Lags resemble each other, which makes it slow, so every two steps are extrapolated.
    """
    repeated = np.flatnonzero(observed.counts > 1)
    masked = means == 0
    rates = HYPERPRIOR_SHAPE / np.where(masked, 1.0, means)

    def step(log_weights: np.ndarray) -> np.ndarray:
        weights = np.where(masked, 0.0, np.exp(log_weights))
        prior = observed.prior(weights)
        gains = 1 / prior  # ψ(1 + a) - ψ(a)
        gains[repeated] = digamma(observed.counts[repeated] + prior[repeated]) - digamma(prior[repeated])
        tables = observed.attribute(weights, gains)
        return np.where(
            masked, 0.0, np.log((HYPERPRIOR_SHAPE + tables) / (rates + observed.exposure(weights)))
        )

    now = np.log(np.where(masked, 1.0, means))
    for _ in range(_MOST_STEPS // 3):
        once = step(now)
        twice = step(once)
        slope, bend = once - now, twice - 2 * once + now
        reach = np.sqrt((slope**2).sum(axis=-1) / ((bend**2).sum(axis=-1) + 1e-12)).clip(1, 30)[..., None]
        before, now = now, step(now + (2 * reach * slope + reach**2 * bend).clip(-2, 2))
        if np.abs(now - before).max() < _TOLERANCE:
            break
    return np.where(masked, 0.0, np.exp(now))
