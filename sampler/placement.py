"""Run the kernel on an epoch's blocks: on a CPU one block to a core, on a GPU many at once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse
from scipy.special import softmax

from storyweave.sampler import sharing
from storyweave.sampler.block import State
from storyweave.sampler.cores import in_parallel
from storyweave.sampler.kernel import advance
from storyweave.sampler.packing import Packed, pack
from storyweave.sampler.partition import Job, Plan
from storyweave.sampler.result import Placement
from storyweave.sampler.rows import entries_of, keep_values, with_values
from storyweave.sampler.settings import Settings

_GPU_BATCHES = (4, 32, 128)
_GPU_TABLE_CELLS = 2**29
_NEGLIGIBLE = 1e-4


class Outcome(NamedTuple):
    """A block's end state, without the padding."""

    slots: np.ndarray  # [documents]
    topical: np.ndarray  # for each of the documents' stored counts
    scores: np.ndarray  # [documents, slots] unnormalised log probabilities
    overflowed: bool
    links: np.ndarray | None = None  # [documents] the dd-CRP's

    @classmethod
    def of(cls, packed: Packed, state: State, scores: np.ndarray) -> "Outcome":
        size = int(packed.block.size)
        slots = np.asarray(state.slots)[:size]
        scores = np.asarray(scores)[:size]
        reach = (
            packed.block.capacity if state.overflowed else np.flatnonzero(scores.max(axis=0) > -np.inf)[-1]
        )
        return cls(slots, packed.topical(state).data, scores[:, : reach + 1].copy(), bool(state.overflowed))

    def arrays(self) -> dict[str, Any]:
        """As it is sent to another process."""
        return {name: value for name, value in self._asdict().items() if value is not None}


class Kernel(NamedTuple):
    """What differs between the models when their blocks are run."""

    advance: Callable[..., Any]  # seed, block, state and schedule to state and scores
    prepare: Callable[[int, Packed], tuple[Any, Any]]  # a job's number and packing to its block and state
    read: Callable[[Packed, Any, np.ndarray], Outcome]


D2SEM = Kernel(advance, lambda _, packed: (packed.block, packed.unplaced()), Outcome.of)


def run_blocks(
    plan: Plan, schedule: tuple, settings: Settings, epoch: int, kernel: Kernel = D2SEM
) -> list[Outcome]:
    """Sample the blocks independently. One that runs out of slots is run again, whole, with more."""
    device = jax.devices(settings.device)[0]
    jobs, outcomes = list(plan.jobs), {}

    def seed(number: int) -> np.ndarray:
        entropy = [settings.seed, settings.group, epoch, number]
        return np.random.SeedSequence([value % 2**64 for value in entropy]).generate_state(2)

    def pack_job(number: int) -> Packed:
        job = jobs[number]
        return pack(plan.counts, job.documents, plan.priors, job.storylines, plan.family, job.births)

    def run_alone(number: int) -> Outcome:
        packed = pack_job(number)
        with jax.default_device(device):
            result = kernel.advance(
                seed(number), *kernel.prepare(number, packed), schedule, repeats=packed.repeats
            )
        return kernel.read(packed, *jax.device_get(result))

    def run_here(numbers: Sequence[int]) -> list[Outcome]:
        if device.platform == "cpu":
            return in_parallel(run_alone, numbers)
        with jax.default_device(device):
            blocks = in_parallel(pack_job, numbers)
            return run_together(list(map(seed, numbers)), blocks, schedule, kernel, numbers)

    def run_shared(numbers: Sequence[int]) -> list[Outcome]:
        own = sharing.team.part_of(numbers)
        records = {number: outcome.arrays() for number, outcome in zip(own, run_here(own), strict=True)}
        given = plan.counts, plan.priors, jobs, schedule, settings, epoch
        gathered = sharing.team.gather("an epoch's documents or priors", given, records)
        return [Outcome(**gathered[number]) for number in numbers]

    while pending := [number for number in range(len(jobs)) if number not in outcomes]:
        # A lone block is never shared: there is nothing to gain, and it may be one process's own chain.
        if len(pending) == 1:
            results = [run_alone(pending[0])]
        else:
            results = run_here(pending) if sharing.team.processes == 1 else run_shared(pending)
        for number, outcome in zip(pending, results, strict=True):
            if outcome.overflowed:
                job = jobs[number]
                jobs[number] = job._replace(births=outcome.scores.shape[1] - len(job.storylines))
            else:
                outcomes[number] = outcome
    return [outcomes[number] for number in range(len(jobs))]


def run_together(
    seeds: list[np.ndarray],
    blocks: list[Packed],
    schedule: tuple,
    kernel: Kernel = D2SEM,
    jobs: Sequence[int] | None = None,
) -> list[Outcome]:
    """Blocks of one shape side by side, since a scan of tiny steps starves a GPU. `jobs` numbers them."""
    by_shape, outcomes, jobs = defaultdict(list), {}, jobs or range(len(blocks))
    for number, packed in enumerate(blocks):
        by_shape[packed.shape, packed.repeats].append(number)
    for (shape, repeats), numbers in by_shape.items():
        most = min(max(_GPU_TABLE_CELLS // (shape.vocabulary * shape.slots), 1), _GPU_BATCHES[-1])
        for start in range(0, len(numbers), most):
            batch = numbers[start : start + most]
            size = min(most, next(size for size in _GPU_BATCHES if size >= len(batch)))
            arguments = [(seeds[n], *kernel.prepare(jobs[n], blocks[n])) for n in np.resize(batch, size)]
            stacked = jax.tree.map(lambda *values: np.stack(values), *arguments)
            results = jax.device_get(kernel.advance(*stacked, schedule, repeats=repeats, batched=True))
            for row, number in enumerate(batch):
                outcomes[number] = kernel.read(blocks[number], *jax.tree.map(itemgetter(row), results))
    return [outcomes[number] for number in range(len(blocks))]


def likeliest(plan: Plan, outcomes: list[Outcome], numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of documents that were only scored: the best one of `numbers`, or -1 for a birth, and its probability.

    `numbers` names the rows of the priors.
    """
    best, probabilities = np.full(plan.counts.shape[0], -1), np.ones(plan.counts.shape[0])
    for job, outcome in zip(plan.jobs, outcomes, strict=True):
        # The first free slot is a birth. Other documents' candidates are masked, so the batch plays no part.
        asked = np.ones((len(job.documents), len(job.storylines) + 1))
        asked[:, :-1] = plan.candidates[job.documents][:, job.storylines].toarray() > 0
        scores = np.where(asked, outcome.scores[:, : asked.shape[1]], -np.inf)
        best[job.documents] = np.append(numbers[job.storylines], -1)[scores.argmax(axis=1)]
        probabilities[job.documents] = softmax(scores, axis=1).max(axis=1)
    return best, probabilities


def join_blocks(plan: Plan, outcomes: list[Outcome]) -> Placement:
    """A document that is in no block has no tokens, and is a storyline of its own."""
    documents, inherited = plan.counts.shape[0], len(plan.priors.popularity)
    # Until they are renumbered, new storylines go by their first document.
    labels, blocks = inherited + np.arange(documents), np.full(documents, -1)
    entries, topical = [], np.zeros(plan.counts.nnz, np.float32)
    for number, (job, outcome) in enumerate(zip(plan.jobs, outcomes, strict=True)):
        slot_labels = _slot_labels(job, outcome, inherited)
        labels[job.documents], blocks[job.documents] = slot_labels[outcome.slots], number
        topical[entries_of(plan.counts, job.documents)] = outcome.topical
        probabilities = softmax(outcome.scores, axis=1)
        rows, slots = np.nonzero((probabilities > _NEGLIGIBLE) & (slot_labels >= 0))
        entries.append((probabilities[rows, slots], job.documents[rows], slot_labels[slots]))
    alone = np.flatnonzero(blocks < 0)
    entries.append((np.ones(len(alone), np.float32), alone, labels[alone]))
    exists = np.arange(inherited + documents) < inherited
    exists[labels] = True
    renumbered = np.cumsum(exists) - 1
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return Placement(
        renumbered[labels],
        keep_values(with_values(plan.counts, topical), topical > 0),
        sparse.csr_array((values, (rows, renumbered[columns])), shape=(documents, exists.sum())),
        blocks,
    )


def _slot_labels(job: Job, outcome: Outcome, inherited: int) -> np.ndarray:
    labels = np.full(outcome.scores.shape[1], -1)
    used, first = np.unique(outcome.slots, return_index=True)
    labels[used] = inherited + job.documents[first]
    labels[: len(job.storylines)] = job.storylines
    return labels
