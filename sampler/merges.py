"""Merges between epochs. They are no move in any epoch's posterior, but a decision by a stated rule.

Two storylines merge when `merge_scores` is positive. A Bayes factor would not do: on real text it tells
any two large sets of documents apart, since two days of one story never share one distribution.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from storyweave.corpus.bags import CHANNELS
from storyweave.sampler.agglomeration import agglomerate, near_pairs
from storyweave.sampler.batch import Batch
from storyweave.sampler.rows import channel_sums, with_values
from storyweave.sampler.similarity import unit_rows
from storyweave.sampler.tables import Storylines


class Rule(NamedTuple):
    """The weights of a pair's features."""

    constant: float = -3.2
    words: float = 5.0  # the square root of the signatures' TF-IDF cosine
    meaning: float = 2.8  # the cosine of the centred embeddings; of the words, where there are none
    smallness: float = 0.75  # 1 / sqrt(documents) of the smaller, whose cosines noise lowers
    both_small: float = -1.3  # the same of the larger: two strays are weak evidence of a story
    elsewhere: float = -2.0  # how firmly both are tied to places, times how much the places differ
    gap: float = -0.3  # log(1 + epochs between their latest documents)


RULE = Rule()
_LOCATIONS = CHANNELS.index("locations")

Allowed = Callable[[np.ndarray, np.ndarray], np.ndarray]


def find_merges(
    storylines: Storylines, asking: np.ndarray, batch: Batch, allowed: Allowed | None
) -> np.ndarray:
    """For each storyline, the position of the oldest one that it merges with, or its own.

    The storylines at the positions `asking` look for partners, among those that `allowed` lets them.
    """
    pairs = near_pairs(unit_rows(storylines.words, batch.rarities), asking)
    pairs = pairs if allowed is None else pairs[:, allowed(*pairs)]
    return agglomerate(storylines, pairs, partial(merge_scores, batch=batch))


def merge_scores(
    storylines: Storylines, smaller: np.ndarray, larger: np.ndarray, batch: Batch, allowance: float = 0.0
) -> np.ndarray:
    totals, counts = batch.totals, storylines.words.sorted_indices()
    weighted = with_values(counts, counts.data * batch.rarities[counts.indices])
    products = channel_sums(weighted[smaller].multiply(weighted[larger]), totals.word_channels)
    squares = channel_sums(with_values(weighted, weighted.data**2), totals.word_channels)

    def cosine(products: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return products / np.sqrt(squares[smaller] * squares[larger] + 1e-12)

    words = cosine(products.sum(axis=1), squares.sum(axis=1))
    vectors = storylines.vectors - storylines.embedded[:, None] * totals.mean_vector()
    meaning = cosine(np.einsum("pd,pd->p", vectors[smaller], vectors[larger]), (vectors**2).sum(axis=1))
    embedded = (storylines.embedded[smaller] > 0) & (storylines.embedded[larger] > 0)
    place_mentions = np.sqrt(
        channel_sums(with_values(counts, counts.data**2), totals.word_channels)[:, _LOCATIONS]
    )
    tied = np.minimum(place_mentions / (storylines.documents + 1), 1.0)
    same_places = cosine(products[:, _LOCATIONS], squares[:, _LOCATIONS])
    return (
        RULE.constant
        + allowance
        + RULE.words * np.sqrt(words)
        + RULE.meaning * (words + embedded * totals.vector_trust() * (meaning - words))
        + RULE.smallness / np.sqrt(storylines.documents[smaller])
        + RULE.both_small / np.sqrt(storylines.documents[larger])
        + RULE.elsewhere * np.minimum(tied[smaller], tied[larger]) * (1 - same_places)
        + RULE.gap * np.log1p(np.abs(storylines.last_epochs[smaller] - storylines.last_epochs[larger]))
    )
