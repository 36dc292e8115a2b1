"""One block's posterior over storylines, switches and content weights μ: its density, and a Markov chain."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from storyweave.corpus.bags import KEYWORDS
from storyweave.sampler.d2sem import schedule_of
from storyweave.sampler.history import History
from storyweave.sampler.kernel import Schedule, advance
from storyweave.sampler.lag_weights import Observed, observe
from storyweave.sampler.marginals import log_centroids, log_gamma_ratio, log_seating
from storyweave.sampler.opening import Opening
from storyweave.sampler.packing import pack
from storyweave.sampler.partition import Job, Plan
from storyweave.sampler.priors import Priors
from storyweave.sampler.rows import channel_sums, keep_values, summed
from storyweave.sampler.settings import Settings
from storyweave.sampler.shapes import Family, family_for
from storyweave.sampler.weight_draws import draw_weights, log_likelihoods

ROUNDS = 2  # of the kernel in a step, which then costs about as much as all the rest


class Draw(NamedTuple):
    slots: np.ndarray  # [documents] the inherited storylines, then new ones in any order; -1 until placed
    topical: sparse.csr_array  # what the documents give their storylines, stored like their counts
    weights: np.ndarray  # [inherited storylines, channels, sources] μ
    births: int  # the slots to provide for new storylines


@dataclass(frozen=True)
class Posterior:
    """What `fit` samples in a block, except that μ is a variable and not held at `means`."""

    counts: sparse.csr_array  # [documents, words]
    priors: Priors  # at `means`
    history: History
    means: np.ndarray  # [inherited storylines, channels, sources] of the hyperprior; 0 where masked
    family: Family
    births: int
    device: str = "cpu"

    @classmethod
    def of(cls, opening: Opening, plan: Plan, job: Job) -> "Posterior":
        inherited, counts = plan.inherited[job.storylines], plan.counts[job.documents]
        storylines = opening.memory.storylines[inherited]
        history, pooled = opening.history(storylines, opening.memory.events)
        used = keep_values(history.words, np.isin(history.words.indices, counts.indices))
        priors = opening.priors(inherited)
        centroids = tuple(
            replace(prior, vectors=prior.vectors[job.documents], present=prior.present[job.documents])
            for prior in priors.centroids
        )
        return cls(
            counts,
            replace(priors, centroids=centroids),
            replace(history, words=used),
            pooled * storylines.content_multipliers,
            family_for(opening.memory.totals.mean_lengths().sum()),
            job.births,
            opening.settings.device,
        )

    @property
    def switched(self) -> np.ndarray:
        """Which of the stored counts are of keywords."""
        return self.priors.word_channels[self.counts.indices] == KEYWORDS

    def unplaced(self) -> Draw:
        """Where `fit` starts."""
        return Draw(np.full(self.counts.shape[0], -1), self.counts * np.float32(0), self.means, self.births)

    def step(self, rng: np.random.Generator, draw: Draw) -> Draw:
        """Move the storylines and switches with `fit`'s own kernel, then μ."""
        words, base_weights = self.history.mix(draw.weights)
        sums = draw.weights.sum(axis=-1)
        priors = replace(self.priors, words=words, base_weights=base_weights, concentrations=sums)
        draw = self._advance(rng, draw, priors, Schedule(ROUNDS))
        return draw._replace(weights=draw_weights(rng, self.observe(draw), self.means, draw.weights))

    def step_at_means(self, rng: np.random.Generator, draw: Draw) -> Draw:
        """The same with μ held, which leads to where `fit` would get with endless sweeps."""
        return self._advance(rng, draw._replace(weights=self.means), self.priors, Schedule(ROUNDS))

    def step_as_fit(self, rng: np.random.Generator, draw: Draw) -> Draw:
        """What `fit` counts as one sweep: its first, or one of those between its first and its last."""
        schedule = schedule_of(Settings(sweeps=1), self.priors)._replace(greedy_ends=bool(draw.slots[0] < 0))
        return self._advance(rng, draw, self.priors, schedule)

    def _advance(self, rng: np.random.Generator, draw: Draw, priors: Priors, schedule: Schedule) -> Draw:
        """If the kernel runs out of slots, its result is dropped and it runs again with more."""
        documents, inherited = np.arange(len(draw.slots)), np.arange(len(self.means))
        births = max(draw.births, draw.slots.max() + 1 - len(inherited))
        packed = pack(self.counts, documents, priors, inherited, self.family, births)
        start = packed.unplaced()
        start.slots[documents] = draw.slots
        start.topical.ravel()[packed.last_tokens] = draw.topical.data
        seed = rng.integers(2**32, size=2, dtype=np.uint32)
        with jax.default_device(jax.devices(self.device)[0]):
            end, _ = advance(seed, packed.block, start, schedule, repeats=packed.repeats)
        if end.overflowed:
            return self._advance(
                rng, draw._replace(births=int(packed.block.capacity) + 1 - len(inherited)), priors, schedule
            )
        return draw._replace(slots=np.asarray(end.slots)[documents], topical=packed.topical(end))

    def observe(self, draw: Draw) -> Observed:
        """The counts of the inherited storylines."""
        return observe(self.history, self._storyline_counts(draw)[: len(self.means)], self.priors.base)

    def background_share(self, draw: Draw) -> float:
        """Of the keyword tokens."""
        background = (self.counts.data - draw.topical.data).sum()
        return float(background / max(self.counts.data[self.switched].sum(), 1))

    def log_joint(self, draw: Draw) -> float:
        """log p(words, embeddings, storylines, switches | μ). μ's own density would only add noise to it."""
        priors, inherited = self.priors, len(self.means)
        slots, sizes = np.unique(draw.slots, return_counts=True)
        total = log_seating(priors, slots, sizes).sum()
        total -= _log_rising(priors.popularity.sum() + priors.birth_weight, sizes.sum())

        counts = self._storyline_counts(draw)
        newborn, channels = counts[inherited:], priors.word_channels
        prior = priors.newborn[channels[newborn.indices]] * priors.base[newborn.indices]
        total += _log_rising(prior, newborn.data) - _log_rising(
            priors.newborn, channel_sums(newborn, channels)
        )

        background = np.bincount(self.counts.indices, self.counts.data - draw.topical.data)
        words = np.flatnonzero(background)
        switches = np.array([draw.topical.data[self.switched].sum(dtype=float), background.sum()])
        total += _log_rising(priors.background * priors.base[words], background[words])
        total -= _log_rising(priors.background, switches[1])
        total += _log_rising(priors.switch, switches) - _log_rising(priors.switch.sum(), switches.sum())

        total += sum(
            log_centroids(each, slots, slots[:, None] == draw.slots).sum() for each in priors.centroids
        )
        observed = observe(self.history, counts[:inherited], priors.base)
        return float(total + log_likelihoods(observed, draw.weights).sum())

    def _storyline_counts(self, draw: Draw) -> sparse.csr_array:
        """[slots, words], with no stored zeros."""
        return summed(draw.topical, draw.slots, max(draw.slots.max() + 1, len(self.means)))


def _log_rising(starts: ArrayLike, counts: ArrayLike) -> float:
    return float(log_gamma_ratio(starts, counts).sum())
