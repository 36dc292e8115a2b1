"""The lag weights μ that are stored with a run's events, in the forms that tables and plots show."""

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.sampler.popularity import fixed_decay

_WEIGHTED = ("popularity", *CHANNELS)


class Weights:
    def __init__(self, events: pl.DataFrame, history: int) -> None:
        self.events = events.drop_nulls("weights")
        # [events, channels, lags]
        self.values = np.frombuffer(b"".join(self.events["weights"].to_list()), "<f4").reshape(
            -1, len(_WEIGHTED), history
        )

    def table(self, *columns: str) -> pl.DataFrame:
        """A row for each event, channel and lag, with these columns of the event."""
        events, channels = np.nonzero(self.values.any(axis=-1))
        weights, lags = self.values[events, channels], self.values.shape[-1]
        return self.events.select(columns)[events.repeat(lags)].with_columns(
            channel=pl.Series(_WEIGHTED).gather(channels.repeat(lags)),
            lag=np.tile(np.arange(1, lags + 1), len(events)),
            weight=weights.ravel(),
            share=(weights / weights.sum(axis=1, keepdims=True)).ravel(),
        )

    def shares(self) -> pl.DataFrame:
        """By `storyline` and `channel`, the lists `learned` and `fixed` of each lag's share of the weight.

        They are means over its events, by their documents. Like the learned weights, the fixed decay is
        spread over the lags at which the storyline had documents.
        """
        weighted, weights = self.events, self.values
        storylines, owners = np.unique(weighted["storyline"].to_numpy(), return_inverse=True)
        decay = (weights > 0) * fixed_decay(weights.shape[-1])
        sums = np.zeros((len(storylines), 2, *weights.shape[1:]))
        sizes = weighted["documents"].to_numpy()[:, None, None, None]
        np.add.at(sums, owners, sizes * _shares(np.stack([weights, decay], axis=1)))
        rows, channels = np.nonzero(sums[:, 0].any(axis=-1))
        means = _shares(sums[rows, :, channels])
        lists = pl.List(pl.Float64)
        return pl.DataFrame(
            {
                "storyline": pl.Series(storylines[rows].tolist(), dtype=pl.String),
                "channel": pl.Series(_WEIGHTED).gather(channels),
                "learned": pl.Series(means[:, 0]).cast(lists),
                "fixed": pl.Series(means[:, 1]).cast(lists),
            }
        )

    def memories(self) -> pl.DataFrame:
        """Each storyline's mean lag of its keywords."""
        keywords = self.values[:, _WEIGHTED.index("keywords")].astype(float)
        known = keywords.sum(axis=1) > 0
        lags = (keywords * np.arange(1, keywords.shape[1] + 1))[known].sum(axis=1) / keywords[known].sum(
            axis=1
        )
        weighted = self.events.filter(known)
        # NumPy adds in one order, however many cores there are.
        storylines, owners = np.unique(weighted["storyline"].to_numpy(), return_inverse=True)
        sizes = weighted["documents"].to_numpy()
        memories = np.bincount(owners, sizes * lags) / np.bincount(owners, sizes)
        return pl.DataFrame([storylines.tolist(), memories], {"storyline": pl.String, "memory": pl.Float32})


def _shares(weights: np.ndarray) -> np.ndarray:
    sums = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(sums > 0, sums, 1)
