"""The words that mark a storyline: how it runs, and what the latest epoch did to it."""

import polars as pl

_SHORT_EPOCHS = 7


def mark() -> pl.Expr:
    """From its `change`, the `epochs` with documents, and those of its `span` and its longest `silence`."""
    return (
        pl.when(pl.col("change") == "new")
        .then(pl.lit("new"))
        .when(pl.col("span") <= _SHORT_EPOCHS)
        .then(pl.lit("short"))
        .when(2 * pl.col("epochs") < pl.col("span"), 10 * pl.col("silence") >= pl.col("span"))
        .then(pl.lit("intermittent"))
        .otherwise(pl.lit("long"))
    )


def latest_changes(events: pl.DataFrame, merges: pl.DataFrame, history: int, clock: pl.Expr) -> pl.DataFrame:
    """Each storyline's `change`, in the words of an update that brought the latest epoch alone.

    Events with one value of `clock` have one latest epoch.
    """
    step = pl.col("step")
    is_latest = step == pl.col("latest")
    is_merged = pl.struct("storyline", start="today").is_in(
        merges.select(pl.struct("storyline", "start")).to_series().implode()
    )
    found = (
        events.with_columns(latest=step.max().over(clock))
        .with_columns(
            before=step.filter(~is_latest).max().over(clock),
            today=pl.col("start").filter(is_latest).first().over(clock),
        )
        .group_by("storyline")
        .agg(
            pl.col("latest", "before").first(),
            previous=step.filter(~is_latest).max(),
            added=pl.col("documents").filter(is_latest).sum(),
            headline_now=pl.col("headline").filter(is_latest).first(),
            merged=is_merged.any(),
        )
    )
    previous, grew = pl.col("previous"), pl.col("added") > 0
    was_live = previous > pl.col("before") - history
    change = (
        pl.when(previous.is_null())
        .then(pl.lit("new"))
        .when("merged")
        .then(pl.lit("merged"))
        .when(grew)
        .then(pl.when(was_live).then(pl.lit("growing")).otherwise(pl.lit("revived")))
        .when(was_live & (previous <= pl.col("latest") - history))
        .then(pl.lit("ended"))
    )
    return found.select("storyline", "added", "headline_now", change=change)
