"""The level above stories: related stories, joined by the merge rule with a lower bar."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from storyweave.sampler.agglomeration import best_larger_partners, recorded_merges
from storyweave.sampler.batch import Batch
from storyweave.sampler.merges import QUIET, RULE, candidate_pairs, merge_scores
from storyweave.sampler.tables import NEVER, Storylines

THEME_RULE = RULE._replace(constant=-2.2, length=0.0)
_GROWN = 8  # documents
# Stories look for a theme once this many documents have come, or this share of all so far.
_REVIEW_DOCUMENTS, _REVIEW_SHARE = 50, 0.05


@dataclass(frozen=True)
class Themes:
    """The theme of each remembered story. A theme has the number of its oldest story."""

    stories: np.ndarray
    themes: np.ndarray
    reviewed_epoch: int  # when stories last looked for a theme
    reviewed_documents: int  # and how many documents there had been

    @classmethod
    def empty(cls) -> "Themes":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), NEVER, 0)

    def of(self, stories: np.ndarray) -> np.ndarray:
        """A story that is not known is its own theme."""
        if not len(self.stories):
            return stories
        places = self.stories[:-1].searchsorted(stories)
        return np.where(self.stories[places] == stories, self.themes[places], stories)


def with_epoch(
    earlier: Themes, storylines: Storylines, batch: Batch, story_merges: np.ndarray
) -> tuple[Themes, np.ndarray]:
    """The themes of `storylines`, as an epoch has left them, and the merges of earlier themes."""
    themes = earlier.of(storylines.numbers)
    links, documents = earlier.of(story_merges).T, batch.totals.documents
    reviewed = earlier.reviewed_epoch, earlier.reviewed_documents
    if documents - earlier.reviewed_documents >= min(_REVIEW_DOCUMENTS, _REVIEW_SHARE * documents):
        links = np.hstack([links, _related(storylines, themes, earlier.reviewed_epoch, batch)])
        reviewed = batch.epoch, documents
    if not links.size:
        return Themes(storylines.numbers, themes, *reviewed), links.T

    numbers = np.unique(np.append(themes, links))
    graph = sparse.coo_array((np.ones(links.shape[1]), np.searchsorted(numbers, links)), (len(numbers),) * 2)
    groups = connected_components(graph, directed=False)[1]
    keepers = np.unique(groups, return_index=True)[1][groups]
    old = int(np.searchsorted(numbers, earlier.themes.max(initial=-1), "right"))
    after = Themes(storylines.numbers, numbers[keepers[np.searchsorted(numbers, themes)]], *reviewed)
    return after, recorded_merges(numbers, keepers, old)


def _related(storylines: Storylines, themes: np.ndarray, since: int, batch: Batch) -> np.ndarray:
    """[2, pairs] of themes to join, as the stories that had not ended by the epoch `since` suggest."""
    # Only a theme's largest story can lead it into another, or chains of side stories would join all.
    by_size = np.argsort(-storylines.documents, kind="stable")
    leaders = by_size[np.unique(themes[by_size], return_index=True)[1]]
    # A young story may yet merge into any other, and would then tie two themes together.
    ended = batch.epoch - storylines.last_epochs >= QUIET
    leaders = leaders[(ended | (storylines.documents >= _GROWN))[leaders]]
    pairs = candidate_pairs(storylines, leaders[storylines.last_epochs[leaders] > since - QUIET], batch)
    members, pairs = np.unique(pairs[:, themes[pairs[0]] != themes[pairs[1]]], return_inverse=True)
    scores = partial(merge_scores, batch=batch, rule=THEME_RULE)
    links = np.stack([members, members[best_larger_partners(storylines[members], pairs, scores)]])
    return themes[links[:, np.isin(members, leaders)]]
