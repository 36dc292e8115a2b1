"""The words that stand for a storyline over its whole life."""

import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.report.events import KEYWORDS_SHOWN, NAMES_SHOWN


def lasting_words(events: pl.DataFrame) -> pl.DataFrame:
    """Every event votes for its own words, by its distinct texts (`originals`) and their rank."""
    events = events.with_columns(total=pl.col("originals").sum().over("storyline"))
    table = events.select("storyline").unique()
    for channel in CHANNELS:
        shown = KEYWORDS_SHOWN if channel == "keywords" else NAMES_SHOWN
        ranks = pl.int_ranges(pl.col(channel).list.len())
        words = (
            events.filter(pl.col(channel).list.len() > 0)
            .select("storyline", "originals", "total", channel, rank=ranks)
            .explode(channel, "rank")
            .group_by("storyline", channel)
            .agg(
                votes=(pl.col("originals") * (2 * shown - pl.col("rank"))).sum(),
                recurs=10 * pl.col("originals").sum() >= pl.col("total").first(),
            )
            # Where a story has few names of a kind, a passing one must not stand for it.
            .filter(pl.col("recurs") | (channel == "keywords"))
            .sort(-pl.col("votes"), channel)
            .group_by("storyline")
            .agg(pl.col(channel).head(shown))
        )
        table = table.join(words, on="storyline", how="left").with_columns(pl.col(channel).fill_null([]))
    return table
