"""Fixing the storylines and the links of the posts that leave the window."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.sampler.batch import Batch
from storyweave.sampler.ddcrp.memory import Draft, Memory
from storyweave.sampler.ddcrp.trails import Trails
from storyweave.sampler.result import EpochResult, Placement
from storyweave.sampler.rows import row_lengths, row_numbers
from storyweave.sampler.settings import Settings
from storyweave.sampler.settling import settle


def published_links(
    targets: np.ndarray, labels: np.ndarray, posts: int, first: int, last_closed: np.ndarray
) -> np.ndarray:
    """The links of the window's first `posts`, which count from `first`, so that none leads to an open post.

    An open post can still move, so a link to it passes on to the first fixed post down the chain. Failing
    that, it goes to the storyline's last closed post or, in a new one, to the first post that is left so.
    """
    numbers = np.arange(len(targets))
    onward = np.where(numbers < posts, numbers, targets)
    for _ in range((len(targets) - posts).bit_length()):
        onward = onward[onward]
    links, labels = onward[targets[:posts]], labels[:posts]
    loose = np.flatnonzero(links >= posts)
    _, firsts, storylines = np.unique(labels[loose], return_index=True, return_inverse=True)
    links[loose] = loose[firsts][storylines]
    rejoining = labels < len(last_closed)
    rejoining[np.setdiff1d(np.flatnonzero(links != numbers[:posts]), loose)] = False
    links += first
    links[rejoining] = last_closed[labels[rejoining]]
    return links


def close(memory: Memory, epoch: int, bags: Bags, settings: Settings) -> tuple[Memory, EpochResult]:
    """The first posts of the memory's draft are those of `bags`."""
    first, memory = memory.totals.documents, memory.at(epoch, memory.totals.plus(bags), settings)
    batch, draft = Batch(memory.totals, epoch, bags, settings), memory.draft[: len(bags)]
    placed = _placement(memory.draft, memory.storylines.numbers, batch)
    settled = settle(batch, memory.storylines, memory.births, *placed)
    numbers = settled.grown.numbers[settled.owners]

    rest = Draft.empty()
    if len(memory.draft) > len(bags):
        heirs, known = draft.numbers.copy(), draft.numbers >= 0
        positions = np.searchsorted(memory.storylines.numbers, heirs[known])
        heirs[known], heirs[draft.labels] = settled.grown.numbers[settled.heirs[positions]], numbers
        rest = replace(memory.draft[len(bags) :], numbers=heirs)
    own = Trails.of_posts(first, np.asarray(bags.times, float), row_lengths(bags.counts) > 0)
    trails = memory.trails.joined(own, np.append(settled.heirs, settled.owners))
    active = np.unique(numbers)
    return replace(
        memory, storylines=settled.grown, trails=trails, draft=rest, births=settled.births
    ), EpochResult(
        storylines=numbers,
        probabilities=settled.probabilities,
        merges=settled.merges,
        active=active,
        content_weights=np.zeros((len(active), len(CHANNELS), 0)),
        popularity_weights=np.zeros((len(active), 0)),
        links=draft.links,
    )


def _placement(
    whole: Draft, remembered: np.ndarray, batch: Batch
) -> tuple[np.ndarray, Placement, np.ndarray]:
    """The batch's part of the draft in the terms of `settle`, without the storylines of later posts alone."""
    draft = whole[: len(batch.bags)]
    known, columns = draft.numbers >= 0, np.full(len(draft.numbers), -1)
    inherited, columns[known] = np.unique(
        np.searchsorted(remembered, draft.numbers[known]), return_inverse=True
    )
    born = draft.labels[np.sort(np.unique(draft.labels, return_index=True)[1])]
    born = born[~known[born]]
    columns[born] = len(inherited) + np.arange(len(born))
    chances = draft.probabilities
    kept = columns[chances.indices] >= 0
    probabilities = sparse.csr_array(
        (chances.data[kept], (row_numbers(chances)[kept], columns[chances.indices[kept]])),
        shape=(len(draft), len(inherited) + len(born)),
    )
    placement = Placement(columns[draft.labels], batch.counts.astype(np.float32), probabilities, draft.blocks)
    later = columns[whole.labels[len(draft) :]]
    return inherited, placement, np.bincount(later[later >= 0], minlength=probabilities.shape[1])
