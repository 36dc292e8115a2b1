"""An epoch's births and merges, applied to the storylines that came before it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from storyweave.sampler.agglomeration import best_larger_partners, near_pairs, recorded_merges
from storyweave.sampler.batch import Batch
from storyweave.sampler.merges import QUIET, find_merges, merge_scores
from storyweave.sampler.result import Placement
from storyweave.sampler.rows import row_numbers
from storyweave.sampler.signatures import remembered, with_documents
from storyweave.sampler.similarity import unit_rows
from storyweave.sampler.tables import NEVER, Storylines

_REVIEW_GROWTH = 1.3


class Settled(NamedTuple):
    storylines: Storylines  # without the epoch's documents
    grown: Storylines  # with them
    heirs: np.ndarray  # the position among these of each earlier storyline
    owners: np.ndarray  # and of each document's
    probabilities: np.ndarray  # [documents] of that storyline
    merges: np.ndarray  # [merges, 2] the numbers of the absorbed and the kept
    births: int  # so far


def settle(
    batch: Batch,
    earlier: Storylines,
    births: int,
    inherited: np.ndarray,
    placement: Placement,
    to_come: np.ndarray | int = 0,
) -> Settled:
    """`inherited` gives the position in `earlier` of each inherited storyline of `placement`.

    `to_come` counts the documents of later epochs that each storyline of `placement` has already been given.
    """
    old, born = len(earlier), np.arange(placement.probabilities.shape[1] - len(inherited))
    storylines = earlier + _born(births + born, batch)
    positions = np.append(inherited, old + born)
    owners = positions[placement.storylines]
    grown = with_documents(storylines, owners, batch)

    blocks = np.full(len(storylines), -1)
    blocks[owners] = placement.blocks

    def cut_by_blocks(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first >= old) & (second >= old) & (blocks[first] != blocks[second])

    # Its first few documents may be strays, and would take all the rest with them.
    sizes, too_early = grown.documents, np.zeros(len(grown), bool)
    too_early[positions] = to_come > sizes[positions]

    def smaller_is_ready(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return ~np.where(sizes[first] < sizes[second], too_early[first], too_early[second])

    asking = _asking(grown, earlier.last_epochs.max(initial=NEVER), batch)
    keepers = find_merges(grown, asking, batch, cut_by_blocks if batch.settings.paper else smaller_is_ready)

    merges = recorded_merges(storylines.numbers, keepers, old)
    groups = np.unique(keepers, return_inverse=True)[1]
    if groups.max() + 1 < len(groups):
        storylines, positions, owners = storylines.joined(groups), groups[positions], groups[owners]
        grown = with_documents(storylines, owners, batch)

    rows, chances = row_numbers(placement.probabilities), placement.probabilities
    agreeing = positions[chances.indices] == owners[rows]
    probabilities = np.bincount(rows, chances.data * agreeing, len(owners)).clip(0, 1)
    return Settled(storylines, grown, groups[:old], owners, probabilities, merges, births + len(born))


def adopted(batch: Batch, earlier: Storylines, numbers: np.ndarray) -> np.ndarray:
    """Documents' storyline `numbers`, each -1 replaced where the merge rule would join the document."""
    earlier = remembered(earlier, batch.epoch, batch.totals, batch.settings)
    alone = np.flatnonzero(numbers < 0)
    if batch.settings.paper or not len(earlier) or not len(alone):
        return numbers
    batch, rows = replace(batch, bags=batch.bags[alone]), len(earlier) + np.arange(len(alone))
    both = with_documents(earlier + _born(numbers[alone], batch), rows, batch)
    pairs = near_pairs(unit_rows(both.words, batch.rarities), rows, among=len(earlier))
    numbers = numbers.copy()
    numbers[alone] = both.numbers[best_larger_partners(both, pairs, partial(merge_scores, batch=batch))[rows]]
    return numbers


def _born(numbers: np.ndarray, batch: Batch) -> Storylines:
    return Storylines.born(numbers, batch.settings.history, batch.counts.shape[1], len(batch.totals.vectors))


def _asking(storylines: Storylines, previous_epoch: int, batch: Batch) -> np.ndarray:
    """Which storylines look for a merge: those with documents, and those that have just ended."""
    # Early on, word frequencies mistake the first story for the language, so all are looked at again.
    documents = np.array([max(batch.totals.documents - len(batch.bags), 1), batch.totals.documents])
    review = np.ptp(np.floor(np.log(documents) / np.log(_REVIEW_GROWTH))) > 0
    ends = storylines.last_epochs + QUIET
    just_ended = (previous_epoch < ends) & (ends <= batch.epoch)
    return np.flatnonzero(review | just_ended | (storylines.last_epochs == batch.epoch))
