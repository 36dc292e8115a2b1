"""Plots of a block's chains and of its weights' intervals."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.diagnostics.diagnosis import BlockDiagnosis
from storyweave.diagnostics.intervals import LinkDiagnosis
from storyweave.sampler.chains import STARTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STORYLINES_SHOWN = 6


def plot_chains(diagnosis: BlockDiagnosis) -> "Figure":
    """For each scalar quantity, the long chains' traces, and `fit`'s way to their range."""
    figure, samples = _figure(11, 9.5, diagnosis.title), diagnosis.samples
    grid = figure.subplots(len(diagnosis.swept), 2, sharex="col", width_ratios=(3, 2))
    for (traces, sweeps), reach in zip(grid, diagnosis.reach.iter_rows(named=True), strict=True):
        name = reach["variable"]
        _traces(traces, diagnosis, name)
        short = samples.short[name]
        lines = sweeps.plot(np.arange(short.shape[1]) + 1, short.T, color="0.3", lw=0.7)
        lines[0].set_label("runs as in fit")
        sweeps.axhspan(
            reach["low"],
            reach["high"],
            color="C9",
            alpha=0.3,
            lw=2,
            label=f"long chains at fit's {diagnosis.learned}",
        )
        sweeps.axvline(diagnosis.sweeps, color="black", ls="--", label="fit's sweeps")
        sweeps.set_xscale("log", base=2)
        sweeps.xaxis.set_major_formatter("{x:g}")
        sweeps.set_title(
            "fit reaches the range" if reach["reached"] else "fit misses the range", loc="left", fontsize=10
        )
    grid[-1, 0].set_xlabel("draw")
    grid[-1, 1].set_xlabel("sweep")
    handles = [handle for axes in grid[0] for handle in axes.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def plot_weights(diagnosis: BlockDiagnosis) -> "Figure":
    """The lag shares of the storylines that have the most lags, the oldest first; or α, a and η."""
    if isinstance(diagnosis, LinkDiagnosis):
        return _plot_values(diagnosis)
    lags = diagnosis.weights.drop_nulls("lag")
    counts = lags.group_by("first_storyline", maintain_order=True).len()
    shown = counts.sort("len", descending=True, maintain_order=True)["first_storyline"][:_STORYLINES_SHOWN]
    figure = _figure(11, 1.2 + 1.5 * len(shown), f"{diagnosis.title}: lag shares of μ, with 90% intervals")
    if shown.is_empty():
        figure.text(
            0.5, 0.4, "No storyline of this block had documents in the epochs before it.", ha="center"
        )
        return figure
    grid = figure.subplots(len(shown), len(CHANNELS), sharex=True, sharey=True, squeeze=False)
    for row, storyline in zip(grid, shown, strict=True):
        row[0].set_ylabel(storyline, fontsize=8)
        for axes, channel in zip(row, CHANNELS, strict=True):
            own = lags.filter(pl.col("first_storyline") == storyline, channel=channel)
            axes.vlines(own["lag"], own["share_low"], own["share_high"], lw=2, alpha=0.6)
            axes.plot(own["lag"], own["share"], "o", markersize=4)
    for top, bottom, channel in zip(grid[0], grid[-1], CHANNELS, strict=True):
        top.set_title(channel, fontsize=10)
        bottom.set(xlabel="lag", ylim=(-0.05, 1.05))
    grid[0, 0].xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    return figure


def _plot_values(diagnosis: LinkDiagnosis) -> "Figure":
    figure = _figure(11, 1.2 + 1.5 * len(diagnosis.values), f"{diagnosis.title}: traces, with 90% intervals")
    grid = figure.subplots(len(diagnosis.values), sharex=True)
    for axes, row in zip(grid, diagnosis.weights.iter_rows(named=True), strict=True):
        _traces(axes, diagnosis, row["variable"])
        for end in "value_low", "value_high":
            axes.axhline(row[end], color="black", ls="--", lw=1)
    grid[-1].set_xlabel("draw")
    return figure


def _traces(axes: "Axes", diagnosis: BlockDiagnosis, name: str) -> None:
    samples, title = diagnosis.samples, diagnosis.scalars[name]
    warmup = samples.warmup[name].shape[1]
    for chain, values in enumerate(np.hstack([samples.warmup[name], samples.kept[name]])):
        kind = chain % len(STARTS)
        label = f"start: {STARTS[kind]}" if chain == kind else None
        axes.plot(np.arange(len(values)) - warmup, values, f"C{kind}", lw=0.7, alpha=0.8, label=label)
    axes.axvspan(-warmup, 0, color="0.92", zorder=0, label="warm-up")
    check = diagnosis.checks.filter(variable=name).row(0, named=True)
    figures = "constant" if check["rhat"] is None else "R-hat {rhat:.2f}, ESS {ess:,.0f}".format(**check)
    axes.set_title(f"{title[0].upper()}{title[1:]}: {figures}", loc="left", fontsize=10)


def _figure(width: float, height: float, title: str) -> "Figure":
    from matplotlib.figure import Figure  # slow to import; without pyplot, no screen is needed

    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title)
    return figure
