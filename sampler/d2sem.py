"""D²SEM as a step from a memory and an epoch's documents to the next memory and the epoch's storylines."""

from dataclasses import replace

import numpy as np

from storyweave.corpus.bags import Bags
from storyweave.sampler.closing import close
from storyweave.sampler.kernel import Schedule
from storyweave.sampler.memory import Memory
from storyweave.sampler.opening import Opening
from storyweave.sampler.placement import join_blocks, likeliest, run_blocks
from storyweave.sampler.priors import Priors
from storyweave.sampler.result import EpochResult
from storyweave.sampler.settings import Settings

__all__ = ["EpochResult", "Memory", "assign", "open_epoch", "schedule_of", "step"]


def step(memory: Memory, epoch: int, bags: Bags, settings: Settings) -> tuple[Memory, EpochResult]:
    """Infer one epoch, which must have documents and be later than all that `memory` has seen."""
    return _infer(open_epoch(memory, epoch, bags, settings))


def open_epoch(memory: Memory, epoch: int, bags: Bags, settings: Settings) -> Opening:
    """The epoch with the hyperparameters under which `step` samples it.

    Those come from earlier epochs. An epoch that outweighs them all is first tried, to learn from it too.
    """
    opening = Opening.of(memory, epoch, bags, settings)
    if settings.paper or len(bags) <= memory.totals.documents:
        return opening
    after = _infer(opening)[0]
    popularity = replace(memory.popularity, weights=after.popularity.weights)
    learned = replace(opening.memory, hyperparameters=after.hyperparameters, popularity=popularity)
    return replace(opening, memory=learned)


def schedule_of(settings: Settings, priors: Priors) -> Schedule:
    """Words alone can lump two young storylines, which only a split undoes. Embeddings keep them apart."""
    return Schedule(settings.sweeps, regroupings=None if priors.centroids else 1, greedy_ends=True)


def assign(memory: Memory, epoch: int, bags: Bags, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Each document's likeliest storyline number (-1 for a new one) and its probability, were it alone."""
    opening = Opening(memory.at(epoch, memory.totals.widened(bags), settings), epoch, bags, settings)
    plan = opening.plan()
    outcomes = run_blocks(
        plan, schedule_of(settings, plan.priors)._replace(rounds=1, placing=False), settings, epoch
    )
    return likeliest(plan, outcomes, opening.memory.storylines.numbers[plan.inherited])


def _infer(opening: Opening) -> tuple[Memory, EpochResult]:
    plan = opening.plan()
    outcomes = run_blocks(plan, schedule_of(opening.settings, plan.priors), opening.settings, opening.epoch)
    return close(opening, plan.inherited, join_blocks(plan, outcomes))
