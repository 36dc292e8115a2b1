"""Synthetic streams with known storylines and planted weights μ, one epoch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, KEYWORDS, Bags
from storyweave.spec.draws import EpochPrior, draw_with_numpyro, draw_with_urns
from storyweave.spec.scenario import Scenario, Stream
from storyweave.spec.script import scripted_sizes

__all__ = ["Scenario", "Truth", "stream"]

WEIGHT_SHAPE = 2.0  # in the model mode, of the Gamma that draws each content weight around its planted mean
_WAKING_WEIGHT = 0.01
_BACKGROUND_CONCENTRATION = 1e5
_PRUNED_BELOW = 1e-3  # pseudo-counts; the base takes what is pruned


@dataclass(frozen=True)
class Truth:
    """What an epoch was drawn from. Storyline j has the scenario's profile j, counting round."""

    storylines: np.ndarray  # [documents]
    active: np.ndarray  # [events] the storylines with documents, ascending
    topical: sparse.csr_array  # [events, words] their counts, without the background's
    content_weights: np.ndarray  # [events, channels, M + 2] μ of the base, the lags and the signature
    popularity_weights: np.ndarray  # [events, M]; like the content weights, 0 where masked. All 0 if scripted
    word_ranks: np.ndarray  # [words] each one's rank in its channel's base


class _Past(NamedTuple):
    """The posterior means of the last M epochs, and each storyline's latest: its signature when it wakes."""

    words: tuple[sparse.csr_array, ...]  # for each channel, [rows, ranks] φ without its share of the base
    storylines: np.ndarray
    epochs: np.ndarray
    popularity: np.ndarray  # π

    def rows(self, kept: np.ndarray) -> "_Past":
        return _Past(tuple(words[kept] for words in self.words), *(column[kept] for column in self[1:]))


def stream(scenario: Scenario) -> Iterator[tuple[int, Bags, Truth]]:
    """Each epoch that has documents, counting from 0. Of earlier epochs only posterior means are held."""
    rng, bases = np.random.default_rng(scenario.seed), scenario.bases()
    draw_epoch = draw_with_urns if scenario.engine == "numpy" else draw_with_numpyro
    script = scripted_sizes(scenario, rng) if scenario.mode == "scripted" else None
    vocabulary, none = Vocabulary(bases), np.zeros(0, np.int64)
    past = _Past(tuple(sparse.csr_array((0, len(base))) for base in bases), none, none, np.zeros(0))
    sizes = np.zeros(0 if script is None else scenario.storylines, np.int64)  # of all storylines, so far

    for epoch in range(scenario.epochs):
        if script is None:
            documents, known = (scenario.documents + epoch) // scenario.epochs, np.arange(len(sizes))
            seats: np.ndarray | int = documents
        else:
            documents, known = script[epoch].sum(), np.flatnonzero(script[epoch])
            seats = rng.permutation(np.repeat(np.arange(len(known)), script[epoch, known]))
        if not documents:
            continue
        past = _unexpired(past, epoch - scenario.history)
        prior, popularity_weights = _prior(scenario, bases, past, known, sizes[known], epoch, rng)
        token_documents = draw_lengths(scenario, documents, rng)
        draw = draw_epoch(prior, seats, token_documents, rng)

        rows, events, event_sizes = np.unique(draw.storylines, return_inverse=True, return_counts=True)
        births = int(np.count_nonzero(rows >= len(known)))
        active = np.append(known, len(sizes) + np.arange(births))[rows]
        sizes = np.pad(sizes, (0, births))
        sizes[active] += event_sizes

        counts, topical, means = [], [], []
        for channel, (owners, words) in enumerate(zip(token_documents, draw.words, strict=True)):
            own = ~draw.switches if channel == KEYWORDS else slice(None)
            counts.append(count_tokens(owners, words, (documents, len(bases[channel]))))
            topical.append(count_tokens(events[owners[own]], words[own], (len(rows), len(bases[channel]))))
            sparse_parts, sums = prior.content(channel, len(known) + births)
            means.append(_posterior_means(sparse_parts[rows], sums[rows], topical[-1]))
        alphas = np.pad(prior.alphas, (0, births))
        popularity = (event_sizes + alphas[rows]) / (documents + alphas.sum() + scenario.birth_weight)
        past = _Past(
            tuple(sparse.vstack(pair, format="csr") for pair in zip(past.words, means, strict=True)),
            np.append(past.storylines, active),
            np.append(past.epochs, np.full(len(active), epoch)),
            np.append(past.popularity, popularity),
        )

        content_weights = np.pad(prior.content_weights, [(0, births), (0, 0), (0, 0)])
        content_weights[len(known) :, :, 0] = prior.newborn
        bags = Bags(vocabulary.numbered(counts), vocabulary.channels)
        yield (
            epoch,
            bags,
            Truth(
                active[events],
                active,
                vocabulary.numbered(topical),
                content_weights[rows],
                np.pad(popularity_weights, [(0, births), (0, 0)])[rows],
                vocabulary.ranks,
            ),
        )


def draw_lengths(scenario: Stream, documents: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """For each channel, the document of each token. No document is empty."""
    lengths = rng.poisson(scenario.mean_lengths, (documents, len(CHANNELS)))
    lengths[:, KEYWORDS] += ~lengths.any(axis=1)
    return tuple(np.repeat(np.arange(documents), length) for length in lengths.T)


def _unexpired(past: _Past, earliest: int) -> _Past:
    kept = past.epochs >= earliest
    kept[len(kept) - 1 - np.unique(past.storylines[::-1], return_index=True)[1]] = True
    return past.rows(np.flatnonzero(kept))


def _prior(
    scenario: Scenario,
    bases: tuple[np.ndarray, ...],
    past: _Past,
    storylines: np.ndarray,
    sizes: np.ndarray,
    epoch: int,
    rng: np.random.Generator,
) -> tuple[EpochPrior, np.ndarray]:
    """The priors of these storylines, which have had `sizes` documents, and their popularity weights."""
    past, history = past.rows(np.flatnonzero(np.isin(past.storylines, storylines))), scenario.history
    owners, ages = np.searchsorted(storylines, past.storylines), epoch - past.epochs
    places = np.minimum(ages, history + 1)
    present = np.zeros((len(storylines), history + 2), bool)
    present[owners, places] = True
    planted = scenario.lag_shares(epoch)[storylines % len(scenario.profiles)]
    planted = np.pad(planted, [(0, 0), (0, 0), (1, 1)]) * present[:, None]

    # Unmasked lags share the whole weight. If the profile has none of them, the latest source has it.
    latest = present & (present.cumsum(axis=1) == 1)
    shares = np.where(planted[:, :-1].any(axis=-1, keepdims=True), planted[:, :-1], latest[:, None])
    shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
    inherited = present.any(axis=1)
    shares[..., 0] = np.where(inherited, scenario.renewal, 1.0)[:, None]
    weights = shares * scenario.concentrations[:, None]
    popularity_weights = np.zeros_like(planted[:, -1])
    if scenario.mode == "model":
        weights = rng.gamma(WEIGHT_SHAPE, weights / WEIGHT_SHAPE)
        popularity_weights = scenario.popularity_strength * planted[:, -1]
    parts = np.where(
        ages > history,
        _WAKING_WEIGHT * sizes[owners] / ages,
        popularity_weights[owners, places] * past.popularity,
    )
    prior = EpochPrior(
        sources=past.words,
        owners=owners,
        places=places,
        content_weights=weights,
        alphas=np.bincount(owners, parts, len(storylines)),
        birth_weight=scenario.birth_weight,
        bases=bases,
        newborn=scenario.concentrations,
        background=_BACKGROUND_CONCENTRATION,
        switch=scenario.switch,
    )
    return prior, popularity_weights[:, 1:-1]


def count_tokens(rows: np.ndarray, words: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(words), np.int32), (rows, words)), shape=shape)


def _posterior_means(
    priors: sparse.csr_array, sums: np.ndarray, counts: sparse.csr_array
) -> sparse.csr_array:
    means = priors + counts
    means.data[means.data < _PRUNED_BELOW] = 0
    means.eliminate_zeros()
    means.data /= np.repeat(sums + counts.sum(axis=1), np.diff(means.indptr))
    return means


class Vocabulary:
    """Numbers the words of all channels by first appearance, so that bags tell nothing of unseen ones."""

    def __init__(self, bases: tuple[np.ndarray, ...]) -> None:
        self._starts = np.cumsum([0, *map(len, bases)])
        self._numbers = np.full(self._starts[-1], -1, np.int32)
        self.channels, self.ranks = np.zeros(0, np.int8), np.zeros(0, np.int64)

    def numbered(self, channel_counts: list[sparse.csr_array]) -> sparse.csr_array:
        counts = sparse.hstack(channel_counts, format="csr")
        new, firsts = np.unique(counts.indices[self._numbers[counts.indices] < 0], return_index=True)
        new = new[np.argsort(firsts)]
        self._numbers[new] = len(self.ranks) + np.arange(len(new))
        channels = np.searchsorted(self._starts, new, side="right") - 1
        self.channels = np.append(self.channels, channels.astype(np.int8))
        self.ranks = np.append(self.ranks, new - self._starts[channels])
        parts = counts.data, self._numbers[counts.indices], counts.indptr.astype(np.int32)
        return sparse.csr_array(parts, shape=(counts.shape[0], len(self.ranks))).sorted_indices()
