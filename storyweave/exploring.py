"""What the explorer shows of a run: its tables, the most important rows first, cut to a size."""

from functools import cached_property
from typing import Any

import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.columns import plain
from storyweave.database import select
from storyweave.report.explorer import encoded_rows, packed, page, size
from storyweave.sampler.levels import LEVELS
from storyweave.tables import Tables

# A browser reads this much data in a second or so. Packed, it must leave the page under 20 MB.
DATA_BYTES, PACKED_BYTES = 36_000_000, 18_000_000
# The most that each table may take of it. The documents come last, and get all that is left.
_STORYLINES_SHARE = 0.25
_SHARES = {"events": 0.25, "parts": 0.08, "wholes": 0.02, "weights": 0.05, "merges": 0.02, "documents": 1.0}
_MOST_PERIODS, _MOST_CELLS, _SOURCE_LIMITS = 2000, 250_000, (1000, 100, 10, 0)
_LONGEST_NAME, _LONGEST_URL = 80, 2000
_SHORT_EPOCHS, _CHANGES_KEPT = 7, 50
# The input's columns, the likeliest first.
_URL_NAMES = "url link permalink web_url article_url canonical_url source_url href uri"
_SOURCE_NAMES = "source source_name outlet publisher publication site domain author username screen_name user"
_WORDS = pl.col(CHANNELS).fill_null([]).list.eval(pl.element().str.head(_LONGEST_NAME))


def explorer(tables: Tables) -> bytes:
    """The whole of report.html. The same tables always give the same bytes."""
    shown, most_bytes = _Explorer(tables), DATA_BYTES
    while len(data := shown.data(most_bytes)) > PACKED_BYTES:
        most_bytes = most_bytes * 3 // 4
    return page(data)


class _Explorer:
    def __init__(self, tables: Tables) -> None:
        self.tables, self.config = tables, tables.config
        level = LEVELS.index(self.config.granularity)
        self.below, self.above = LEVELS[:level], LEVELS[level + 1 :]
        self.dated = self.config.epochs.batch_size is None
        numbers = tables.placed["epoch_number"].to_numpy()
        self.first, self.last = (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, 0)
        self.epochs_per_period = (self.last - self.first) // _MOST_PERIODS + 1

    def data(self, most_bytes: int) -> str:
        sources, cells = self._cells()
        storylines = self._storylines(cells)
        rows = encoded_rows(storylines, int(_STORYLINES_SHARE * most_bytes))
        owners = storylines.head(len(rows)).select(storyline="id", owner=pl.int_range(pl.len()))
        encoded, room = {"storylines": (storylines.columns, rows)}, most_bytes - size(rows)
        left_out = {"storylines": len(storylines) - len(rows)}
        for name, share in _SHARES.items():
            table = getattr(self, f"_{name}")()
            count = len(table)
            if "storyline" in table.columns:
                table = table.join(owners, on="storyline", maintain_order="left").drop("storyline")
            rows = encoded_rows(table, min(room, int(share * most_bytes)))
            encoded[name], room, left_out[name] = (table.columns, rows), room - size(rows), count - len(rows)
        left_out["sources in the filter"] = self.placed["source"].drop_nulls().n_unique() - len(sources)
        left_out["entries of other levels"] = left_out.pop("parts") + left_out.pop("wholes")
        left_out["charts of weights"] = left_out.pop("weights")
        changes = storylines["change"].drop_nulls().value_counts().sort("change")
        about = {
            "sources": sources,
            "changes": dict(changes.rows()),
            "totals": {"documents": len(self.placed), "storylines": len(storylines)},
            "left_out": {name: count for name, count in left_out.items() if count},
        }
        return packed(about | self._choices(), encoded)

    def _choices(self) -> dict[str, Any]:
        epochs, width = self.config.epochs, self.epochs_per_period
        return {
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
    def placed(self) -> pl.DataFrame:
        """With each document's `step`, `url` and `source`, and its `turn` in time order."""
        url = self._carried(_URL_NAMES)
        url = pl.when(url.str.contains(r"^(?i-u:https?)://") & (url.str.len_bytes() <= _LONGEST_URL)).then(
            url
        )
        host = pl.col("url").str.extract(r"://(?:[^/?#@]*@)?(?:www\.)?([^/?#:]+)")
        order = pl.arg_sort_by("date", "id") if self.dated else pl.arg_sort_by("epoch_number", "position")
        return self.tables.placed.with_columns(
            step=pl.col("epoch_number") - self.first, url=url, turn=order.arg_sort()
        ).with_columns(source=pl.coalesce(self._carried(_SOURCE_NAMES), host).str.head(_LONGEST_NAME))

    def _carried(self, names: str) -> pl.Expr:
        """Each document's first value among the input's columns of these names."""
        columns = {plain(column.name): column for column in self.tables.carried}
        found = (pl.lit(columns[name]) for name in map(plain, names.split()) if name in columns)
        return pl.coalesce(*(value.str.strip_chars() for value in found), pl.lit(None, pl.String))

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

    def _storylines(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The largest first, but for the largest changes."""
        levels = self.placed.group_by("storyline").agg(
            *(pl.col(level).n_unique() for level in self.below),
            pl.col(self.above).first(),
            span=pl.col("step").max() - pl.col("step").min() + 1,
            silence=pl.col("step").sort().diff().max() - 1,
        )
        posts = self._representatives(self.config.granularity).select("storyline", "turn", self._time)
        table = self.tables.storylines
        for other in (levels, posts, cells, self._changes()):
            table = table.join(other, on="storyline", how="left", maintain_order="left")
        mark = (
            pl.when(pl.col("change") == "new")
            .then(pl.lit("new"))
            .when(pl.col("span") <= _SHORT_EPOCHS)
            .then(pl.lit("short"))
            .when(2 * pl.col("epochs") < pl.col("span"), 10 * pl.col("silence") >= pl.col("span"))
            .then(pl.lit("intermittent"))
            .otherwise(pl.lit("long"))
        )
        rank = pl.col("added").rank("ordinal", descending=True).over("change")
        is_news = pl.col("change").is_not_null() & (rank <= _CHANGES_KEPT)
        return table.sort(~is_news, maintain_order=True).select(
            *("headline", "start", "end", "distinct", "time", "turn", "change", "added", "headline_now"),
            *("periods", "sources", "counts", _WORDS, pl.col("memory").round(1)),
            id="storyline",
            size="documents",
            mark=mark,
            group=pl.col("group").str.head(_LONGEST_NAME) if "group" in table.columns else None,
            part_counts=_listed(self.below),
            wholes=_listed(self.above),
        )

    def _changes(self) -> pl.DataFrame:
        """What the latest epoch did to each storyline, in the words of an update that brought it alone."""
        # Each group of an undated run counts its own batches.
        clock = "group" if self.config.group_by is not None and not self.dated else pl.lit(0)
        step, history = pl.col("step"), self.config.settings.history
        events = self._dated_events.with_columns(latest=step.max().over(clock))
        is_latest = step == pl.col("latest")
        is_merged = pl.struct("storyline", start="today").is_in(
            self._merges().select(pl.struct("storyline", "start")).to_series().implode()
        )
        found = (
            events.with_columns(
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

    @cached_property
    def _dated_events(self) -> pl.DataFrame:
        steps = self.placed.select("epoch", "step").unique()
        return self.tables.events.join(steps, on="epoch", maintain_order="left").rename({"epoch": "start"})

    def _events(self) -> pl.DataFrame:
        """The latest epoch's first, then the largest."""
        events = self._dated_events.sort(self._is_past, -pl.col("documents"), -pl.col("step"), "storyline")
        return events.select("storyline", "step", "start", "headline", _WORDS, size="documents")

    def _documents(self) -> pl.DataFrame:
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

    def _representatives(self, level: str) -> pl.DataFrame:
        turns = self.placed.select("position", "turn")
        return (
            self.tables.representatives(level).join(turns, on="position").sort(-pl.col("documents"), "turn")
        )

    def _parts(self) -> pl.DataFrame:
        """The storylines of the levels below."""
        parts = [
            self._representatives(level).select(
                "storyline", "headline", self._time, "turn", id=level, level=pl.lit(level), size="documents"
            )
            for level in self.below
        ]
        return pl.concat(parts).sort(-pl.col("size"), maintain_order=True) if parts else pl.DataFrame()

    def _wholes(self) -> pl.DataFrame:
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

    def _weights(self) -> pl.DataFrame:
        order = self.tables.storylines.select("storyline")
        shares = order.join(self.tables.lag_shares(), on="storyline", maintain_order="left_right")
        return shares.with_columns(pl.col("learned", "fixed").list.eval((100 * pl.element()).round(1)))

    def _merges(self) -> pl.DataFrame:
        """Each with the first headline of the absorbed storyline."""
        source = """(SELECT lineage.storyline, merges.epoch, start, absorbed, headline FROM merges
            JOIN lineage USING (absorbed) JOIN epochs ON epochs.epoch = merges.epoch
            JOIN births ON births.storyline = absorbed JOIN documents ON position = founder
            WHERE merges.level = ?) ORDER BY epoch DESC, absorbed"""
        schema = dict.fromkeys(["storyline", "start", "absorbed", "headline"], pl.String)
        return select(self.tables.db, schema, source, self.config.granularity)


def _listed(columns: tuple[str, ...]) -> pl.Expr:
    return pl.concat_list(columns) if columns else pl.lit([], pl.List(pl.String))
