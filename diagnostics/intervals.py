"""What each model adds to a block's diagnosis: its own quantities, and intervals of what it learns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.diagnostics.diagnosis import PARTITION, BlockDiagnosis, intervals
from storyweave.sampler.chains import Traces
from storyweave.sampler.history import LAGS

_VALUES = {"self_weight": "the self-link weight α", "time_scale": "the time scale a, in hours"} | {
    f"concentration_{channel}": f"the concentration η of {channel}" for channel in CHANNELS
}


@dataclass(frozen=True, repr=False)
class LinkDiagnosis(BlockDiagnosis):
    """The dd-CRP's."""

    learned: ClassVar = "α, a and η"

    @property
    def values(self) -> dict[str, str]:
        """The scalars that are `learned`. A channel without words has no η."""
        return {name: text for name, text in _VALUES.items() if name in self.samples.kept}

    @property
    def scalars(self) -> dict[str, str]:
        return PARTITION | self.values

    @property
    def swept(self) -> list[str]:
        return list(PARTITION)

    @cached_property
    def weights(self) -> pl.DataFrame:
        draws = np.stack([self.samples.kept[name].ravel() for name in self.values], axis=1)
        names = {"epoch": [self.epoch] * len(self.values), "variable": list(self.values)}
        return pl.DataFrame(names | intervals("value", draws))


@dataclass(frozen=True, repr=False)
class LagDiagnosis(BlockDiagnosis):
    """D²SEM's."""

    learned: ClassVar = "μ"

    inherited: Sequence[str]  # the ids of the earlier storylines that the documents can join
    sources: np.ndarray  # [inherited, channels, sources] which weights μ exist

    @property
    def scalars(self) -> dict[str, str]:
        return PARTITION | {"background_share": "the background share"}

    @cached_property
    def weights(self) -> pl.DataFrame:
        """Posterior means and central 90% intervals of μ, and of each lag's share among the lags."""
        storylines, channels, sources = self._places.T
        draws = self.samples.kept["weights"][..., self._reported].astype(float)
        draws = draws.reshape(draws.shape[0] * draws.shape[1], -1)
        is_lag = np.isin(sources, np.arange(self.sources.shape[-1])[LAGS])
        _, firsts, cells = np.unique(
            storylines * len(CHANNELS) + channels, return_index=True, return_inverse=True
        )
        sums = np.add.reduceat(draws * is_lag, firsts, axis=1)[:, cells]
        shares = np.divide(draws, sums, np.full_like(draws, np.nan), where=is_lag)
        return pl.DataFrame(
            {
                "first_storyline": pl.Series(self.inherited, dtype=pl.String).gather(storylines),
                "epoch": pl.Series([self.epoch] * len(sources), dtype=pl.String),
                "channel": pl.Series(CHANNELS).gather(channels),
                "source": pl.Series(self._source_names).gather(sources),
                "lag": pl.Series(np.where(is_lag, sources, np.nan), nan_to_null=True).cast(pl.Int64),
            }
            | intervals("weight", draws)
            | intervals("share", shares)
        ).fill_nan(None)

    def _vectors(self, traces: Traces) -> Traces:
        return super()._vectors(traces) | {"weights": traces["weights"][..., self._reported]}

    @cached_property
    def _reported(self) -> np.ndarray:
        """Which weights are of storylines that mostly have documents. The others repeat their hyperprior."""
        return (self.samples.kept["active"].mean(axis=(0, 1)) >= 0.5)[np.nonzero(self.sources)[0]]

    @property
    def _places(self) -> np.ndarray:
        return np.argwhere(self.sources)[self._reported]

    @property
    def _source_names(self) -> list[str]:
        return ["base", *(f"lag {lag}" for lag in range(1, self.sources.shape[-1] - 1)), "signature"]

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        names = self._source_names
        return super()._labels | {
            "weights": [
                f"{self.inherited[row]} {CHANNELS[channel]} {names[source]}"
                for row, channel, source in self._places
            ],
        }
