"""After sampling: merge, fit the weights, and hand the epoch's posterior means on to the next."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from storyweave.sampler.history import History
from storyweave.sampler.lag_weights import fit_weights, observe
from storyweave.sampler.memory import Memory
from storyweave.sampler.merges import find_merges
from storyweave.sampler.opening import Opening
from storyweave.sampler.placement import Placement
from storyweave.sampler.popularity import BIRTH, LAGS, features
from storyweave.sampler.rows import channel_sums, keep_values, row_numbers, scale_channels, summing_matrix
from storyweave.sampler.signatures import joined, with_documents
from storyweave.sampler.tables import Events, Storylines

PRUNED_BELOW = 0.05  # a word with fewer pseudo-counts leaves the sparse part, and the base takes its mass
OWN_WEIGHTS_KEPT = 0.9  # the exponent with which a storyline's departure from the pooled μ lasts an epoch
_REVIEW_GROWTH = 1.3


@dataclass(frozen=True)
class EpochResult:
    """Storylines go by their numbers, which follow the order of birth and are never reused."""

    storylines: np.ndarray  # [documents]
    probabilities: np.ndarray  # [documents] of that storyline, given the other documents
    merges: np.ndarray  # [merges, 2] absorbed and kept, both from earlier epochs
    active: np.ndarray  # [events] the storylines with documents, ascending
    topical: sparse.csr_array  # [events, words] their counts, without the background's
    content_weights: np.ndarray  # [events, channels, sources] μ of the base, the lags and the signature
    popularity_weights: np.ndarray  # [events, lags]; like the content weights, 0 where masked


class _Settled(NamedTuple):
    """The epoch's births and merges, applied to what came before it."""

    storylines: Storylines  # without the epoch's documents
    grown: Storylines  # with them
    events: Events
    positions: np.ndarray  # of each storyline of the placement
    merges: np.ndarray


def close(opening: Opening, inherited: np.ndarray, placement: Placement) -> tuple[Memory, EpochResult]:
    """`inherited` gives the position in the memory of each inherited storyline of `placement`."""
    memory, births = opening.memory, placement.probabilities.shape[1] - len(inherited)
    settled = _settle(opening, inherited, placement)
    owners = settled.positions[placement.storylines]
    active, event_of, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    storylines = settled.storylines[active]
    topical = summing_matrix(event_of, len(active)) @ placement.topical
    topical.sort_indices()

    history, pooled = opening.history(storylines, settled.events)
    observed, means = observe(history, topical, opening.base), pooled * storylines.content_multipliers
    newborn = storylines.documents == 0
    weights = np.where(newborn[:, None, None], pooled, fit_weights(observed, means))
    multipliers = settled.grown.content_multipliers.copy()
    multipliers[active] = (
        np.divide(weights, pooled, np.ones_like(pooled), where=pooled > 0) ** OWN_WEIGHTS_KEPT
    )

    shares = features(settled.storylines, settled.events, opening.epoch)
    documents = np.bincount(owners, minlength=len(shares))
    popularity_weights = memory.popularity.own_weights(settled.storylines) * (shares > 0)
    alphas = (popularity_weights * shares).sum(axis=1)
    popularity = (sizes + alphas[active]) / (len(owners) + alphas.sum() + memory.popularity.weights[BIRTH])

    counts = opening.counts
    background = np.bincount(counts.indices, counts.data, counts.shape[1]) - topical.sum(axis=0)
    hyperparameters = memory.hyperparameters.with_weights(observed, history.evidence, means, weights)
    after = Memory(
        totals=memory.totals,
        storylines=replace(
            settled.grown,
            content_multipliers=multipliers,
            popularity_tables=memory.popularity.own_tables(settled.storylines, shares, documents),
        ),
        events=settled.events
        + new_events(history, weights, topical, storylines.numbers, opening.epoch, popularity),
        # One document alone says nothing of how alike a storyline's documents are.
        hyperparameters=hyperparameters.with_counts(
            observed, newborn & (sizes > 1), background, opening.base
        ),
        popularity=memory.popularity.learned(shares, documents, fixed_births=opening.settings.paper),
        births=memory.births + births,
    )
    rows, chances = row_numbers(placement.probabilities), placement.probabilities
    agreeing = settled.positions[chances.indices] == owners[rows]
    return after, EpochResult(
        storylines=storylines.numbers[event_of],
        probabilities=np.bincount(rows, chances.data * agreeing, len(owners)).clip(0, 1),
        merges=settled.merges,
        active=storylines.numbers,
        topical=topical,
        content_weights=weights,
        popularity_weights=popularity_weights[active, LAGS],
    )


def new_events(
    history: History,
    weights: np.ndarray,
    topical: sparse.csr_array,
    numbers: np.ndarray,
    epoch: int,
    popularity: np.ndarray,
) -> Events:
    """The posterior means φ = (counts + a) / their sum, pruned."""
    words, base_weights = history.mix(weights)
    words = words + topical
    evidence = channel_sums(topical, history.word_channels) + weights.sum(axis=-1)
    words = scale_channels(
        keep_values(words, words.data >= PRUNED_BELOW), 1 / evidence, history.word_channels
    )
    base_shares = np.maximum(1 - channel_sums(words, history.word_channels), base_weights / evidence)
    return Events(words, numbers, np.full(len(numbers), epoch), base_shares, evidence, popularity)


def _settle(opening: Opening, inherited: np.ndarray, placement: Placement) -> _Settled:
    memory, old = opening.memory, len(opening.memory.storylines)
    born = np.arange(placement.probabilities.shape[1] - len(inherited))
    shape = opening.settings.history, opening.counts.shape[1], len(memory.totals.vectors)
    storylines = memory.storylines + Storylines.born(memory.births + born, *shape)
    positions = np.append(inherited, old + born)
    owners = positions[placement.storylines]
    grown = with_documents(storylines, owners, opening)

    blocks = np.full(len(storylines), -1)
    blocks[owners] = placement.blocks

    def cut_by_blocks(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first >= old) & (second >= old) & (blocks[first] != blocks[second])

    # Early on, word frequencies mistake the first story for the language, so all are looked at again.
    documents = np.array([max(memory.totals.documents - len(owners), 1), memory.totals.documents])
    review = np.ptp(np.floor(np.log(documents) / np.log(_REVIEW_GROWTH))) > 0
    asking = np.arange(len(storylines)) if review else np.unique(owners)
    keepers = find_merges(grown, asking, opening, cut_by_blocks if opening.settings.paper else None)

    absorbed = np.flatnonzero(keepers != np.arange(len(keepers)))
    numbers, events = storylines.numbers, memory.events
    merges = np.stack([numbers[absorbed], numbers[keepers[absorbed]]], axis=1)[absorbed < old]
    if len(absorbed):
        groups = np.unique(keepers, return_inverse=True)[1]
        events = replace(events, storylines=numbers[keepers[np.searchsorted(numbers, events.storylines)]])
        storylines, positions = joined(storylines, groups), groups[positions]
        grown = with_documents(storylines, groups[owners], opening)
    return _Settled(storylines, grown, events, positions, merges)
