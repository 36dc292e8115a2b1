"""One block's posterior over links, α, a and η, as a Markov chain. Other blocks stay as `fit` left them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS
from storyweave.sampler.chains import STARTS, Measures
from storyweave.sampler.ddcrp.evidence import Choice, Evidence, Values
from storyweave.sampler.ddcrp.kernel import Schedule
from storyweave.sampler.ddcrp.stream import sweep
from storyweave.sampler.ddcrp.window import Window
from storyweave.sampler.marginals import log_centroids
from storyweave.sampler.partition import Job
from storyweave.sampler.placement import Outcome
from storyweave.sampler.priors import Priors

SWEEPS = 2  # in a step


class Draw(NamedTuple):
    outcomes: list[Outcome]  # the block's, or none until it is placed
    values: Choice
    evidence: Evidence  # of the block


@dataclass(frozen=True)
class LinkPosterior:
    window: Window  # with one block
    values: Choice  # at which `fit` holds them
    others: Evidence  # the hyperprior, the closed posts and the other blocks

    @classmethod
    def of_blocks(cls, window: Window, blocks: list[int]) -> list["LinkPosterior"]:
        memory, (values, outcomes), posteriors = window.memory, sweep(window), []
        for block in blocks:
            sample = window.sample_of(outcomes)
            sample.labels[window.plan.jobs[block].documents] = -1
            others = memory.evidence.plus(window.evidence(sample, len(window.bags)))
            others = others.with_hyperprior(memory.totals.mean_lengths())
            posteriors.append(cls(replace(window, only=block), values, others))
        return posteriors

    @property
    def job(self) -> Job:
        return self.window.plan.jobs[0]

    @property
    def counts(self) -> sparse.csr_array:
        return self.window.plan.counts[self.job.documents]

    @property
    def priors(self) -> Priors:
        return self.window.plan.priors

    def unplaced(self) -> Draw:
        return Draw([], self.values, Evidence.none())

    def dispersed_start(self, rng: np.random.Generator, chain: int) -> Draw:
        """Chains take the STARTS in turn, each with values up to four times `fit`'s, or down to a quarter."""
        factors, values = 4 ** rng.uniform(-1, 1, 2 + len(CHANNELS)), self.values
        values = replace(
            values,
            self_weight=values.self_weight * factors[0],
            time_scale=values.time_scale * factors[1],
            concentrations=values.concentrations * factors[2:],
        )
        if chain % len(STARTS) == 0:
            return self.unplaced()._replace(values=values)
        posts, inherited, births = len(self.job.documents), len(self.job.storylines), self.job.births
        ranges = [(inherited, inherited + 1), (0, inherited + births), (inherited, inherited + births)]
        slots = rng.integers(*ranges[chain % len(STARTS) - 1], size=posts)
        # Each follows the one before it in its slot.
        order, links = np.argsort(slots, kind="stable"), np.arange(posts)
        follows = np.diff(slots[order]) == 0
        links[order[1:][follows]] = order[:-1][follows]
        outcome = Outcome(slots, self.counts, np.zeros((posts, inherited + births + 1)), False, links)
        return Draw([outcome], values, Evidence.none())

    def step(self, rng: np.random.Generator, draw: Draw) -> Draw:
        """Move the links with `fit`'s own kernel, then draw the values given the links."""
        draw = self._advance(rng, draw, SWEEPS)
        return draw._replace(values=self.others.plus(draw.evidence).choose(self.window.memory.fixed, rng))

    def step_at_means(self, rng: np.random.Generator, draw: Draw) -> Draw:
        """The same with the values held, which leads to where `fit` would get with endless sweeps."""
        return self._advance(rng, draw._replace(values=self.values), SWEEPS)

    def step_as_fit(self, rng: np.random.Generator, draw: Draw) -> Draw:
        return self._advance(rng, draw, 1)

    def _advance(self, rng: np.random.Generator, draw: Draw, sweeps: int) -> Draw:
        window, schedule = self.window, Schedule(sweeps, first=int(rng.integers(2**31 - sweeps)))
        outcomes = window.run(draw.values, schedule, draw.outcomes)
        return Draw(outcomes, draw.values, window.evidence(window.sample_of(outcomes), len(window.bags)))

    def log_joint(self, draw: Draw) -> float:
        """log p(links, words, embeddings | α, a, η), where links to one closed storyline count as one."""
        values, job, slots = draw.values, self.job, draw.outcomes[0].slots
        total = draw.evidence.choose(
            Values(values.self_weight, values.time_scale, values.concentrations)
        ).log_density
        used = np.unique(slots)
        for prior in self.priors.centroids:
            own = replace(
                prior,
                vectors=prior.vectors[job.documents],
                present=prior.present[job.documents],
                means=prior.means[job.storylines],
                precisions=prior.precisions[job.storylines],
            )
            total += float(log_centroids(own, used, used[:, None] == slots).sum())
        return total

    def measure(self, draw: Draw, pairs: np.ndarray) -> Measures:
        slots, values = draw.outcomes[0].slots, draw.values
        worded = np.flatnonzero(self.window.memory.totals.mean_lengths())
        measures: Measures = {
            "log_joint": self.log_joint(draw),
            "storylines": len(np.unique(slots)),
            "inherited_share": float(np.mean(slots < len(self.job.storylines))),
            "together": (slots[pairs[:, 0]] == slots[pairs[:, 1]]).astype(np.int8),
            "self_weight": values.self_weight,
            "time_scale": values.time_scale / 3600,
        }
        return measures | {f"concentration_{CHANNELS[each]}": values.concentrations[each] for each in worded}
