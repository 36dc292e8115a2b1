"""The popularity prior α: weights pooled over storylines and epochs, and each storyline's own.

One epoch gives a storyline one count, which cannot identify M weights. So the corpus-wide weights are fitted
to a window of recent epochs, and a storyline only scales them, shrunk toward 1.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import digamma

from storyweave.sampler.settings import FIXED_DECAY, RCRP
from storyweave.sampler.tables import Events, Storylines

WAKING, BIRTH = -2, -1  # the two weights that follow the M lags
LAGS = slice(WAKING)
_WINDOW_EPOCHS, _WINDOW_ROWS = 256, 4096
_STEPS, _TOLERANCE = 8, 0.001
_LAGS_SHAPE, _OWN_SHAPE, _OWN_DISCOUNT = 2.0, 8.0, 0.9


def fixed_decay(history: int) -> np.ndarray:
    """The lag shares that D²SEM's predecessors fix: exp(-m / 2), normalised."""
    decay = np.exp(-0.5 * np.arange(1, history + 1))
    return decay / decay.sum()


def features(storylines: Storylines, events: Events, epoch: int) -> np.ndarray:
    """[storylines, M + 2] π at each lag; for a dormant storyline, its size over its age; 0 for births."""
    history = storylines.popularity_tables.shape[-1]
    values = np.zeros((len(storylines), history + 2))
    owners = np.searchsorted(storylines.numbers, events.storylines)
    np.add.at(values, (owners, epoch - events.epochs - 1), events.popularity)
    dormant = ~values.any(axis=1)
    values[dormant, WAKING] = storylines.documents[dormant] / np.maximum(
        epoch - storylines.last_epochs[dormant], 1
    )
    return values


@dataclass(frozen=True)
class Popularity:
    """The corpus-wide weights, and the window that they are fitted to."""

    weights: np.ndarray  # [M + 2] μ for each lag, the weight of waking, and β
    start: np.ndarray  # [M + 2] the hyperprior's means
    row_features: np.ndarray  # [rows, M + 2] of storylines in epochs in which they had documents
    row_documents: np.ndarray  # [rows]
    epoch_rows: np.ndarray  # [epochs] how many rows each has
    epoch_features: np.ndarray  # [epochs, M + 2] summed over all storylines, the silent ones too
    epoch_documents: np.ndarray  # [epochs]
    epoch_births: np.ndarray  # [epochs]

    @classmethod
    def initial(cls, history: int, birth_weight: float, baseline: str | None = None) -> "Popularity":
        """The RCRP's features are counts, and one of the last epoch weighs as one of this."""
        decay = fixed_decay(history)
        start = np.append(decay / decay[0] if baseline == RCRP else 20.0 * decay, [0.01, birth_weight])
        matrix, vector = np.zeros((0, history + 2)), np.zeros(0, np.int64)
        return cls(start, start, matrix, vector, vector, matrix, vector, vector)

    def own_weights(self, storylines: Storylines) -> np.ndarray:
        """[storylines, M + 2]"""
        observed, expected = storylines.popularity_tables.transpose(1, 0, 2)
        weights = np.tile(self.weights, (len(storylines), 1))
        weights[:, LAGS] *= (_OWN_SHAPE + observed) / (_OWN_SHAPE + expected)
        return weights

    def own_tables(self, storylines: Storylines, values: np.ndarray, documents: np.ndarray) -> np.ndarray:
        """`popularity_tables` after an epoch in which the storylines had these features and documents."""
        parts = self.own_weights(storylines) * values
        alphas = parts.sum(axis=1)
        total = alphas.sum() + self.weights[BIRTH]
        observed = parts * _gain(documents, np.where(alphas > 0, alphas, 1.0))[:, None]
        expected = self.weights * values * _gain(documents.sum(), total)
        tables = np.stack([observed[:, LAGS], expected[:, LAGS]], axis=1)
        return (_OWN_DISCOUNT * storylines.popularity_tables + tables).astype(np.float32)

    def learned(
        self, values: np.ndarray, documents: np.ndarray, fixed_births: bool, baseline: str | None = None
    ) -> "Popularity":
        """After one more epoch. Storylines without features are its births."""
        inherited = values.any(axis=1)
        rows = np.flatnonzero(inherited & (documents > 0))
        epoch_rows = np.append(self.epoch_rows, len(rows))
        kept = max(int(np.searchsorted(np.cumsum(epoch_rows[::-1][:_WINDOW_EPOCHS]), _WINDOW_ROWS)), 1)
        first_row = epoch_rows[:-kept].sum()
        totals = values.sum(axis=0)
        totals[BIRTH] = 1.0
        window = replace(
            self,
            row_features=np.vstack([self.row_features, values[rows]])[first_row:],
            row_documents=np.append(self.row_documents, documents[rows])[first_row:],
            epoch_rows=epoch_rows[-kept:],
            epoch_features=np.vstack([self.epoch_features, totals])[-kept:],
            epoch_documents=np.append(self.epoch_documents, documents.sum())[-kept:],
            epoch_births=np.append(self.epoch_births, np.count_nonzero(documents[~inherited]))[-kept:],
        )
        return replace(window, weights=window._fixed_point(fixed_births, baseline))

    def _fixed_point(self, fixed_births: bool, baseline: str | None) -> np.ndarray:
        """Toward the posterior mode of the weights' logarithms, under Gamma priors with means `start`.

        The lags divide one shape, so they have one rate. With a shape each, a distant lag's small mean
        would be a large rate, and would hold it down against hundreds of epochs.
        """
        weights, shapes = self.weights, np.ones_like(self.start)
        shapes[LAGS] = _LAGS_SHAPE * self.start[LAGS] / self.start[LAGS].sum()
        for _ in range(_STEPS):
            before = weights
            # einsum, as BLAS may round differently with the number of cores.
            gains = _gain(self.row_documents, np.einsum("rf,f", self.row_features, weights))
            tables = weights * np.einsum("r,rf", gains, self.row_features)
            tables[BIRTH] = self.epoch_births.sum()
            gains = _gain(self.epoch_documents, np.einsum("ef,f", self.epoch_features, weights))
            exposures = np.einsum("e,ef", gains, self.epoch_features)
            weights = (shapes + tables) / (shapes / self.start + exposures)
            if baseline == RCRP:
                weights[LAGS] = self.start[LAGS]
            elif baseline == FIXED_DECAY:  # one factor for all lags
                factor = (shapes + tables)[LAGS].sum() / (shapes + exposures * self.start)[LAGS].sum()
                weights[LAGS] = factor * self.start[LAGS]
            if fixed_births:
                weights[BIRTH] = self.start[BIRTH]
            if np.abs(weights / before - 1).max() < _TOLERANCE:
                break
        return weights


def _gain(counts: np.ndarray, priors: np.ndarray) -> np.ndarray:
    return digamma(counts + priors) - digamma(priors)
