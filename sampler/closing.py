"""After sampling: merge, fit the weights, and hand the epoch's posterior means on to the next."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from storyweave.sampler.baselines import restricted, within_room
from storyweave.sampler.history import History
from storyweave.sampler.lag_weights import fit_weights, observe
from storyweave.sampler.memory import Memory
from storyweave.sampler.opening import Opening
from storyweave.sampler.popularity import BIRTH, LAGS, features
from storyweave.sampler.result import EpochResult, Placement
from storyweave.sampler.rows import (
    channel_sums,
    keep_values,
    numbered_columns,
    scale_channels,
    summed,
)
from storyweave.sampler.settings import FIXED_DECAY, RCRP
from storyweave.sampler.settling import settle
from storyweave.sampler.tables import Events

PRUNED_BELOW = 0.05  # a word with fewer pseudo-counts leaves the sparse part, and the base takes its mass
OWN_WEIGHTS_KEPT = 0.9  # the exponent with which a storyline's departure from the pooled μ lasts an epoch


def close(opening: Opening, inherited: np.ndarray, placement: Placement) -> tuple[Memory, EpochResult]:
    """`inherited` gives the position in the memory of each inherited storyline of `placement`."""
    memory, base, settings = opening.memory, opening.batch.base, opening.settings
    if room := settings.storylines:
        inherited, placement = within_room(opening.batch, memory.storylines, inherited, placement, room)
    settled = settle(opening.batch, memory.storylines, memory.births, inherited, placement)
    owners, heirs = settled.owners, settled.storylines.numbers[settled.heirs]
    events = replace(
        memory.events, storylines=heirs[np.searchsorted(memory.storylines.numbers, memory.events.storylines)]
    )
    active, event_of, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    storylines = settled.storylines[active]
    topical = summed(placement.topical, event_of, len(active))

    history, pooled = opening.history(storylines, events)
    observed, means = observe(history, topical, base), pooled * storylines.content_multipliers
    newborn = storylines.documents == 0
    weights = np.where(newborn[:, None, None], pooled, fit_weights(observed, means))
    weights = restricted(weights, settings.baseline)
    multipliers = settled.grown.content_multipliers.copy()
    multipliers[active] = (
        np.divide(weights, pooled, np.ones_like(pooled), where=pooled > 0) ** OWN_WEIGHTS_KEPT
    )

    shares = features(settled.storylines, events, opening.epoch)
    documents = np.bincount(owners, minlength=len(shares))
    popularity_weights = memory.popularity.own_weights(settled.storylines) * (shares > 0)
    alphas = (popularity_weights * shares).sum(axis=1)
    popularity = (sizes + alphas[active]) / (len(owners) + alphas.sum() + memory.popularity.weights[BIRTH])
    tables = memory.popularity.own_tables(settled.storylines, shares, documents)
    if settings.baseline == RCRP:
        popularity = sizes.astype(float)

    counts = opening.batch.counts
    words, numbers = numbered_columns(counts)
    background = np.bincount(numbers.take(counts.indices), counts.data, len(words) + 1)
    background -= np.bincount(numbers.take(topical.indices), topical.data, len(words) + 1)
    hyperparameters = memory.hyperparameters.with_weights(observed, history.evidence, means, weights)
    if settings.baseline in (RCRP, FIXED_DECAY):
        tables, hyperparameters = np.zeros_like(tables), hyperparameters.with_fixed_decay()
    weights = opening.in_use(weights)
    after = Memory(
        totals=memory.totals,
        storylines=replace(settled.grown, content_multipliers=multipliers, popularity_tables=tables),
        events=events + new_events(history, weights, topical, storylines.numbers, opening.epoch, popularity),
        # One document alone says nothing of how alike a storyline's documents are.
        hyperparameters=hyperparameters.with_counts(
            observed, newborn & (sizes > 1), background[1:], base[words]
        ),
        popularity=memory.popularity.learned(shares, documents, settings.paper, settings.baseline),
        births=settled.births,
    )
    return after, EpochResult(
        storylines=storylines.numbers[event_of],
        probabilities=settled.probabilities,
        merges=settled.merges,
        active=storylines.numbers,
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
