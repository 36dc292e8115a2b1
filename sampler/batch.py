"""Documents that are inferred together, as both models weigh them and cut them into blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import Bags
from storyweave.sampler import centres
from storyweave.sampler.partition import Job, Plan, partition
from storyweave.sampler.priors import CentroidPrior, Priors
from storyweave.sampler.rows import entries_of, from_rows, keep_values, row_sums, with_values, with_width
from storyweave.sampler.settings import Settings
from storyweave.sampler.shapes import Family
from storyweave.sampler.similarity import nearest, unit_rows
from storyweave.sampler.tables import Storylines, Totals

CANDIDATES = 4  # storylines that a document asks for; it can also join those of the rest of its block
_CLOSE_TO_BEST = 0.4
LEAST_COSINE = 0.1  # below it are the chance matches of a new story, which would crowd the blocks
# It rises by this for each factor e of silence beyond M epochs. On a long text the likelihood would outweigh
# any prior, and give a new story to a distant one of its kind.
WAKING_COSINE = 0.1


@dataclass(frozen=True)
class Batch:
    totals: Totals  # as wide as the documents' vocabulary
    epoch: int
    bags: Bags
    settings: Settings

    @cached_property
    def counts(self) -> sparse.csr_array:
        return with_width(self.bags.counts, len(self.totals.word_counts))

    @cached_property
    def salience(self) -> sparse.csr_array:
        if self.bags.salience is None:
            return with_values(self.counts, self.counts.data.astype(np.float32))
        return with_width(self.bags.salience, self.counts.shape[1])

    @cached_property
    def base(self) -> np.ndarray:
        return self.totals.base(uniform=self.settings.paper)

    @property
    def rarities(self) -> np.ndarray:
        return self.totals.rarities

    def plan(self, storylines: Storylines, priors: Callable[[np.ndarray], Priors], family: Family) -> Plan:
        """`priors` gives those of the storylines at some positions."""
        tokens = row_sums(self.counts, self.counts.data)
        if self.settings.exact:
            inherited = np.arange(len(storylines))
            candidates = sparse.csr_array(np.ones((len(self.bags), len(inherited)), np.float32))
            blocks = [np.flatnonzero(tokens)] if tokens.any() else []
        else:
            vectors = unit_rows(self.salience, self.rarities)
            found = nearest(vectors, unit_rows(storylines.words, self.rarities), CANDIDATES, _CLOSE_TO_BEST)
            ages = np.maximum((self.epoch - storylines.last_epochs[found.indices]) / self.settings.history, 1)
            found = keep_values(found, found.data >= LEAST_COSINE + WAKING_COSINE * np.log(ages))
            inherited, columns = np.unique(found.indices, return_inverse=True)
            candidates = from_rows(found.data, columns, found.indptr, len(inherited))
            blocks = partition(vectors, tokens, candidates, family.full)
        jobs = [
            Job(
                block,
                np.unique(candidates.indices[entries_of(candidates, block)]),
                births=len(block) // 8 + 4,
            )
            for block in blocks
        ]
        return Plan(self.counts, priors(inherited), inherited, candidates, jobs, family)

    def centroids(self, storylines: Storylines) -> tuple[CentroidPrior, ...]:
        totals = self.totals
        if not totals.embedded:
            return ()
        embeddings = self.bags.embeddings
        if embeddings is None:
            embeddings = np.zeros((len(self.bags), len(totals.vectors)), np.float32)
        return centres.meaning(embeddings, storylines, totals), centres.places(
            self.salience, storylines, totals
        )
