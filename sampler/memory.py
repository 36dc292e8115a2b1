"""All that one epoch hands to the next."""

from dataclasses import dataclass, replace

import numpy as np

from storyweave.sampler.hyperparameters import Hyperparameters
from storyweave.sampler.popularity import Popularity
from storyweave.sampler.settings import RCRP, Settings
from storyweave.sampler.signatures import remembered
from storyweave.sampler.tables import NEVER, Events, Storylines, Totals

_PAPER_BIRTH_WEIGHT, _FIRST_BIRTH_WEIGHT = 1.0, 20.0


@dataclass(frozen=True)
class Memory:
    totals: Totals
    storylines: Storylines
    events: Events
    hyperparameters: Hyperparameters
    popularity: Popularity
    births: int  # so far; the next storyline's number

    @classmethod
    def empty(cls, settings: Settings) -> "Memory":
        return cls(
            Totals.empty(),
            Storylines.born(np.zeros(0, np.int64), settings.history, words=0, dimensions=0),
            Events.empty(),
            Hyperparameters.initial(settings.history),
            Popularity.initial(
                settings.history,
                _PAPER_BIRTH_WEIGHT if settings.paper else _FIRST_BIRTH_WEIGHT,
                settings.baseline,
            ),
            births=0,
        )

    def at(self, epoch: int, totals: Totals, settings: Settings) -> "Memory":
        """As `epoch` finds it: without what has expired, and as wide as the vocabulary of `totals`."""
        events = self.events[np.flatnonzero(self.events.epochs >= epoch - settings.history)]
        if settings.baseline == RCRP:  # its storylines end as the paper's do
            settings = replace(settings, paper=True)
        elif settings.storylines:  # and a fixed number's never
            settings = replace(settings, paper=False, horizon=-NEVER)
        return replace(
            self,
            totals=totals,
            storylines=remembered(self.storylines, epoch, totals, settings),
            events=events.widened(len(totals.word_counts)),
        )
