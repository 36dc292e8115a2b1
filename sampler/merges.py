"""Merges between epochs. They are no move in any epoch's posterior, but a decision by a stated rule.

Two storylines merge when `merge_scores` is positive. A Bayes factor would not do: on real text it tells
any two large sets of documents apart, since two days of one story never share one distribution.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from storyweave.corpus.bags import LOCATIONS
from storyweave.sampler.agglomeration import agglomerate, near_pairs
from storyweave.sampler.batch import Batch
from storyweave.sampler.cores import in_parallel, parts
from storyweave.sampler.rows import row_sums, take_rows
from storyweave.sampler.similarity import unit_rows
from storyweave.sampler.tables import Storylines


class Rule(NamedTuple):
    """The weights of a pair's features."""

    constant: float = -3.2
    words: float = 5.0  # the square root of the signatures' TF-IDF cosine
    meaning: float = 2.8  # the cosine of the centred embeddings; of the words, where there are none
    smallness: float = 0.75  # 1 / sqrt(documents) of the smaller, whose cosines noise lowers
    both_small: float = -1.3  # the same of the larger: two strays are weak evidence of a story
    length: float = -0.6  # the log length of the smaller's documents, as long texts share more by chance
    elsewhere: float = -3.0  # the chance that a document of each names a place, and not the same
    gap: float = -0.5  # log(1 + epochs between their latest documents)
    side_story: float = 130.0  # see `_side_story`


RULE = Rule()
QUIET = 7  # epochs of silence after which a storyline has ended
_POST_LENGTH = 12.0
_PAIRS_AT_ONCE = 1024
_DOMINANT, _CHANCE_WORDS, _SIDE_STORY_TOKENS, _AFTERMATH = 0.15, 0.15, 4000.0, 14.0

Allowed = Callable[[np.ndarray, np.ndarray], np.ndarray]


def find_merges(storylines: Storylines, asking: np.ndarray, batch: Batch, allowed: Allowed) -> np.ndarray:
    """For each storyline, the position of the oldest one that it merges with, or its own.

    The storylines at the positions `asking` look for partners, among those that `allowed` lets them.
    """
    pairs = candidate_pairs(storylines, asking, batch)
    return agglomerate(storylines, pairs[:, allowed(*pairs)], partial(merge_scores, batch=batch))


def candidate_pairs(storylines: Storylines, asking: np.ndarray, batch: Batch) -> np.ndarray:
    """[2, pairs] each with its nearest in words, and one that has ended with those that ruled its time."""
    ended = asking[batch.epoch - storylines.last_epochs[asking] >= QUIET]
    dominant = np.flatnonzero(storylines.prominence > _DOMINANT * storylines.documents)
    sides = np.stack([ended.repeat(len(dominant)), np.tile(dominant, len(ended))])
    sides = sides[:, (sides[0] != sides[1]) & (_outside(storylines, *sides) < _AFTERMATH)]
    return np.hstack([near_pairs(unit_rows(storylines.words, batch.rarities), asking), sides])


def merge_scores(
    storylines: Storylines, smaller: np.ndarray, larger: np.ndarray, batch: Batch, rule: Rule | None = None
) -> np.ndarray:
    rule = rule or RULE
    totals, sizes, last = batch.totals, storylines.documents, storylines.last_epochs
    counts = storylines.words
    vectors = storylines.vectors - storylines.embedded[:, None] * totals.mean_vector()

    def products(pairs: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of their words, their places and their embeddings."""
        both = take_rows(counts, smaller[pairs]).multiply(take_rows(counts, larger[pairs]))
        return (
            row_sums(both, both.data * batch.rarities.take(both.indices) ** 2),
            row_sums(both, both.data * (totals.word_channels.take(both.indices) == LOCATIONS)),
            np.einsum("pd,pd->p", vectors[smaller[pairs]], vectors[larger[pairs]]),
        )

    found = in_parallel(products, parts(np.arange(len(smaller) + 1), _PAIRS_AT_ONCE))
    shared_words, same, shared_meaning = map(np.concatenate, zip(*found, strict=True))
    weighted = counts.data * batch.rarities.take(counts.indices)

    def cosine(products: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return products / np.sqrt(squares[smaller] * squares[larger] + 1e-12)

    words = cosine(shared_words, row_sums(counts, weighted**2))
    meaning = cosine(shared_meaning, (vectors**2).sum(axis=1))
    embedded = (storylines.embedded[smaller] > 0) & (storylines.embedded[larger] > 0)

    placed = np.minimum(storylines.lengths[:, LOCATIONS], sizes)
    elsewhere = np.maximum(placed[smaller] * placed[larger] - same, 0) / (sizes[smaller] * sizes[larger])
    # The terms for places and length offset the embeddings, which overrate like wording and long texts.
    offsets = totals.embedded > 0
    apart = offsets * rule.elsewhere * elsewhere + rule.gap * np.log1p(np.abs(last[smaller] - last[larger]))

    # Only once the smaller has ended: until then it may be the start of the next large story.
    dominance = (batch.epoch - last[smaller] >= QUIET) * storylines.prominence[larger] / sizes[larger]
    dominance *= np.exp(-_outside(storylines, smaller, larger) / _AFTERMATH)
    tokens = storylines.lengths[smaller].sum(axis=1)
    return (
        rule.constant
        + rule.words * np.sqrt(words)
        + rule.meaning * (words + embedded * totals.vector_trust() * (meaning - words))
        + rule.smallness / np.sqrt(sizes[smaller])
        + rule.both_small / np.sqrt(sizes[larger])
        + offsets * rule.length * np.log(tokens / sizes[smaller] / _POST_LENGTH + 0.1)
        + apart * (1 - dominance)
        + rule.side_story * _side_story(dominance, words, tokens)
    )


def _side_story(dominance: np.ndarray, words: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Evidence that a short-lived storyline was an aspect of the one that ruled the stream meanwhile.

    That one's words pass for the language, and its centre for the mean, so both cosines understate.
    """
    related = np.maximum(np.sqrt(words) - _CHANCE_WORDS, 0)
    return np.maximum(dominance - _DOMINANT, 0) * related / (1 + tokens / _SIDE_STORY_TOKENS)


def _outside(storylines: Storylines, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """By how many epochs one life sticks out of another."""
    first, last = storylines.first_epochs, storylines.last_epochs
    return np.maximum(first[outer] - first[inner], 0) + np.maximum(last[inner] - last[outer], 0)
