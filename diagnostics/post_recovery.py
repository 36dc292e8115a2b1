"""Fit synthetic posts with their truth hidden, and compare the learned α, a and η with the planted ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from storyweave.corpus.bags import KEYWORDS, Bags
from storyweave.diagnostics.recovery import final_numbers
from storyweave.diagnostics.scores import Scores, score
from storyweave.sampler.ddcrp import EpochResult, Memory, step
from storyweave.sampler.settings import Settings
from storyweave.spec.posts import HOUR, PostScenario, stream

VALUES = {"self_weight": "α", "time_scale": "a in hours", "concentration": "η of keywords"}


@dataclass(frozen=True)
class PostComparison:
    scores: Scores  # of the storylines, after all merges
    self_links: int  # as planted
    epochs: np.ndarray
    planted: np.ndarray  # [VALUES]
    learned: np.ndarray  # [epochs, VALUES] once each had closed

    @property
    def errors(self) -> np.ndarray:
        """[VALUES] at the end, relative to the planted."""
        return np.abs(self.learned[-1] / self.planted - 1)


def steps(
    epochs: Sequence[tuple[int, Bags]], settings: Settings, memory: Memory | None = None
) -> Iterator[tuple[Memory, EpochResult]]:
    """The dd-CRP over a stream that is held in memory."""
    memory = memory or Memory.empty(settings)
    for number, (epoch, bags) in enumerate(epochs):
        ahead = epochs[number + 1 :]
        ahead = ahead if settings.offline else [later for later in ahead[:1] if later[0] == epoch + 1]
        memory, result = step(memory, epoch, bags, settings, list(ahead))
        yield memory, result


def compare_posts(
    scenario: PostScenario, settings: Settings, on_posts: Callable[[int], None] = lambda _: None
) -> PostComparison:
    epochs, bags, truths = zip(*stream(scenario), strict=True)
    found, merges, learned = [], [], []
    for memory, result in steps(list(zip(epochs, bags, strict=True)), settings):
        values = memory.values()
        learned.append([values.self_weight, values.time_scale / HOUR, values.concentrations[KEYWORDS]])
        found.append(result.storylines)
        merges.append(result.merges)
        on_posts(len(result.storylines))
    final = final_numbers(memory.births, np.concatenate(merges))
    links = np.concatenate([truth.links for truth in truths])
    return PostComparison(
        score(np.concatenate([truth.storylines for truth in truths]), final[np.concatenate(found)]),
        int(np.count_nonzero(links == np.arange(len(links)))),
        np.array(epochs),
        np.array([getattr(scenario, name) for name in VALUES], float),
        np.array(learned),
    )
