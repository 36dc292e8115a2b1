"""Checks of the chain that samples μ against the NumPyro model, on an epoch whose history is known.

The tests run them small, and benchmarks/calibration.py at full size.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from scipy import sparse, stats

from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.sampler.chains import dispersed_start, measure
from storyweave.sampler.history import History
from storyweave.sampler.lag_weights import HYPERPRIOR_SHAPE
from storyweave.sampler.posterior import Draw, Posterior
from storyweave.sampler.priors import Priors
from storyweave.sampler.rows import row_numbers, with_values
from storyweave.sampler.shapes import family_for
from storyweave.spec import d2sem as spec

WORDS = (4, 4, 4, 24)
WORD_CHANNELS = np.repeat(np.arange(len(CHANNELS)), WORDS)
# The base, three lags and the signature, for a storyline that was always active and one that once was silent.
MEANS = np.array([[1.0, 4, 2, 2, 0], [1.5, 3, 0, 3, 0]])[:, None] * np.array([0.5, 0.5, 0.5, 1.5])[:, None]
PAIRS = np.array([[0, 1]])
KEPT = 19  # draws, whose range is a 90% interval
# Ranks are uniform only among independent draws, and the background share takes some steps to forget.
THINNING, WARMUP = 6, 24


class KnownEpoch:
    """Two inherited storylines, whose lags resemble each other as much as `steadiness` says."""

    def __init__(self, documents, lengths, steadiness=1.0):
        rng = np.random.default_rng(0)
        bases = [rng.dirichlet(np.full(size, 5.0)) for size in WORDS]
        content = []
        for base in bases:
            centres = rng.dirichlet(len(base) * base, len(MEANS))
            lags = np.array([rng.dirichlet(steadiness * len(base) * centre, 4) for centre in centres])
            content.append((0.9 * lags + 0.1 * base) * (MEANS[:, 0, 1:, None] > 0))
        alphas, newborn, switch = np.array([4.0, 3.0]), np.array([2.0, 2, 2, 6]), np.array([7.0, 3.0])
        hyper = spec.Hyperparameters(
            tuple(bases), alphas[:, None], MEANS, HYPERPRIOR_SHAPE, 0.7, newborn, 30.0, switch
        )
        self.owners = tuple(np.repeat(np.arange(documents), length) for length in lengths)
        self.arguments = spec.Past(np.ones((len(MEANS), 1)), tuple(content)), hyper, documents, self.owners
        self.shape = documents, sum(WORDS)

        base, (rows, lags) = np.concatenate(bases), np.nonzero(MEANS[:, 0, 1:])
        shares = np.where(np.arange(MEANS.shape[-1]) == 0, 1.0, 0.1) * (MEANS > 0)
        words = sparse.csr_array(np.concatenate(content, axis=-1)[rows, lags] - 0.1 * base)
        scales = np.ones((len(rows), len(CHANNELS)))
        self.history = History(words, rows, lags + 1, scales, shares, MEANS, WORD_CHANNELS)
        self.priors = Priors(
            *self.history.mix(MEANS),
            MEANS.sum(axis=-1),
            alphas,
            0.7,
            newborn,
            30.0,
            switch,
            base,
            WORD_CHANNELS,
        )
        self._simulate = jax.jit(self._sites)

    def _sites(self, seed, given):
        model = handlers.condition(handlers.seed(spec.epoch_model, jax.random.key(seed)), given)
        return {
            name: site["value"] for name, site in handlers.trace(model).get_trace(*self.arguments).items()
        }

    def simulate(self, rng, given=None):
        """The model's sites, all drawn but those that are `given`."""
        return jax.device_get(self._simulate(rng.integers(2**32, dtype=np.uint32), given or {}))

    def read(self, sites, kind=Posterior):
        """The posterior for these words, and the state that made them."""
        counts, background = np.zeros(self.shape, np.int32), np.zeros(self.shape, np.int32)
        for name, owners, first in zip(CHANNELS, self.owners, np.cumsum([0, *WORDS]), strict=False):
            np.add.at(counts, (owners, first + sites[name]), 1)
        np.add.at(background, (owners, first + sites["keywords"]), sites["switches"])
        counts = sparse.csr_array(counts)
        topical = (counts.data - background[row_numbers(counts), counts.indices]).astype(np.float32)
        posterior = kind(counts, self.priors, self.history, MEANS, family_for(0), births=self.shape[0])
        weights = sites["content_weights"] * (MEANS > 0)
        return posterior, Draw(
            sites["storylines"], with_values(counts, topical), weights.astype(float), self.shape[0]
        )

    def hidden_sites(self, posterior, draw):
        """All but the words. A document's tokens are exchangeable, so its background ones go first."""
        background = (posterior.counts - draw.topical).sum(axis=1)
        owners = self.owners[KEYWORDS]
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        labels = {slot: slot for slot in range(len(MEANS))}
        return {
            "storylines": np.array([labels.setdefault(slot, len(labels)) for slot in draw.slots], np.int32),
            "switches": (places < background[owners]).astype(np.int32),
            "content_weights": np.where(MEANS > 0, draw.weights, 1.0).astype(np.float32),
        }


class IgnoresSwitches(Posterior):
    """A wrong kernel: it draws μ as if the background's tokens were the storylines' too."""

    def observe(self, draw):
        return super().observe(draw._replace(topical=self.counts.astype(np.float32)))


def quantities(posterior, draw):
    """Every log μ, then the rest."""
    values = measure(posterior, draw, PAIRS)
    names = "log_joint", "storylines", "inherited_share", "background_share", "together"
    return np.hstack([np.log(values["weights"]), *(values[name] for name in names)])


class Calibration(NamedTuple):
    coverage: np.ndarray  # [weights] how often the 90% interval held the truth
    outside_band: list[int]  # the quantities whose ranks leave the simultaneous 99% band
    quantities: int


def calibrate(simulations, kind=Posterior):
    """Simulation-based calibration: the truth's rank among posterior draws must be uniform."""
    epoch, rng, ranks = KnownEpoch(16, (2, 2, 2, 24)), np.random.default_rng(1), []
    for number in range(simulations):
        posterior, truth = epoch.read(epoch.simulate(rng), kind)
        draw, draws = dispersed_start(posterior, rng, number), []
        for step in range(WARMUP + KEPT * THINNING):
            draw = posterior.step(rng, draw)
            if step >= WARMUP and (step - WARMUP) % THINNING == THINNING - 1:
                draws.append(quantities(posterior, draw))
        gaps = np.array(draws) - quantities(posterior, truth)
        ranks.append(rng.integers((gaps < 0).sum(axis=0), (gaps <= 0).sum(axis=0) + 1))
    ranks = np.array(ranks).T
    of_weights = ranks[: np.count_nonzero(MEANS)]

    # The band holds for all ranks and, by Bonferroni's bound, for all quantities at once.
    uniform = rng.multinomial(simulations, np.full(KEPT + 1, 1 / (KEPT + 1)), 200_000)
    edge = np.quantile(_smallest_tails(uniform), 0.01 / len(ranks))
    tails = _smallest_tails(np.array([np.bincount(row, minlength=KEPT + 1) for row in ranks]))
    coverage = ((of_weights > 0) & (of_weights < KEPT)).mean(axis=1)
    return Calibration(coverage, np.flatnonzero(tails < edge).tolist(), len(ranks))


def _smallest_tails(histograms):
    """How unlikely each histogram's cumulative count is, at the rank where it is most so."""
    total, chances = histograms[0].sum(), np.arange(1, KEPT + 1) / (KEPT + 1)
    counts = np.arange(total + 1)[:, None]
    tails = np.minimum(stats.binom.cdf(counts, total, chances), stats.binom.sf(counts - 1, total, chances))
    return tails[histograms.cumsum(axis=1)[:, :-1], np.arange(KEPT)].min(axis=1)


def geweke(steps, kind=Posterior):
    """z-scores between the model's own draws and a chain that alternates a step with new words."""
    epoch, rng = KnownEpoch(5, (1, 1, 1, 12)), np.random.default_rng(2)
    forward = [quantities(*epoch.read(epoch.simulate(rng))) for _ in range(steps)]
    sites, alternating = epoch.simulate(rng), []
    for _ in range(steps):
        posterior, draw = epoch.read(sites, kind)
        draw = posterior.step(rng, draw)
        alternating.append(quantities(posterior, draw))
        sites = epoch.simulate(rng, epoch.hidden_sites(posterior, draw))
    return z_scores(np.array(forward), np.array(alternating))


def collinear_epoch():
    """Long documents and nearly equal lags, which is where drawing μ is hardest."""
    epoch = KnownEpoch(12, (4, 4, 4, 100), steadiness=30.0)
    return epoch, epoch.simulate(np.random.default_rng(3))


def log_weights_by_nuts(epoch, sites, draws):
    given = {name: jnp.asarray(value) for name, value in sites.items() if name != "content_weights"}
    model = handlers.condition(lambda: spec.epoch_model(*epoch.arguments), given)
    mcmc = MCMC(NUTS(model), num_warmup=300, num_samples=draws, progress_bar=False)
    mcmc.run(jax.random.key(4))
    return np.log(np.asarray(mcmc.get_samples()["content_weights"], float)[:, MEANS > 0])


def log_weights_by(move, epoch, sites, draws):
    posterior, truth = epoch.read(sites)
    observed, rng, chain = posterior.observe(truth), np.random.default_rng(5), [MEANS]
    for _ in range(draws + 50):
        chain.append(move(rng, observed, MEANS, chain[-1]))
    return np.log(np.array(chain[-draws:])[:, MEANS > 0])


def sample_sizes(chain):
    return np.minimum(effective_sample_size(chain[None]), len(chain))


def z_scores(one, other):
    """Of the differences in each column's mean and variance between two chains."""
    centre = np.vstack([one, other]).mean(axis=0)
    chains = [np.hstack([chain, (chain - centre) ** 2]) for chain in (one, other)]
    errors = np.sqrt(sum(chain.var(axis=0) / sample_sizes(chain) for chain in chains))
    return (chains[0].mean(axis=0) - chains[1].mean(axis=0)) / errors


def z_limit(scores):
    """What all of them stay within, 99 times in 100, if the chains agree."""
    return stats.norm.isf(0.005 / len(scores))
