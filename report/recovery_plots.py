"""What was planted beside what was learned: lag shares, as in the paper's figure 5, or α, a and η."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from storyweave.diagnostics.post_recovery import VALUES, PostComparison
from storyweave.diagnostics.recovery import Comparison
from storyweave.spec.profiles import PLANTED_CHANNELS

_COLOURS = {"planted": "#333333", "learned": "#0072b2", "fixed decay": "#e69f00"}
_MOST_STORYLINES = 4


def plot_weights(comparison: Comparison) -> Figure:
    """Each channel of the longest storylines, in the last epoch in which they were scored."""
    scored, channels = np.flatnonzero(comparison.scored.any(axis=1)), _channels(comparison)
    storylines, lengths = np.unique(comparison.storylines[scored], return_counts=True)
    shown = storylines[np.argsort(-lengths, kind="stable")[:_MOST_STORYLINES]]
    figure = Figure((3 * len(channels), 2 * len(shown) + 0.6), layout="constrained")
    grid = figure.subplots(len(shown), len(channels), sharex=True, sharey=True, squeeze=False)
    for row, storyline in zip(grid, shown, strict=True):
        event = scored[comparison.storylines[scored] == storyline][-1]
        row[0].set_ylabel(f"storyline {storyline}, epoch {comparison.epochs[event]}")
        for axes, channel in zip(row, channels, strict=True):
            planted, learned = comparison.planted[event, channel], comparison.learned[event, channel]
            _bars(axes, planted, learned, comparison.fixed[event, 0])
    for axes, channel in zip(grid[0], channels, strict=True):
        axes.set_title(PLANTED_CHANNELS[channel])
    return _labelled(figure, "lag", "share of the weight")


def plot_errors(comparison: Comparison) -> Figure:
    """Each channel's mean error, epoch by epoch."""
    channels = _channels(comparison)
    figure = Figure((3 * len(channels), 3), layout="constrained")
    for axes, channel in zip(figure.subplots(1, len(channels), sharey=True), channels, strict=True):
        epochs = np.unique(comparison.epochs[comparison.scored[:, channel]])
        errors = np.array([comparison.errors(channel, comparison.epochs == epoch) for epoch in epochs])
        for name, values in zip(("learned", "fixed decay"), errors.T[1:], strict=True):
            axes.plot(epochs, values, ".-", markersize=3, linewidth=1, color=_COLOURS[name], label=name)
        axes.set(title=PLANTED_CHANNELS[channel], ylim=(0, 1))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _labelled(figure, "epoch", "total-variation error")


def plot_pooled_popularity(comparison: Comparison) -> Figure:
    figure = Figure((5, 3.2), layout="constrained")
    _bars(figure.add_subplot(title="popularity, pooled over storylines and epochs"), *comparison.pooled)
    return _labelled(figure, "lag", "share of the weight")


def plot_values(comparison: PostComparison) -> Figure:
    """The dd-CRP's values, epoch by epoch."""
    figure = Figure((3 * len(VALUES), 3), layout="constrained")
    for column, (axes, name) in enumerate(zip(figure.subplots(1, len(VALUES)), VALUES.values(), strict=True)):
        planted, learned = comparison.planted[column], comparison.learned[:, column]
        axes.axhline(planted, color=_COLOURS["planted"], label="planted")
        axes.plot(comparison.epochs, learned, ".-", color=_COLOURS["learned"], label="learned")
        axes.set(title=name, ylim=(0, 1.2 * max(planted, learned.max())))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _labelled(figure, "epoch", "value")


def _channels(comparison: Comparison) -> list[int]:
    return np.flatnonzero(comparison.scored.any(axis=0)).tolist()


def _bars(axes: Axes, *shares: np.ndarray) -> None:
    for offset, (name, colour), heights in zip((-0.27, 0, 0.27), _COLOURS.items(), shares, strict=True):
        axes.bar(np.arange(1, len(heights) + 1) + offset, heights, 0.27, color=colour, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _labelled(figure: Figure, across: str, up: str) -> Figure:
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.supxlabel(across, fontsize="medium")
    figure.supylabel(up, fontsize="medium")
    return figure
