"""The corpus-wide values of the content model, learned from discounted statistics of fixed size."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, log_softmax

from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.sampler.history import BASE, LAGS, SIGNATURE
from storyweave.sampler.lag_weights import HYPERPRIOR_SHAPE, Observed
from storyweave.sampler.popularity import fixed_decay
from storyweave.sampler.tables import Totals

_DISCOUNT, _PROFILE_DISCOUNT = 0.95, 0.8
_GRID = 2.0 ** np.arange(-1, 22)  # the concentrations that are compared
NEWBORN_DOCUMENTS = 10.0  # the hyperprior's guess at a new storyline's concentration, in mean lengths
SWITCH_STRENGTH = 1000.0
_FIRST_RENEWAL, _FIRST_CEILING, _PROFILE_INERTIA = 0.05, 5000.0, 5.0
_CEILING = SIGNATURE  # a signature is its storyline's only source, so its place in the profile is free
_PAPER_CONCENTRATION = 200.0
_LEAST_SHARE = 0.07  # of an even share. Updates multiply, so a lag that fell to 0 could never come back


class Concentrations(NamedTuple):
    newborn: np.ndarray  # [channels] κ
    background: float  # γ
    switch: np.ndarray  # [2] ζ

    @classmethod
    def of_paper(cls) -> "Concentrations":
        return cls(np.full(len(CHANNELS), _PAPER_CONCENTRATION), _PAPER_CONCENTRATION, np.ones(2))


@dataclass(frozen=True)
class Hyperparameters:
    newborn_fit: np.ndarray  # [channels, grid] log likelihood of κ
    background_fit: np.ndarray  # [grid] of γ
    switch_counts: np.ndarray  # [2] topical and background tokens
    log_profile: np.ndarray  # [channels, sources] the base's renewal, the lags' relative weights, the ceiling
    profile_information: np.ndarray  # [channels, sources]

    @classmethod
    def initial(cls, history: int) -> "Hyperparameters":
        profile = np.tile(np.log([_FIRST_RENEWAL, *fixed_decay(history), _FIRST_CEILING]), (len(CHANNELS), 1))
        fit = np.zeros((len(CHANNELS), len(_GRID)))
        return cls(fit, fit[0], np.array([10.0, 10.0]), profile, np.zeros_like(profile))

    def concentrations(self, totals: Totals) -> Concentrations:
        """Posterior geometric means, under log-normal hyperpriors of standard deviation 1."""
        lengths = np.maximum(totals.mean_lengths(), 0.5)
        # The background must not bend to one epoch's main story, so it weighs at least all keywords so far.
        seen = lengths[KEYWORDS] * totals.documents
        return Concentrations(
            _posterior_mean(self.newborn_fit, NEWBORN_DOCUMENTS * lengths),
            max(float(_posterior_mean(self.background_fit, np.array(1e5))), seen),
            SWITCH_STRENGTH * self.switch_counts / self.switch_counts.sum(),
        )

    def pooled_weights(self, evidence: np.ndarray, newborn: np.ndarray) -> np.ndarray:
        """[storylines, channels, sources] μ as the corpus suggests it, for sources that hold this evidence.

        A source is worth its evidence, up to a ceiling that stands for how fast storylines change.
        """
        profile = np.exp(self.log_profile)
        worth = evidence / (1 + evidence / profile[:, _CEILING, None])
        shares = profile * (evidence > 0)
        weights = worth * shares / np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
        strengths = weights.sum(axis=-1)
        weights[..., BASE] = np.where(strengths > 0, profile[:, BASE] * strengths, newborn)
        return weights

    def with_weights(
        self, observed: Observed, evidence: np.ndarray, means: np.ndarray, weights: np.ndarray
    ) -> "Hyperparameters":
        """One Fisher-scoring step of the profile toward the `weights` that were fitted around `means`."""
        counted = evidence.any(axis=-1, keepdims=True) & (means > 0)
        tables = means * observed.exposure(weights)
        information = counted * HYPERPRIOR_SHAPE * tables / (HYPERPRIOR_SHAPE + tables)
        scores = counted * HYPERPRIOR_SHAPE * (weights / np.where(counted, means, 1.0) - 1)
        shares = means * (evidence > 0)
        shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
        # Raising one lag lowers the others; raising the ceiling raises those that are near it.
        gradient = (scores - shares * scores[..., BASE + 1 :].sum(axis=-1, keepdims=True)).sum(axis=0)
        curvature = (information * (1 - shares)).sum(axis=0)
        nearness = (shares * evidence / (evidence + np.exp(self.log_profile[:, _CEILING, None]))).sum(axis=-1)
        gradient[:, _CEILING] = (nearness * scores.sum(axis=-1)).sum(axis=0)
        curvature[:, _CEILING] = (nearness**2 * information.sum(axis=-1)).sum(axis=0)
        curvature += _PROFILE_DISCOUNT * self.profile_information
        log_profile = self.log_profile + (gradient / (curvature + _PROFILE_INERTIA)).clip(-1, 1)
        log_shares = log_softmax(log_profile[:, LAGS], axis=1)
        log_profile[:, LAGS] = np.maximum(log_shares, np.log(_LEAST_SHARE / log_shares.shape[1]))
        return replace(self, log_profile=log_profile.clip(-12, 16), profile_information=curvature)

    def with_fixed_decay(self) -> "Hyperparameters":
        """Without what the profile has learned of the lags."""
        log_profile = self.log_profile.copy()
        log_profile[:, LAGS] = np.log(fixed_decay(log_profile.shape[1] - 2))
        return replace(self, log_profile=log_profile)

    def with_counts(
        self, observed: Observed, newborn: np.ndarray, background: np.ndarray, base: np.ndarray
    ) -> "Hyperparameters":
        """After an epoch with these counts of the storylines marked `newborn`, and of the background."""
        storylines, channels = np.divmod(observed.cells, len(CHANNELS))
        fits = []
        for channel in range(len(CHANNELS)):
            entries = newborn[storylines] & (channels == channel)
            fits.append(
                _fit(observed.counts[entries], observed.base[entries], observed.totals[newborn, channel])
            )
        words, total = np.flatnonzero(background), background.sum(keepdims=True)
        return replace(
            self,
            newborn_fit=_DISCOUNT * self.newborn_fit + np.stack(fits),
            background_fit=_DISCOUNT * self.background_fit + _fit(background[words], base[words], total),
            switch_counts=_DISCOUNT * self.switch_counts
            + [observed.totals[:, KEYWORDS].sum() + 1, total[0] + 1],
        )


def _fit(counts: np.ndarray, base: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """[grid] log likelihood of each concentration of a Dirichlet around the base, up to a constant."""
    priors, repeated = _GRID[:, None] * base[counts > 1], counts[counts > 1]
    words = (gammaln(priors + repeated) - gammaln(priors + 1)).sum(axis=1) + len(counts) * np.log(_GRID)
    return words - (gammaln(_GRID[:, None] + totals) - gammaln(_GRID[:, None])).sum(axis=1)


def _posterior_mean(fit: np.ndarray, centre: np.ndarray) -> np.ndarray:
    scores = fit - 0.5 * np.log(_GRID / centre[..., None]) ** 2
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.exp((weights * np.log(_GRID)).sum(axis=-1) / weights.sum(axis=-1))
