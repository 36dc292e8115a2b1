"""Fit a synthetic stream with its truth hidden, and compare the learned weights with the planted ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from storyweave.corpus.bags import Bags
from storyweave.diagnostics.scores import Scores, score
from storyweave.sampler import history, popularity
from storyweave.sampler.d2sem import EpochResult, Memory, step
from storyweave.sampler.settings import Settings
from storyweave.spec.synthetic import Truth


class Errors(NamedTuple):
    """Mean total-variation distances from the planted lag shares."""

    events: int
    learned: float
    fixed_decay: float


@dataclass(frozen=True)
class Comparison:
    """Lag shares of every planted event. Channels are PLANTED_CHANNELS; shares are 0 where there are none."""

    scores: Scores  # of the storylines, after all merges
    epochs: np.ndarray  # [events]
    storylines: np.ndarray  # [events] as planted
    planted: np.ndarray  # [events, channels, lags]
    learned: np.ndarray  # the same, of the storyline that got most of the event's documents
    fixed: np.ndarray  # [events, 1, lags] the fixed decay, over the lags at which the storyline had documents
    pooled: np.ndarray  # [3, lags] corpus-wide popularity shares at the end: planted, learned and fixed

    @property
    def scored(self) -> np.ndarray:
        """[events, channels] those after the first M epochs that have two lags or more to choose between."""
        choice = np.count_nonzero(self.fixed, axis=-1) > 1
        return choice & self.planted.any(axis=-1) & (self.epochs >= self.fixed.shape[-1])[:, None]

    def errors(self, channel: int, among: np.ndarray | bool = True) -> Errors | None:
        """Over the scored events, or those of them that `among` marks. None if there are none."""
        rows = self.scored[:, channel] & among
        if not rows.any():
            return None
        planted, estimates = self.planted[rows, channel], (self.learned[rows, channel], self.fixed[rows, 0])
        return Errors(int(rows.sum()), *(float(total_variation(planted, e).mean()) for e in estimates))

    def pooled_errors(self) -> Errors | None:
        """None if no popularity was planted, or no storyline had documents at all M lags."""
        if not self.pooled[0].any():
            return None
        return Errors(
            int(self.scored[:, -1].sum()), *total_variation(self.pooled[0], self.pooled[1:]).tolist()
        )


def lag_weights(events: Truth | EpochResult) -> np.ndarray:
    """[events, planted channels, lags] μ"""
    return np.hstack([events.content_weights[..., history.LAGS], events.popularity_weights[:, None]])


def total_variation(planted: np.ndarray, estimated: np.ndarray) -> np.ndarray:
    """Between shares along the last axis. A missing estimate, all zeros, has the largest error, 1."""
    return 1 - np.minimum(planted, estimated).sum(axis=-1)


def final_numbers(births: int, merges: np.ndarray) -> np.ndarray:
    """[births] each storyline's number after these merges, which are in the order in which they happened."""
    final = np.arange(births)
    for absorbed, kept in merges[::-1]:
        final[absorbed] = final[kept]
    return final


def compare(epochs: Iterable[tuple[int, Bags, Truth]], settings: Settings) -> Comparison:
    memory, decay = Memory.empty(settings), popularity.fixed_decay(settings.history)
    actives: dict[int, np.ndarray] = {}
    labels, merges, events = [], [], []
    for epoch, bags, truth in epochs:
        memory, result = step(memory, epoch, bags, settings)
        labels.append(np.stack([truth.storylines, result.storylines]))
        merges.append(result.merges)
        actives[epoch] = truth.active
        present = [np.isin(truth.active, actives.get(epoch - 1 - lag, [])) for lag in range(len(decay))]
        fixed = _shares(np.transpose(present) * decay)[:, None]
        learned = _shares(lag_weights(result))[_matches(truth, result)]
        events.append((np.full(len(fixed), epoch), truth.active, _shares(lag_weights(truth)), learned, fixed))

    final = final_numbers(memory.births, np.concatenate(merges))
    gold, found = np.concatenate(labels, axis=1)
    numbers, storylines, planted, learned, fixed = map(np.concatenate, zip(*events, strict=True))
    # Masks distort an event's shares, so the planted profile is read from the events that have none.
    pooled = [
        planted[fixed.all(axis=(1, 2)), -1].sum(axis=0),
        memory.popularity.weights[popularity.LAGS],
        decay,
    ]
    return Comparison(
        score(gold, final[found]), numbers, storylines, planted, learned, fixed, _shares(np.stack(pooled))
    )


def _matches(truth: Truth, result: EpochResult) -> np.ndarray:
    """For each planted event, the learned one that holds most of its documents."""
    pairs, overlaps = np.unique([truth.storylines, result.storylines], axis=1, return_counts=True)
    planted, learned = pairs[:, np.argsort(-overlaps, kind="stable")]
    return np.searchsorted(result.active, learned[np.unique(planted, return_index=True)[1]])


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
