"""A run's storylines over time, and what one of them depends on, sized for a page of a paper."""

import io
from textwrap import wrap

import numpy as np
import polars as pl
from matplotlib import dates
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from storyweave.report.terminal import printable

_WIDTH = 7.0  # inches: both columns of a paper
_LEARNED, _FIXED = "#0072b2", "#e69f00"


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook draws plain figures only once pyplot is in use."""
        self.savefig(image := io.BytesIO(), format="png", dpi=130)
        return image.getvalue()


def plot_timeline(storylines: pl.DataFrame, volume: pl.DataFrame) -> Figure:
    """One lane a storyline. `volume` has its `documents` from each `start` to `end`: times or numbers."""
    figure = _Figure((_WIDTH, 0.7 + 0.36 * max(len(storylines), 1)), layout="constrained")
    axes, tallest = figure.add_subplot(), volume["documents"].to_numpy().max(initial=1)
    for lane, storyline in enumerate(storylines["storyline"]):
        own = volume.filter(storyline=storyline)
        starts, ends = own["start"].to_numpy(), own["end"].to_numpy()
        heights = 0.9 * np.sqrt(own["documents"].to_numpy() / tallest)
        axes.plot([starts[0], ends[-1]], [lane, lane], color="0.75", lw=0.6, zorder=0)
        # The outline keeps a bar that is narrower than a pixel in sight.
        axes.bar(
            starts, heights, ends - starts, lane - heights / 2, align="edge", fc=_LEARNED, ec=_LEARNED, lw=0.3
        )
    lanes, sizes = range(len(storylines)), storylines["documents"]
    labels = [_wrapped(headline, 46) for headline in storylines["headline"]]
    axes.set_yticks(lanes, labels, fontsize=7, parse_math=False)
    axes.set_ylim(max(len(storylines), 1) - 0.5, -0.5)
    totals = axes.secondary_yaxis("right")
    totals.set_yticks(lanes, [f"{size:,}" for size in sizes], fontsize=7)
    axes.set_title(f"Documents (tallest bar: {tallest:,}; heights are square roots)", loc="right", fontsize=7)
    for side in (axes, totals):
        side.tick_params(axis="y", length=0)
        side.spines[:].set_visible(False)
    axes.spines["bottom"].set_visible(True)
    axes.tick_params(axis="x", labelsize=8)
    if volume["start"].dtype == pl.Datetime:
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        axes.xaxis.get_offset_text().set_fontsize(8)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("batch", fontsize=8)
    return figure


def plot_dependencies(headline: str | None, shares: pl.DataFrame) -> Figure:
    """A panel for each row of `shares`: its `channel`, and each lag's `learned` and `fixed` share."""
    figure = _Figure((_WIDTH, 2.2), layout="constrained")
    panels = figure.subplots(1, len(shares), sharey=True, squeeze=False)[0]
    for axes, (channel, learned, fixed) in zip(
        panels, shares.select("channel", "learned", "fixed").rows(), strict=True
    ):
        lags = np.arange(1, len(learned) + 1)
        axes.bar(lags - 0.2, learned, 0.4, color=_LEARNED, label="learned")
        axes.bar(lags + 0.2, fixed, 0.4, color=_FIXED, label="fixed decay")
        axes.set_title(channel, fontsize=8)
        axes.set_xlabel("lag (epochs)", fontsize=8)
        axes.set_xlim(0.4, len(lags) + 0.6)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("share of the weight", fontsize=8)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.suptitle(_wrapped(headline, 100), fontsize=9, parse_math=False)
    handles = panels[0].get_legend_handles_labels()[0]
    figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return figure


def _wrapped(headline: str | None, width: int) -> str:
    return "\n".join(wrap(printable(headline), width, max_lines=2, placeholder="…"))
