"""What the explorer shows of a run: its tables, each with the most important rows first."""

from functools import cached_property
from typing import Any

import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.database import select
from storyweave.report.explorer import credits, marks
from storyweave.sampler.levels import LEVELS
from storyweave.tables import Tables

_MOST_PERIODS, _MOST_CELLS, _SOURCE_LIMITS = 2000, 250_000, (1000, 100, 10, 0)
_LONGEST_NAME, _CHANGES_KEPT = 80, 50
_WORDS = pl.col(CHANNELS).fill_null([]).list.eval(pl.element().str.head(_LONGEST_NAME))


class Shown:
    """A `step` counts epochs from the first, and a `turn` counts documents in time order."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.config = tables, tables.config
        level = LEVELS.index(self.config.granularity)
        self.below, self.above = LEVELS[:level], LEVELS[level + 1 :]
        self.dated = self.config.epochs.batch_size is None
        numbers = tables.placed["epoch_number"].to_numpy()
        self.first, self.last = (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, 0)
        self.epochs_per_period = (self.last - self.first) // _MOST_PERIODS + 1
        order = pl.arg_sort_by("date", "id") if self.dated else pl.arg_sort_by("epoch_number", "position")
        self.placed = tables.placed.with_columns(
            step=pl.col("epoch_number") - self.first,
            turn=order.arg_sort(),
            url=credits.url(tables.carried),
            source=credits.source(tables.carried).str.head(_LONGEST_NAME),
        )
        self.sources, self._counts = self._cells()

    @cached_property
    def about(self) -> dict[str, Any]:
        epochs, width = self.config.epochs, self.epochs_per_period
        return {
            "sources": self.sources,
            "changes": dict(self.storylines["change"].drop_nulls().value_counts().sort("change").rows()),
            "totals": {"documents": len(self.placed), "storylines": len(self.storylines)},
            "model": self.config.settings.model,
            "granularity": self.config.granularity,
            "below": self.below,
            "above": self.above,
            "grouped": self.config.group_by is not None,
            "dated": self.dated,
            "epoch": epochs.length,
            "time_zone": epochs.time_zone,
            "epochs_per_period": width,
            "periods": [epochs.start(epoch) for epoch in range(self.first, self.last + width + 1, width)],
            "latest": epochs.start(self.last),
        }

    @cached_property
    def storylines(self) -> pl.DataFrame:
        """The largest first, but for the largest changes."""
        alone = {f"single {level}": pl.len().over(level) == 1 for level in self.below}
        levels = (
            self.placed.with_columns(**alone)
            .group_by("storyline")
            .agg(
                pl.col(list(alone)).sum(),
                *(pl.col(level).n_unique() for level in self.below),
                pl.col(self.above).first(),
                span=pl.col("step").max() - pl.col("step").min() + 1,
                silence=pl.col("step").sort().diff().max() - 1,
            )
        )
        posts = self._representatives(self.config.granularity).select("storyline", "turn", self._time)
        # Each group of an undated run counts its own batches.
        clock = pl.col("group") if self.config.group_by is not None and not self.dated else pl.lit(0)
        changes = marks.latest_changes(self._dated_events, self.merges, self.config.settings.history, clock)
        table = self.tables.storylines
        for other in (levels, posts, self._counts, changes):
            table = table.join(other, on="storyline", how="left", maintain_order="left")
        rank = pl.col("added").rank("ordinal", descending=True).over("change")
        is_news = pl.col("change").is_not_null() & (rank <= _CHANGES_KEPT)
        return table.sort(~is_news, maintain_order=True).select(
            *("headline", "start", "end", "distinct", "time", "turn", "change", "added", "headline_now"),
            *("periods", "sources", "counts", _WORDS, pl.col("memory").round(1)),
            id="storyline",
            size="documents",
            mark=marks.mark(),
            group=pl.col("group").str.head(_LONGEST_NAME) if "group" in table.columns else None,
            part_counts=_listed(self.below),
            single_counts=_listed(tuple(alone)),
            wholes=_listed(self.above),
        )

    @cached_property
    def events(self) -> pl.DataFrame:
        """The latest epoch's first, then the largest."""
        events = self._dated_events.sort(self._is_past, -pl.col("documents"), -pl.col("step"), "storyline")
        return events.select("storyline", "step", "start", "headline", _WORDS, size="documents")

    @cached_property
    def documents(self) -> pl.DataFrame:
        """The most typical of each event first, so that what fits grows as the root of the event's size."""
        event, rank = ("storyline", "step"), pl.col("rank")
        return (
            self.placed.sort(-pl.col("typicality"), "turn", nulls_last=True)
            .with_columns(rank=pl.int_range(pl.len()).over(event), size=pl.len().over(event))
            .sort(self._is_past | (rank > 0), (rank + 0.5) ** 2 / pl.col("size"), -pl.col("turn").cast(int))
            .select(
                *("storyline", "step", "turn", self._time, "headline", "source", "url"),
                copy=pl.col("copy_of").is_not_null().cast(pl.Int8),
                late=pl.col("late").cast(pl.Int8),
                parts=_listed(self.below),
            )
        )

    @cached_property
    def parts(self) -> pl.DataFrame:
        """The storylines of the levels below. One document makes none, except in a timeline of posts."""
        least = 1 if "timeline" in self.tables.exported else 2
        parts = [
            self._representatives(level)
            .filter(pl.col("documents") >= least)
            .select(
                "storyline", "headline", self._time, "turn", id=level, level=pl.lit(level), size="documents"
            )
            for level in self.below
        ]
        return pl.concat(parts).sort(-pl.col("size"), maintain_order=True) if parts else pl.DataFrame()

    @cached_property
    def wholes(self) -> pl.DataFrame:
        """The storylines of the levels above that hold more than one of the run's."""
        wholes = [
            self._representatives(level)
            .join(
                self.placed.group_by(level).agg(members=pl.col("storyline").n_unique()),
                on=level,
                maintain_order="left",
            )
            .filter(pl.col("members") > 1)
            .select("headline", "members", id=level, level=pl.lit(level))
            for level in self.above
        ]
        return pl.concat(wholes) if wholes else pl.DataFrame()

    @cached_property
    def weights(self) -> pl.DataFrame:
        order = self.tables.storylines.select("storyline")
        shares = order.join(self.tables.lag_shares(), on="storyline", maintain_order="left_right")
        return shares.with_columns(pl.col("learned", "fixed").list.eval((100 * pl.element()).round(1)))

    @cached_property
    def merges(self) -> pl.DataFrame:
        """Each with the first headline of the absorbed storyline."""
        source = """(SELECT lineage.storyline, merges.epoch, start, absorbed, headline FROM merges
            JOIN lineage USING (absorbed) JOIN epochs ON epochs.epoch = merges.epoch
            JOIN births ON births.storyline = absorbed JOIN documents ON position = founder
            WHERE merges.level = ?) ORDER BY epoch DESC, absorbed"""
        schema = dict.fromkeys(["storyline", "start", "absorbed", "headline"], pl.String)
        return select(self.tables.db, schema, source, self.config.granularity)

    @property
    def _time(self) -> pl.Expr:
        """In the run's time zone. Midnight is how a date without a time is stored."""
        local = pl.col("date").dt.convert_time_zone(self.config.epochs.time_zone)
        return local.dt.strftime("%Y-%m-%dT%H:%M").str.strip_suffix("T00:00").alias("time")

    @property
    def _is_past(self) -> pl.Expr:
        return pl.col("step") < self.last - self.first

    def _cells(self) -> tuple[list[str], pl.DataFrame]:
        """The commonest sources, and each storyline's counts by period and source, for exact filters."""
        ranked = self.placed["source"].drop_nulls().value_counts().sort(-pl.col("count").cast(int), "source")
        for limit in _SOURCE_LIMITS:
            sources = sorted(ranked["source"].head(limit), key=lambda name: (name.casefold(), name))
            cells = self.placed.group_by(
                "storyline",
                periods=pl.col("step") // self.epochs_per_period,
                sources=pl.col("source").cast(pl.Enum(sources), strict=False).to_physical(),
            ).len("counts")
            if len(cells) <= _MOST_CELLS:
                break
        return sources, cells.sort("periods", "sources").group_by("storyline").all()

    @cached_property
    def _dated_events(self) -> pl.DataFrame:
        steps = self.placed.select("epoch", "step").unique()
        return self.tables.events.join(steps, on="epoch", maintain_order="left").rename({"epoch": "start"})

    def _representatives(self, level: str) -> pl.DataFrame:
        turns = self.placed.select("position", "turn")
        return (
            self.tables.representatives(level).join(turns, on="position").sort(-pl.col("documents"), "turn")
        )


def _listed(columns: tuple[str, ...]) -> pl.Expr:
    return pl.concat_list(columns) if columns else pl.lit([], pl.List(pl.String))
