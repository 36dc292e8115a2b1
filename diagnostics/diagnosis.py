"""One block's chains as ArviZ data, as tables of checks, and as a verdict."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from storyweave.diagnostics.mixing import LEAST_ESS, MOST_RHAT, arviz, check_mixing, check_reach
from storyweave.sampler.chains import Samples, Traces

PARTITION = {
    "log_joint": "the log joint",
    "storylines": "the number of storylines",
    "inherited_share": "the share of documents in earlier storylines",
}
_VECTORS = {"together": ("pair", "document pairs"), "weights": ("weight", "weights μ")}
_INTERVAL = 0.05, 0.95
_STUCK_RHAT = 1.5  # beyond it, chains hardly overlap


@dataclass(frozen=True)
class BlockDiagnosis(ABC):
    """`passed` says whether the long chains mixed, and `fit_reaches` whether `fit`'s sweeps get as far."""

    learned: ClassVar[str]  # what the long chains sample, and `fit` holds fixed

    epoch: str
    block: int  # counting from 1, the largest first
    blocks: int  # in the epoch
    documents: Sequence[str]  # ids
    sweeps: int  # of `fit`
    samples: Samples

    def __repr__(self) -> str:
        return f"<BlockDiagnosis: {self.title}>"

    @property
    @abstractmethod
    def scalars(self) -> dict[str, str]:
        """The name and the description of each scalar quantity."""

    @property
    def swept(self) -> list[str]:
        """Those that `fit`'s sweeps move."""
        return list(self.scalars)

    @property
    @abstractmethod
    def weights(self) -> pl.DataFrame:
        """Posterior means and intervals of what is `learned`."""

    @property
    def title(self) -> str:
        return f"Epoch {self.epoch}, block {self.block} of {self.blocks}"

    @property
    def passed(self) -> bool:
        return bool(self.checks["passed"].all())

    @property
    def fit_reaches(self) -> bool:
        return bool(self.reach["reached"].all())

    @cached_property
    def data(self) -> Any:
        """ArviZ's own kind of object: an InferenceData in 0.23, and a DataTree in 1.x."""
        import xarray

        # Built without `from_dict`, whose arguments differ between those versions and can be misread.
        def dataset(traces: Traces) -> xarray.Dataset:
            variables, coords = (
                {},
                dict(zip(("chain", "draw"), map(np.arange, traces["log_joint"].shape), strict=True)),
            )
            for name, values in self._quantities(traces).items():
                dimensions = ["chain", "draw"]
                if name in _VECTORS:
                    dimensions.append(_VECTORS[name][0])
                    coords[dimensions[-1]] = np.array(self._labels[name], object)
                variables[name] = dimensions, values
            return xarray.Dataset(variables, coords, {"epoch": self.epoch, "block": self.block})

        groups = {"posterior": dataset(self.samples.kept), "warmup_posterior": dataset(self.samples.warmup)}
        if arviz().__version__.startswith("0."):
            return arviz().InferenceData(**groups)
        return xarray.DataTree.from_dict(groups)

    @cached_property
    def checks(self) -> pl.DataFrame:
        """One row per quantity: `variable`, `label`, `rhat` and `ess` (null if constant), and `passed`."""
        rows = [
            (name, label, *check_mixing(np.atleast_3d(values)[..., column]))
            for name, values in self._quantities(self.samples.kept).items()
            for column, label in enumerate(self._labels.get(name) or [self.scalars[name]])
        ]
        return pl.DataFrame(rows, ["variable", "label", "rhat", "ess", "passed"], orient="row").fill_nan(None)

    @cached_property
    def reach(self) -> pl.DataFrame:
        """One row per scalar quantity: `variable`, and the fields of Reach."""
        short, held = self.samples.short, self.samples.held
        rows = [
            {"variable": name} | check_reach(short[name], held[name], self.sweeps)._asdict()
            for name in self.swept
        ]
        return pl.DataFrame(rows, schema_overrides={"sweeps_needed": pl.Int64})

    @property
    def verdict(self) -> str:
        chains, draws = self.samples.kept["log_joint"].shape
        scope = f"{len(self.documents):,} documents, {chains} chains of {draws:,} draws"
        lines = [f"{self.title} ({scope})", *self._on_mixing(draws), *self._on_reach()]
        return "\n  ".join(lines)

    def _on_mixing(self, draws: int) -> list[str]:
        checks, failed = self.checks, self.checks.filter(~pl.col("passed"))
        rhat, ess = checks["rhat"].to_numpy(), checks["ess"].to_numpy()
        figures = "No quantity varies within a chain."
        if not np.isnan(rhat).all():
            figures = (
                f"The largest R-hat is {np.nanmax(rhat):.2f} (limit {MOST_RHAT}), "
                f"and the smallest ESS is {np.nanmin(ess):,.0f} (limit {LEAST_ESS})."
            )
        if failed.is_empty():
            return [f"PASSED: the chains agree on all {len(checks):,} quantities. {figures}"]
        names = [
            self.scalars.get(name)
            or f"{count:,} of {(checks['variable'] == name).sum():,} {_VECTORS[name][1]}"
            for name, count in failed.group_by("variable", maintain_order=True).len().rows()
        ]
        lines = [f"FAILED: the chains have not mixed in {_listed(names)}. {figures}"]
        if (failed["rhat"].fill_null(np.inf) > _STUCK_RHAT).any():
            return [
                *lines,
                "Some chains are stuck apart: the answer depends on the start, and more draws may not help. "
                "Fit again with another --seed, and rely on the storylines that both runs find.",
                f"Do not use the intervals of {self.learned}.",
            ]
        return [
            *lines,
            "They move, but too slowly. "
            f"Before using the intervals of {self.learned}, try --draws {4 * draws}.",
        ]

    def _on_reach(self) -> list[str]:
        sweeps = f"At --sweeps {self.sweeps}, fit"
        caveat = "" if self.passed else " That range is itself in doubt."
        if self.fit_reaches:
            return [f"{sweeps} reaches the long chains' range.{caveat}"]
        missed, (runs, tried) = self.reach.filter(~pl.col("reached")), self.samples.short["log_joint"].shape
        lines = [f"{sweeps} misses the long chains' range.{caveat}"]
        for name, low, high, at_fit, inside, *_ in missed.rows():
            lines.append(
                f"- In {self.scalars[name]}, {inside} of {runs} runs lie in "
                f"{_number(low)} to {_number(high)}; their median is {_number(at_fit)}."
            )
        if reached := [self.scalars[name] for name in self.reach.filter("reached")["variable"]]:
            lines.append(f"- It does reach it in {_listed(reached)}.")
        if missed["sweeps_needed"].has_nulls():
            return [*lines, f"Even {tried} sweeps fall short. To get closer, try --sweeps {2 * tried}."]
        return [*lines, f"To reach it, fit with --sweeps {missed['sweeps_needed'].to_numpy().max()}."]

    def _quantities(self, traces: Traces) -> Traces:
        return {name: traces[name] for name in self.scalars} | {
            name: each for name, each in self._vectors(traces).items() if each.size
        }

    def _vectors(self, traces: Traces) -> Traces:
        return {"together": traces["together"]}

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        return {
            "together": [
                f"{self.documents[one]} & {self.documents[other]}" for one, other in self.samples.pairs
            ]
        }


def intervals(name: str, draws: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of a table: the mean of each column of `draws`, and its central 90% interval."""
    low, high = np.quantile(draws, _INTERVAL, axis=0)
    return {name: draws.mean(axis=0), f"{name}_low": low, f"{name}_high": high}


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
