"""The dd-CRP as a step from a memory and a window of posts to the next memory and one closed epoch."""

from dataclasses import replace

import numpy as np

from storyweave.corpus.bags import Bags
from storyweave.sampler.ddcrp.closing import close, published_links
from storyweave.sampler.ddcrp.evidence import Choice
from storyweave.sampler.ddcrp.kernel import Schedule
from storyweave.sampler.ddcrp.memory import Draft, Memory
from storyweave.sampler.ddcrp.window import Window
from storyweave.sampler.placement import Outcome, join_blocks, likeliest
from storyweave.sampler.result import EpochResult
from storyweave.sampler.settings import Settings

_DISCOUNT = 0.95  # of the evidence, for each epoch
_LEARNING_SWEEPS = 16  # times the square of the window's share of all posts so far
_LEARNING_VISITS = 100_000  # in a stream, at most, but enough for a quarter of those sweeps


def step(
    memory: Memory, epoch: int, bags: Bags, settings: Settings, ahead: list[tuple[int, Bags]]
) -> tuple[Memory, EpochResult]:
    """Close one epoch, which must have posts and be later than all that `memory` has seen.

    `ahead` holds the later epochs of the window: the next or none, or with `settings.offline` all of them.
    """
    if not len(memory.draft):
        memory = _drafted(
            memory, Window.of(memory, epoch, [bags, *dict(ahead).values()], settings), len(bags)
        )
    return close(memory, epoch, bags, settings)


def assign(memory: Memory, epoch: int, bags: Bags, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Each post's likeliest storyline number (-1 for a new one) and its probability, were it alone."""
    window = Window(memory.at(epoch, memory.totals.widened(bags), settings), epoch, bags, settings)
    outcomes = window.run(memory.values(), Schedule(1, placing=False))
    return likeliest(window.plan, outcomes, window.memory.storylines.numbers[window.plan.inherited])


def sweep(window: Window) -> tuple[Choice, list[Outcome]]:
    """The values under which `step` samples the window, and its state before the greedy last sweep.

    The values come from the closed posts. A window that is large beside those is first learned from, by
    turns of a sweep and the values' mode.
    """
    memory, posts = window.memory, len(window.bags)
    values, outcomes = memory.values(), None
    sweeps = int(_LEARNING_SWEEPS * (posts / memory.totals.documents) ** 2)
    if not window.settings.offline:
        sweeps = min(sweeps, max(_LEARNING_VISITS // posts, _LEARNING_SWEEPS // 4))
    for number in range(sweeps):
        outcomes = window.run(values, Schedule(1, first=window.settings.sweeps + number), outcomes)
        values = memory.values(window.evidence(window.sample_of(outcomes), posts))
    return values, window.run(values, Schedule(max(window.settings.sweeps - 1, 1)), outcomes)


def _drafted(memory: Memory, window: Window, closing: int) -> Memory:
    """With a draft of the first `closing` posts, or offline of all, and with their evidence."""
    settings, plan = window.settings, window.plan
    posts = len(window.bags) if settings.offline else closing
    values, outcomes = sweep(window)
    evidence = window.evidence(window.sample_of(outcomes), posts)
    outcomes = window.run(values, Schedule(1, first=settings.sweeps - 1, greedy=True), outcomes)

    placement = join_blocks(plan, outcomes)
    numbers = np.full(placement.probabilities.shape[1], -1)
    numbers[: len(plan.inherited)] = window.memory.storylines.numbers[plan.inherited]
    targets, first = window.sample_of(outcomes).targets, memory.totals.documents
    links = published_links(targets, placement.storylines, posts, first, window.trails.posts)
    draft = Draft(placement.storylines, placement.probabilities, placement.blocks, links, numbers)
    return replace(memory, draft=draft[:posts], evidence=memory.evidence.plus(evidence, _DISCOUNT))
