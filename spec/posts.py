"""Synthetic posts from the dd-CRP, with every link free to go anywhere, drawn in n log n time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from storyweave.corpus.bags import Bags
from storyweave.spec.draws import urn_origins
from storyweave.spec.scenario import PostScenario
from storyweave.spec.synthetic import Vocabulary, count_tokens, draw_lengths

__all__ = ["PostScenario", "PostTruth", "stream"]

HOUR, DAY = 3600, 86_400


class PostTruth(NamedTuple):
    storylines: np.ndarray  # [posts]
    links: np.ndarray  # [posts] the post that each follows, counted from the stream's first
    word_ranks: np.ndarray  # [words] each one's rank in its channel's base


def stream(scenario: PostScenario) -> Iterator[tuple[int, Bags, PostTruth]]:
    """Each day that has posts, counting from 0. Times are whole seconds."""
    rng, bases, posts = np.random.default_rng(scenario.seed), scenario.bases(), scenario.documents
    times = np.sort(rng.integers(scenario.epochs * DAY, size=posts)).astype(float)
    links = draw_links(times / (scenario.time_scale * HOUR), scenario.self_weight, rng)
    graph = sparse.csr_array((np.ones(posts), links, np.arange(posts + 1)), shape=(posts, posts))
    storylines = connected_components(graph, directed=False)[1]

    counts = []
    token_posts = draw_lengths(scenario, posts, rng)
    for owners, base, concentration in zip(token_posts, bases, scenario.concentrations, strict=True):
        origins = urn_origins(storylines[owners], np.full(posts, concentration), rng)
        words = rng.choice(len(base), len(owners), p=base)[origins]
        counts.append(count_tokens(owners, words, (posts, len(base))))

    vocabulary = Vocabulary(bases)
    days, starts = np.unique(times // DAY, return_index=True)
    for day, own in zip(days, map(slice, starts, [*starts[1:], posts]), strict=True):
        numbered = vocabulary.numbered([channel[own] for channel in counts])
        bags = Bags(numbered, vocabulary.channels, times=times[own])
        yield int(day), bags, PostTruth(storylines[own], links[own], vocabulary.ranks)


def draw_links(times: np.ndarray, self_weight: float, rng: np.random.Generator) -> np.ndarray:
    """For ascending times in units of a. A post draws an earlier and a later one, then one of the three."""
    earlier, earlier_masses = _draw_earlier(times, rng)
    later, later_masses = (each[::-1] for each in _draw_earlier(-times[::-1], rng))
    picks = rng.random(len(times)) * (earlier_masses + later_masses + self_weight)
    return np.select(
        [picks < earlier_masses, picks < earlier_masses + later_masses],
        [earlier, len(times) - 1 - later],
        np.arange(len(times)),
    )


def _draw_earlier(times: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An earlier post for each, and the weight of all those."""
    cumulative = np.logaddexp.accumulate(times)
    before = np.append(-np.inf, cumulative[:-1])
    return np.searchsorted(cumulative, before - rng.exponential(size=len(times))), np.exp(before - times)
