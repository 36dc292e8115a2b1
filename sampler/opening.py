"""Before sampling: which storylines an epoch's documents may join, under which priors, in which blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from storyweave.corpus.bags import Bags
from storyweave.sampler.baselines import restricted
from storyweave.sampler.batch import Batch
from storyweave.sampler.history import History, recall
from storyweave.sampler.hyperparameters import Concentrations
from storyweave.sampler.lag_weights import without_negligible_lags
from storyweave.sampler.memory import Memory
from storyweave.sampler.partition import Plan
from storyweave.sampler.popularity import BIRTH, features
from storyweave.sampler.priors import Priors
from storyweave.sampler.settings import FIXED_DECAY, RCRP, Settings
from storyweave.sampler.shapes import Family, family_for
from storyweave.sampler.tables import Events, Storylines


@dataclass(frozen=True)
class Opening:
    """An epoch's documents, and the memory as they find it."""

    memory: Memory
    epoch: int
    bags: Bags
    settings: Settings

    @classmethod
    def of(cls, memory: Memory, epoch: int, bags: Bags, settings: Settings) -> "Opening":
        """The base distribution and the embeddings' mean take in the epoch's own documents."""
        return cls(memory.at(epoch, memory.totals.plus(bags), settings), epoch, bags, settings)

    @cached_property
    def batch(self) -> Batch:
        return Batch(self.memory.totals, self.epoch, self.bags, self.settings)

    @cached_property
    def concentrations(self) -> Concentrations:
        if self.settings.paper:
            return Concentrations.of_paper()
        return self.memory.hyperparameters.concentrations(self.memory.totals)

    def history(self, storylines: Storylines, events: Events) -> tuple[History, np.ndarray]:
        """The sources of these storylines, and the weights that the whole corpus suggests for them."""
        newborn = self.concentrations.newborn
        history = recall(storylines, events, self.epoch, newborn, self.memory.totals.word_channels)
        pooled = self.memory.hyperparameters.pooled_weights(history.evidence, newborn)
        return history, restricted(pooled, self.settings.baseline)

    def in_use(self, weights: np.ndarray) -> np.ndarray:
        """Content weights as priors use them. A baseline's own lag shares are never dropped."""
        if self.settings.baseline in (RCRP, FIXED_DECAY):
            return restricted(weights, self.settings.baseline)
        return without_negligible_lags(weights)

    def priors(self, inherited: np.ndarray, weights: np.ndarray | None = None) -> Priors:
        """For the storylines at these positions. The content weights default to their hyperprior's mean."""
        memory, storylines = self.memory, self.memory.storylines[inherited]
        history, pooled = self.history(storylines, memory.events)
        if weights is None:
            weights = self.in_use(pooled * storylines.content_multipliers)
        popularity = features(memory.storylines, memory.events, self.epoch)[inherited]
        words, base_weights = history.mix(weights)
        return Priors(
            words=words,
            base_weights=base_weights,
            concentrations=weights.sum(axis=-1),
            popularity=(memory.popularity.own_weights(storylines) * popularity).sum(axis=1),
            birth_weight=float(memory.popularity.weights[BIRTH]),
            newborn=self.concentrations.newborn,
            background=self.concentrations.background,
            switch=self.concentrations.switch,
            base=self.batch.base,
            word_channels=memory.totals.word_channels,
            centroids=self.batch.centroids(storylines),
        )

    def plan(self) -> Plan:
        # A small shape would cost a compilation, and save a millisecond an epoch.
        full = family_for(self.memory.totals.mean_lengths().sum()).full
        return self.batch.plan(self.memory.storylines, self.priors, Family(full, full))
