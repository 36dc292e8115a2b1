"""The posts whose links are still open: their priors, their blocks, and what they say of α, a and η."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.sampler.batch import Batch
from storyweave.sampler.ddcrp import kernel
from storyweave.sampler.ddcrp.evidence import CONCENTRATIONS, SELF_WEIGHTS, TIME_SCALES, Choice, Evidence
from storyweave.sampler.ddcrp.kernel import Links, Posts, Schedule
from storyweave.sampler.ddcrp.memory import Memory
from storyweave.sampler.ddcrp.trails import Trails, link_masses
from storyweave.sampler.marginals import log_gamma_ratio
from storyweave.sampler.packing import Packed, padded, record
from storyweave.sampler.partition import Plan
from storyweave.sampler.placement import Kernel, Outcome, run_blocks
from storyweave.sampler.priors import Priors
from storyweave.sampler.rows import channel_sums, row_numbers, summing_matrix, with_width
from storyweave.sampler.settings import Settings
from storyweave.sampler.shapes import Family, Shape, family_for

_SLOTS = 128, 256  # of the two shapes; more than most blocks need, since each further shape must be compiled
_NO_LIMIT = 2**28  # to the lines, as this kernel has a table of all words by all slots
_OFFLINE_GROWTH = 4  # with no later window to mend a cut, larger blocks are worth their cost
_NORMALISED_POSTS = 2048  # of more, an evenly spaced sample stands for the sum of log Z


class Sample(NamedTuple):
    """The state of the whole window."""

    labels: np.ndarray  # [posts] rows of the priors, then new storylines; -1 for a post in no block
    targets: np.ndarray  # [posts] as in the kernel


@dataclass(frozen=True)
class Window:
    memory: Memory  # its totals count the window's posts
    epoch: int
    bags: Bags
    settings: Settings
    only: int | None = None  # the one block to sample, if not all

    @classmethod
    def of(cls, memory: Memory, epoch: int, parts: list[Bags], settings: Settings) -> "Window":
        bags = _joined(parts)
        return cls(memory.at(epoch, memory.totals.plus(bags), settings), epoch, bags, settings)

    @cached_property
    def batch(self) -> Batch:
        return Batch(self.memory.totals, self.epoch, self.bags, self.settings)

    @cached_property
    def times(self) -> np.ndarray:
        """Posts without times come just after the last closed one."""
        times, closed = self.bags.times, self.memory.trails.times
        return np.full(len(self.bags), closed.max() if len(closed) else 0.0) if times is None else times

    @cached_property
    def plan(self) -> Plan:
        """Its priors still lack η."""
        shapes = family_for(self.memory.totals.mean_lengths().sum())
        family = Family(
            *(
                shape._replace(slots=slots, lines=_NO_LIMIT)
                for shape, slots in zip(shapes, _SLOTS, strict=True)
            )
        )
        are_short = shapes == family_for(0)  # the tables of larger blocks of articles would take gigabytes
        if self.settings.offline and are_short and len(self.bags) > family.full.documents:
            width, *sides = family.full
            family = Family(family.full, Shape(width, *(_OFFLINE_GROWTH * side for side in sides)))
        plan = self.batch.plan(self.memory.storylines, self._signatures, family)
        return plan if self.only is None else plan._replace(jobs=[plan.jobs[self.only]])

    @cached_property
    def trails(self) -> Trails:
        """For each row of the priors."""
        return self.memory.trails[self.plan.inherited]

    def _signatures(self, inherited: np.ndarray) -> Priors:
        storylines, word_channels = self.memory.storylines[inherited], self.memory.totals.word_channels
        return Priors(
            words=storylines.words,
            base_weights=np.maximum(storylines.lengths - channel_sums(storylines.words, word_channels), 0),
            concentrations=storylines.lengths,
            newborn=np.zeros(len(CHANNELS)),
            base=self.batch.base,
            word_channels=word_channels,
            centroids=self.batch.centroids(storylines),
            # Popularity only marks a slot as inherited. The rest are D²SEM's, and the kernel reads none.
            popularity=np.ones(len(inherited)),
            birth_weight=0.0,
            background=1.0,
            switch=np.zeros(2),
        )

    def plan_for(self, values: Choice, outcomes: list[Outcome] | None = None) -> Plan:
        """With η in its priors, and with as many slots as these `outcomes` of its blocks had."""
        priors, jobs = self.plan.priors, self.plan.jobs
        priors = replace(
            priors,
            base_weights=priors.base_weights + values.concentrations,
            concentrations=priors.concentrations + values.concentrations,
            newborn=values.concentrations,
        )
        if outcomes:
            jobs = [
                job._replace(births=outcome.scores.shape[1] - len(job.storylines) - 1)
                for job, outcome in zip(jobs, outcomes, strict=True)
            ]
        return self.plan._replace(priors=priors, jobs=jobs)

    def kernel_for(self, values: Choice, outcomes: list[Outcome] | None = None) -> Kernel:
        """It goes on from `outcomes`, or starts with no post placed."""
        log_masses = self.trails.log_masses(values.time_scale)

        def prepare(number: int, packed: Packed) -> tuple[Posts, Links]:
            job, posts, slots = self.plan.jobs[number], packed.shape.documents, packed.shape.slots
            own, origin = self.times[job.documents], self.times[job.documents[0]]
            closed = padded(self.trails.times[job.storylines], slots, float, origin)
            times = (np.append(padded(own, posts, float, origin), closed) - origin) / values.time_scale
            prior = (
                np.array([times, times - times.astype(np.float32)], np.float32),
                padded(log_masses[job.storylines], slots, np.float32, -np.inf),
                np.float32(np.log(values.self_weight)),
            )
            start = record(Links, np.full(posts, -1, np.int32), np.arange(posts, dtype=np.int32), np.False_)
            if outcomes:
                start.slots[: len(own)] = outcomes[number].slots
                start.targets[: len(own)] = outcomes[number].links
            return record(Posts, packed.block, *prior), start

        return Kernel(_advance, prepare, _read)

    def run(self, values: Choice, schedule: Schedule, outcomes: list[Outcome] | None = None) -> list[Outcome]:
        plan = self.plan_for(values, outcomes)
        return run_blocks(plan, schedule, self.settings, self.epoch, self.kernel_for(values, outcomes))

    def sample_of(self, outcomes: list[Outcome]) -> Sample:
        labels, targets = np.full(len(self.bags), -1), np.arange(len(self.bags))
        unused = len(self.plan.inherited)
        for job, outcome in zip(self.plan.jobs, outcomes, strict=True):
            born = unused + np.arange(outcome.scores.shape[1])
            labels[job.documents] = np.append(job.storylines, born)[outcome.slots]
            targets[job.documents], unused = job.documents[outcome.links], born[-1] + 1
        return Sample(labels, targets)

    def evidence(self, sample: Sample, posts: int) -> Evidence:
        """From the links and the words of the first so many posts."""
        counted = np.flatnonzero(sample.labels[:posts] >= 0)
        if not len(counted):
            return Evidence.none()
        return Evidence(self._link_evidence(sample, counted), self._word_evidence(sample.labels, counted))

    def _link_evidence(self, sample: Sample, posts: np.ndarray) -> np.ndarray:
        labels, targets = sample
        is_root, inherited = targets == np.arange(len(targets)), labels < len(self.plan.inherited)
        # Once its first posts have closed, a storyline is inherited. So its self-link counts now or never.
        self_links = np.count_nonzero(np.isin(labels[is_root & ~inherited], labels[posts]))
        rejoining = posts[(is_root & inherited)[posts]]
        return (
            self_links * np.log(SELF_WEIGHTS)[:, None]
            - np.abs(self.times[posts] - self.times[targets[posts]]).sum() / TIME_SCALES
            + self.trails[labels[rejoining]].log_masses_at(self.times[rejoining]).sum(axis=0)
            - self._log_normalisers(posts)
        )

    def _log_normalisers(self, posts: np.ndarray) -> np.ndarray:
        """[SELF_WEIGHTS, TIME_SCALES] Σ log Z, which no link changes."""
        if (key := posts.tobytes()) not in self._normalisers:
            masses = self._link_masses[posts[:: -(-len(posts) // _NORMALISED_POSTS)]]
            sums = [np.log(weight + masses).mean(axis=0) for weight in SELF_WEIGHTS]
            self._normalisers[key] = len(posts) * np.array(sums)
        return self._normalisers[key]

    @cached_property
    def _normalisers(self) -> dict[bytes, np.ndarray]:
        return {}

    @cached_property
    def _link_masses(self) -> np.ndarray:
        worded = np.flatnonzero(np.diff(self.batch.counts.indptr))
        masses = np.zeros((len(self.bags), len(TIME_SCALES)))
        masses[worded] = link_masses(self.memory.trails, self.times[worded])
        return masses

    def _word_evidence(self, labels: np.ndarray, posts: np.ndarray) -> np.ndarray:
        priors = self.plan.priors
        present, groups = np.unique(labels[posts], return_inverse=True)
        counts = summing_matrix(groups, len(present)) @ self.batch.counts[posts]
        rows, words, inherited = (
            row_numbers(counts),
            counts.indices,
            present[present < len(priors.popularity)],
        )
        spare, sums = (
            padded(each[inherited], len(present), float)
            for each in (priors.base_weights, priors.concentrations)
        )
        signatures = priors.words[inherited]
        signatures.resize(counts.shape)
        channels, base = priors.word_channels[words], priors.base[words]
        starts = signatures.sorted_indices()[rows, words] + spare[rows, channels] * base
        totals = channel_sums(counts, priors.word_channels)
        evidence = np.zeros((len(CHANNELS), len(CONCENTRATIONS)))
        for channel in np.unique(channels):
            once, repeated = ((channels == channel) & kind for kind in (counts.data == 1, counts.data > 1))
            used, grid = totals[:, channel] > 0, CONCENTRATIONS[:, None]
            evidence[channel] = (
                np.log(starts[once] + grid * base[once]).sum(axis=1)
                + log_gamma_ratio(starts[repeated] + grid * base[repeated], counts.data[repeated]).sum(axis=1)
                - log_gamma_ratio(sums[used, channel] + grid, totals[used, channel]).sum(axis=1)
            )
        return evidence


def _advance(*arguments: Any, repeats: bool, batched: bool = False) -> Any:
    """One compiled kernel serves with and without repeated words."""
    return kernel.advance(*arguments, batched=batched)


def _read(packed: Packed, links: Links, scores: np.ndarray) -> Outcome:
    size = int(packed.block.size)
    slots, targets, scores = (np.array(each[:size]) for each in (links.slots, links.targets, scores))
    return Outcome(slots, packed.counts.data, scores, bool(links.overflowed), targets)


def _joined(parts: list[Bags]) -> Bags:
    word_channels = max((part.word_channels for part in parts), key=len)
    width = max(part.counts.shape[1] for part in parts)

    def stacked(matrices: list[sparse.csr_array]) -> sparse.csr_array:
        return sparse.vstack([with_width(matrix, width) for matrix in matrices], format="csr")

    embeddings = None
    if dimensions := max(0 if part.embeddings is None else part.embeddings.shape[1] for part in parts):
        embeddings = np.vstack(
            [
                np.zeros((len(part), dimensions), np.float32) if part.embeddings is None else part.embeddings
                for part in parts
            ]
        )
    return Bags(
        stacked([part.counts for part in parts]),
        word_channels,
        embeddings,
        stacked([part.counts if part.salience is None else part.salience for part in parts]),
        np.concatenate([np.asarray(part.times, float) for part in parts]),
    )
