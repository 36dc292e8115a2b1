"""The figures of a run: which storylines they show, and their numbers."""

from collections.abc import Sequence

import polars as pl
from matplotlib.figure import Figure

from storyweave.corpus.errors import InputError
from storyweave.ledger import follow_merges
from storyweave.report import run_plots
from storyweave.tables import Tables


def plot_timeline(tables: Tables, storylines: int | str | Sequence[str]) -> Figure:
    if isinstance(storylines, int):
        shown = tables.storylines.head(max(storylines, 0)).sort(
            pl.col("start").str.zfill(20), maintain_order=True
        )
    else:
        shown = _rows(tables, [storylines] if isinstance(storylines, str) else storylines)
    volume = tables.placed.join(shown, on="storyline", how="semi").group_by("storyline", "epoch_number")
    counts, epochs = volume.len("documents").sort("epoch_number"), tables.config.epochs
    starts = {
        name: pl.Series([epochs.start(epoch + later) for epoch in counts["epoch_number"]], dtype=pl.String)
        for name, later in (("start", 0), ("end", 1))
    }
    edges = pl.col("start", "end")
    # The run's own clock, without its offset.
    times = (edges + "T00:00").str.head(len("2024-03-05T00:00")).str.to_datetime("%Y-%m-%dT%H:%M")
    counts = counts.with_columns(**starts).with_columns(edges.cast(int) if epochs.batch_size else times)
    return run_plots.plot_timeline(shown, counts)


def plot_dependencies(tables: Tables, storyline: str | None, epoch: object) -> Figure:
    if "dependencies" not in tables.exported:
        raise InputError("The dd-CRP has no dependency weights. Fit with the model d2sem for them.")
    shares = tables.lag_shares(None if epoch is None else str(epoch))
    wanted = tables.storylines if storyline is None else _rows(tables, [storyline])
    found = wanted.join(shares, on="storyline", how="semi", maintain_order="left")
    if found.is_empty():
        whose = "No storyline has any" if storyline is None else f"{storyline} has no"
        where = "" if epoch is None else f" in the epoch {epoch}"
        raise InputError(f"{whose} weights{where}. The table `dependencies` lists the events that have.")
    return run_plots.plot_dependencies(found["headline"][0], shares.filter(storyline=found["storyline"][0]))


def _rows(tables: Tables, ids: Sequence[str]) -> pl.DataFrame:
    """In this order, and each followed through the merges."""
    current = [follow_merges(tables.db, id_) for id_ in ids]
    if unknown := set(current).difference(tables.storylines["storyline"]):
        raise InputError(f"The run has no storyline {min(unknown)!r}.")
    wanted = pl.DataFrame({"storyline": current}, {"storyline": pl.String})
    return wanted.join(tables.storylines, on="storyline", maintain_order="left")
