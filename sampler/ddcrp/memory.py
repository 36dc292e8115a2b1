"""All that one window hands to the next."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from storyweave.sampler.ddcrp.evidence import Choice, Evidence, Values
from storyweave.sampler.ddcrp.trails import Trails
from storyweave.sampler.settings import Settings
from storyweave.sampler.signatures import remembered
from storyweave.sampler.tables import Storylines, Totals


@dataclass(frozen=True)
class Draft:
    """Posts that have been sampled and not closed. Their storylines go by *labels*."""

    labels: np.ndarray  # [posts]
    probabilities: sparse.csr_array  # [posts, labels]
    blocks: np.ndarray  # [posts]
    links: np.ndarray  # [posts] the post that each follows, counted from the stream's first
    numbers: np.ndarray  # [labels] each one's storyline number; -1 until it has a closed post

    @classmethod
    def empty(cls) -> "Draft":
        none = np.zeros(0, np.int64)
        return cls(none, sparse.csr_array((0, 0), dtype=np.float32), none, none, none)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, posts: slice) -> "Draft":
        return Draft(
            self.labels[posts], self.probabilities[posts], self.blocks[posts], self.links[posts], self.numbers
        )


@dataclass(frozen=True)
class Memory:
    totals: Totals  # of the closed posts
    storylines: Storylines
    trails: Trails  # of the same storylines
    evidence: Evidence
    fixed: Values
    draft: Draft  # offline, the posts of the later epochs
    births: int  # so far; the next storyline's number

    @classmethod
    def empty(cls, settings: Settings, fixed: Values | None = None) -> "Memory":
        return cls(
            Totals.empty(),
            Storylines.born(np.zeros(0, np.int64), settings.history, words=0, dimensions=0),
            Trails.of_posts(0, np.zeros(0)),
            Evidence.none(),
            fixed or Values(),
            Draft.empty(),
            births=0,
        )

    def at(self, epoch: int, totals: Totals, settings: Settings) -> "Memory":
        """As `epoch` finds it: without what has expired, and as wide as the vocabulary of `totals`."""
        # The slides' storylines never expire either, and those of a draft must not.
        horizon = 2**59 if settings.offline else settings.horizon
        storylines = remembered(
            self.storylines, epoch, totals, replace(settings, paper=False, horizon=horizon)
        )
        trails = self.trails[np.searchsorted(self.storylines.numbers, storylines.numbers)]
        return replace(self, totals=totals, storylines=storylines, trails=trails)

    def values(self, evidence: Evidence | None = None) -> Choice:
        """The likeliest α, a and η, given this `evidence` too."""
        evidence = self.evidence if evidence is None else self.evidence.plus(evidence)
        return evidence.with_hyperprior(self.totals.mean_lengths()).choose(self.fixed)
