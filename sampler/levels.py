"""Incidents and themes around either model's stories. The three levels nest, and all keep their numbers."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from storyweave.corpus.bags import Bags
from storyweave.sampler import incidents, themes
from storyweave.sampler.batch import Batch
from storyweave.sampler.incidents import Incidents
from storyweave.sampler.result import EpochResult
from storyweave.sampler.settings import Settings
from storyweave.sampler.settling import adopted
from storyweave.sampler.tables import Storylines, Totals
from storyweave.sampler.themes import Themes

LEVELS = ("incident", "story", "theme")


class Memory(Protocol):
    """Either model's."""

    @property
    def totals(self) -> Totals: ...

    @property
    def storylines(self) -> Storylines: ...


class Level(NamedTuple):
    """Numbers are a level's own. They follow the order of birth and are never reused."""

    numbers: np.ndarray  # [documents]
    merges: np.ndarray  # [merges, 2] absorbed and kept, both from earlier epochs


@dataclass(frozen=True)
class Levels:
    incidents: Incidents
    documents: int  # so far; an incident has the number of its first
    themes: Themes

    @classmethod
    def empty(cls) -> "Levels":
        return cls(Incidents.empty(), 0, Themes.empty())


def step(
    levels: Levels, after: Memory, epoch: int, bags: Bags, result: EpochResult, settings: Settings
) -> tuple[Levels, dict[str, Level]]:
    """`after` and `result` are what the model made of this epoch."""
    batch = Batch(after.totals, epoch, bags, settings)
    stories = levels.incidents.stories.copy()
    for absorbed, kept in result.merges:
        stories[stories == absorbed] = kept
    earlier = replace(levels.incidents, stories=stories)
    open_incidents, *incident = incidents.with_epoch(earlier, levels.documents, batch, result.storylines)
    known_themes, theme_merges = themes.with_epoch(levels.themes, after.storylines, batch, result.merges)
    return Levels(open_incidents, levels.documents + len(bags), known_themes), {
        "incident": Level(*incident),
        "story": Level(result.storylines, result.merges),
        "theme": Level(known_themes.of(result.storylines), theme_merges),
    }


def assign(
    levels: Levels, memory: Memory, epoch: int, bags: Bags, stories: np.ndarray, settings: Settings
) -> dict[str, np.ndarray]:
    """Each document's number at each level, or -1 for a new one, given the story that the model gives it."""
    batch = Batch(memory.totals.widened(bags), epoch, bags, settings)
    stories = adopted(batch, memory.storylines, stories)
    return {
        "incident": incidents.likeliest(levels.incidents, batch, stories),
        "story": stories,
        "theme": levels.themes.of(stories),
    }
