"""Before sampling: which storylines an epoch's documents may join, under which priors, in which blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import Bags
from storyweave.sampler.history import History, recall
from storyweave.sampler.hyperparameters import Concentrations
from storyweave.sampler.memory import Memory
from storyweave.sampler.packing import family_for
from storyweave.sampler.partition import Job, Plan, partition
from storyweave.sampler.popularity import BIRTH, features
from storyweave.sampler.priors import CentroidPrior, Priors
from storyweave.sampler.rows import keep_values, with_width
from storyweave.sampler.settings import Settings
from storyweave.sampler.similarity import nearest, unit_rows
from storyweave.sampler.tables import Events, Storylines

CANDIDATES = 4  # storylines that a document asks for; it can also join those of the rest of its block
_CLOSE_TO_BEST = 0.4
LEAST_COSINE = (
    0.06  # below it are the chance matches of a new story's documents, which would crowd the blocks
)

# These three say what a storyline is, so they cannot be learned: the likelihood would prefer broad topics.
SCATTER = 0.24  # the share of the embeddings' variance that lies within storylines
DRIFT = 20.0  # how many documents' worth of precision a centre can carry into the next epoch
POWER = 0.35  # tempers the embeddings, whose dimensions are not independent of each other or of the words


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
    def counts(self) -> sparse.csr_array:
        return with_width(self.bags.counts, len(self.memory.totals.word_counts))

    @cached_property
    def salience(self) -> sparse.csr_array:
        salience = self.bags.counts if self.bags.salience is None else self.bags.salience
        return with_width(salience, self.counts.shape[1]).astype(np.float32)

    @cached_property
    def base(self) -> np.ndarray:
        return self.memory.totals.base(uniform=self.settings.paper)

    @cached_property
    def rarities(self) -> np.ndarray:
        return self.memory.totals.rarities()

    @cached_property
    def concentrations(self) -> Concentrations:
        if self.settings.paper:
            return Concentrations.of_paper()
        return self.memory.hyperparameters.concentrations(self.memory.totals)

    def history(self, storylines: Storylines, events: Events) -> tuple[History, np.ndarray]:
        """The sources of these storylines, and the weights that the whole corpus suggests for them."""
        newborn = self.concentrations.newborn
        history = recall(storylines, events, self.epoch, newborn, self.memory.totals.word_channels)
        return history, self.memory.hyperparameters.pooled_weights(history.evidence, newborn)

    def priors(self, inherited: np.ndarray, weights: np.ndarray | None = None) -> Priors:
        """For the storylines at these positions. The content weights default to their hyperprior's mean."""
        memory, storylines = self.memory, self.memory.storylines[inherited]
        history, pooled = self.history(storylines, memory.events)
        weights = pooled * storylines.content_multipliers if weights is None else weights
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
            base=self.base,
            word_channels=memory.totals.word_channels,
            centroids=self._centroids(storylines),
        )

    def plan(self) -> Plan:
        family = family_for(self.memory.totals.mean_lengths().sum())
        tokens = self.counts.sum(axis=1)
        worded = np.flatnonzero(tokens)
        if self.settings.exact:
            inherited = np.arange(len(self.memory.storylines))
            candidates = sparse.csr_array(np.ones((len(self.bags), len(inherited)), np.float32))
            blocks = [np.arange(len(worded))] if len(worded) else []
        else:
            vectors = unit_rows(self.salience, self.rarities)
            signatures = unit_rows(self.memory.storylines.words, self.rarities)
            found = nearest(vectors, signatures, CANDIDATES, _CLOSE_TO_BEST)
            found = keep_values(found, found.data >= LEAST_COSINE)
            inherited, columns = np.unique(found.indices, return_inverse=True)
            candidates = sparse.csr_array(
                (found.data, columns, found.indptr), (len(self.bags), len(inherited))
            )
            blocks = partition(vectors[worded], tokens[worded], candidates[worded], family.full)
        jobs = [
            Job(worded[block], np.unique(candidates[worded[block]].indices), births=len(block) // 8 + 4)
            for block in blocks
        ]
        return Plan(self.counts, self.priors(inherited), inherited, candidates, jobs, family)

    def _centroids(self, storylines: Storylines) -> tuple[CentroidPrior, ...]:
        totals = self.memory.totals
        if not totals.embedded:
            return ()
        embeddings = self.bags.embeddings
        if embeddings is None:
            embeddings = np.zeros((len(self.bags), len(totals.vectors)), np.float32)
        mean, scale = totals.mean_vector(), (SCATTER * totals.vector_variance()) ** -0.5
        newborn_precision = SCATTER / (1 - SCATTER)
        precisions = newborn_precision + storylines.embedded
        prior = CentroidPrior(
            vectors=(embeddings - mean) * scale,
            present=np.count_nonzero(embeddings, axis=1) > 0,
            means=(storylines.vectors - storylines.embedded[:, None] * mean) * scale / precisions[:, None],
            precisions=1 / (1 / precisions + 1 / DRIFT),
            newborn_precision=newborn_precision,
            power=POWER * totals.vector_trust(),
        )
        return (prior,)
