"""Exact draws of the content weights μ given an epoch's counts, under their Gamma hyperprior.

Given the counts, each storyline and channel has a posterior of its own, so all move at once. Two moves
alternate. A conjugate one through table counts finds the bulk from anywhere, but crawls where lags resemble
each other or few words repeat. A Hamiltonian one, shaped by the curvature at the mode, does the mixing.
"""

import numpy as np
from scipy.special import digamma

from storyweave.sampler.lag_weights import HYPERPRIOR_SHAPE, Observed, fit_weights
from storyweave.sampler.marginals import log_gamma_ratio
from storyweave.sampler.rows import row_numbers, summing_matrix

_LEAPFROG_STEPS = 5
_STEP_SIZES = 0.15, 0.5  # in standard deviations at the mode
_FARTHEST = 20.0  # log μ is clipped this far from the mode where a diverging path would overflow


def draw_from_hyperprior(rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
    """A mean of 0 masks a source, here and below."""
    return rng.gamma(HYPERPRIOR_SHAPE, means / HYPERPRIOR_SHAPE)


def draw_weights(
    rng: np.random.Generator, observed: Observed, means: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The [storylines, channels, sources] weights that follow `weights` in a Markov chain."""
    if not len(weights):
        return weights
    return hamiltonian_move(rng, observed, means, conjugate_move(rng, observed, means, weights))


def log_likelihoods(observed: Observed, weights: np.ndarray) -> np.ndarray:
    """[storylines, channels] of the counted tokens, in any one order."""
    prior, sums = observed.prior(weights), weights.sum(axis=-1)
    words = np.bincount(observed.cells, log_gamma_ratio(prior, observed.counts), sums.size)
    return words.reshape(sums.shape) - log_gamma_ratio(sums, observed.totals)


def conjugate_move(
    rng: np.random.Generator, observed: Observed, means: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Seat each word's tokens at tables, give each table a source, and draw μ from the resulting Gamma."""
    cumulative = _parts(observed, weights).cumsum(axis=1)
    counts = observed.counts.astype(np.int64)
    entries = np.repeat(np.arange(len(counts)), counts)
    earlier = np.arange(len(entries)) - (np.cumsum(counts) - counts)[entries]
    # A token opens a table of the source in whose part of the prior its point falls, or joins an earlier one.
    points = rng.random(len(entries)) * (cumulative[entries, -1] + earlier)
    opens = points < cumulative[entries, -1]
    sources = (points[opens, None] >= cumulative[entries[opens]]).sum(axis=1)
    tables = np.bincount(observed.cells[entries[opens]] * weights.shape[-1] + sources, minlength=weights.size)

    # -log of a Beta(A, N) variable, which stands in for Γ(A) / Γ(A + N). In logarithms, as A can be tiny.
    sums = weights.sum(axis=-1)
    log_gammas = np.log(rng.gamma(sums + 1)) - rng.exponential(size=sums.shape) / sums
    with np.errstate(divide="ignore"):
        exposures = np.logaddexp(0, np.log(rng.gamma(observed.totals)) - log_gammas)
    scales = means / (HYPERPRIOR_SHAPE + means * exposures[..., None])
    return rng.gamma(HYPERPRIOR_SHAPE + tables.reshape(weights.shape), scales)


def hamiltonian_move(
    rng: np.random.Generator, observed: Observed, means: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """One trajectory in log μ. The mass matrix depends on the counts alone, which keeps the move exact."""
    present = means > 0
    rates = HYPERPRIOR_SHAPE / np.where(present, means, 1.0)
    mode = fit_weights(observed, means)
    axes = _axes(observed, mode) * present[..., None]

    def weights_at(logs: np.ndarray) -> np.ndarray:
        return mode * np.exp(logs.clip(-_FARTHEST, _FARTHEST))

    def force(logs: np.ndarray) -> np.ndarray:
        now = weights_at(logs)
        prior = observed.prior(now)
        tables = observed.attribute(now, digamma(observed.counts + prior) - digamma(prior))
        gradient = HYPERPRIOR_SHAPE + tables - now * (rates + observed.exposure(now))
        return np.einsum("jcsa,jcs->jca", axes, gradient)

    def energy(logs: np.ndarray, momentum: np.ndarray) -> np.ndarray:
        now = weights_at(logs)
        total = (momentum**2 / 2 - HYPERPRIOR_SHAPE * logs + rates * now).sum(axis=-1)
        return np.where(np.abs(logs).max(axis=-1) < _FARTHEST, total - log_likelihoods(observed, now), np.inf)

    logs = np.log(np.divide(weights, mode, np.ones_like(mode), where=present))
    momentum = rng.normal(size=weights.shape)
    step = rng.uniform(*_STEP_SIZES, (*weights.shape[:-1], 1))
    allowance = energy(logs, momentum) + rng.exponential(size=weights.shape[:-1])
    momentum = momentum + step / 2 * force(logs)
    for remaining in reversed(range(_LEAPFROG_STEPS)):
        logs = logs + step * np.einsum("jcsa,jca->jcs", axes, momentum)
        momentum = momentum + (step if remaining else step / 2) * force(logs)
    accepted = np.isfinite(allowance) & (energy(logs, momentum) < allowance)
    return np.where(accepted[..., None], weights_at(logs), weights)


def _parts(observed: Observed, weights: np.ndarray) -> np.ndarray:
    """[entries, sources] what each source adds to the prior of each counted word."""
    sources = weights.shape[-1]
    parts = observed.base[:, None] * observed.base_shares.reshape(-1, sources)[observed.cells]
    parts[row_numbers(observed.sources), observed.sources.indices % sources] += observed.sources.data
    return parts * weights.reshape(-1, sources)[observed.cells]


def _axes(observed: Observed, mode: np.ndarray) -> np.ndarray:
    """[storylines, channels, sources, axes] the posterior's principal axes in log μ, one deviation long."""

    def bend(start: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Nearly ψ'(start) - ψ'(start + counts), at a fraction of its cost."""
        end = start + counts
        return np.where(counts == 1, start**-2, start**-2 - end**-2 + counts / (start + 0.5) / (end + 0.5))

    parts, sources = _parts(observed, mode), mode.shape[-1]
    summing = summing_matrix(observed.cells, observed.totals.size)
    bent = parts * bend(parts.sum(axis=1), observed.counts)[:, None]
    curvature = np.stack([summing @ (bent * part[:, None]) for part in parts.T], axis=-1)
    sums = bend(mode.sum(axis=-1), observed.totals)[..., None, None] * mode[..., None] * mode[..., None, :]
    values, vectors = np.linalg.eigh(
        curvature.reshape(sums.shape) - sums + HYPERPRIOR_SHAPE * np.eye(sources)
    )
    return vectors / np.sqrt(np.maximum(values, 1.0))[..., None, :]
