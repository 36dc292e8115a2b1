"""How well the weights that earlier epochs gave predict an epoch's documents, each alone.

A document's likelihood sums over its candidate storylines and a new one, weighed by their popularity. Its
tokens are independent draws from the storyline's prior mean, and keywords also from the background's.
"""

import numpy as np

from storyweave.corpus.bags import KEYWORDS
from storyweave.sampler.baselines import restricted
from storyweave.sampler.history import LAGS
from storyweave.sampler.opening import Opening
from storyweave.sampler.popularity import features
from storyweave.sampler.rows import row_numbers
from storyweave.sampler.settings import FIXED_DECAY, RCRP

# Each holds a document's log likelihood, less that under the word frequencies alone.
WEIGHTINGS = ("own", "pooled", "decay", "latest")
FIELDS = [
    *((name, float) for name in (*WEIGHTINGS, "tokens")),
    ("has_choice", bool),  # its likeliest storyline had documents at two lags or more
    ("is_swayed", bool),  # another is the likeliest under the shares of fixed decay
]


def predict(opening: Opening) -> dict[str, np.ndarray]:
    """[documents] each of the `FIELDS`."""
    memory, plan = opening.memory, opening.plan()
    priors, storylines = plan.priors, memory.storylines[plan.inherited]
    history, pooled = opening.history(storylines, memory.events)
    means = pooled * storylines.content_multipliers
    weightings = (
        *(opening.in_use(weights) for weights in (means, pooled)),
        *(restricted(means, baseline) for baseline in (FIXED_DECAY, RCRP)),
    )
    alphas = memory.popularity.own_weights(memory.storylines) * features(
        memory.storylines, memory.events, opening.epoch
    )
    seats = np.log(np.append(priors.popularity, priors.birth_weight) / (alphas.sum() + priors.birth_weight))

    documents, candidates = row_numbers(plan.candidates), plan.candidates.indices
    places = np.arange(len(documents)) - plan.candidates.indptr[documents]
    counts = plan.counts[documents]
    pairs, base, channels = (
        row_numbers(counts),
        priors.base[counts.indices],
        priors.word_channels[counts.indices],
    )
    owners = candidates[pairs]
    topical = np.where(channels == KEYWORDS, priors.switch[0] / priors.switch.sum(), 1.0)

    def scores(weights: np.ndarray) -> np.ndarray:
        """[documents, their candidates and then a birth]"""
        table = np.full((len(opening.bags), places.max(initial=0) + 2), -np.inf)
        table[:, -1] = seats[-1]
        if len(pairs):
            words, base_weights = history.mix(weights)
            words.sort_indices()
            lifts = words[owners, counts.indices] / base + base_weights[owners, channels]
            lifts = 1 - topical + topical * lifts / weights.sum(axis=-1)[owners, channels]
            table[documents, places] = seats[candidates] + np.bincount(pairs, counts.data * np.log(lifts))
        return table

    tables = dict(zip(WEIGHTINGS, map(scores, weightings), strict=True))
    best = tables["own"].argmax(axis=1)
    lags = np.count_nonzero(history.evidence[candidates, KEYWORDS, LAGS], axis=1)
    return {name: np.logaddexp.reduce(table, axis=1) for name, table in tables.items()} | {
        "tokens": plan.counts.sum(axis=1),
        "has_choice": np.isin(np.arange(len(best)), documents[(places == best[documents]) & (lags > 1)]),
        "is_swayed": tables["decay"].argmax(axis=1) != best,
    }
