"""The tables that users see, read from the database. docs/runs.md describes their columns."""

import json
import sqlite3
from functools import cached_property

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.corpus.bags import CHANNELS
from storyweave.database import fact, select
from storyweave.documents import DATE

TABLES = ("assignments", "storylines", "events", "dependencies", "merges", "skipped")
_WEIGHTED = ("popularity", *CHANNELS)


class Tables:
    """An attribute for each of TABLES. Those read within one transaction agree with each other."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @property
    def assignments(self) -> pl.DataFrame:
        schema = _texts("id", "storyline", "first_storyline") | {"probability": pl.Float32, "late": pl.Int8}
        schema |= _texts("date", "epoch", "headline", "carried") | {"position": pl.Int64}
        table = select(self.db, schema, "assignments").sort("position")
        own = table.drop("carried", "position").with_columns(DATE, pl.col("late").cast(pl.Boolean))
        if not (names := json.loads(fact(self.db, "carried columns"))):
            return own
        return with_carried(own, table["carried"].str.json_decode(pl.Struct(_texts(*names))).struct.unnest())

    @property
    def storylines(self) -> pl.DataFrame:
        placed = select(
            self.db,
            _texts("storyline", "start", "headline") | {"epoch": pl.Int64, "position": pl.Int64},
            "documents JOIN placements USING (position) JOIN lineage USING (first_storyline) "
            "JOIN epochs USING (epoch)",
        )
        spans = (
            placed.sort("epoch", "position")
            .group_by("storyline")
            .agg(
                pl.col("headline", "start", "epoch").first(),
                end=pl.col("start").last(),
                documents=pl.len().cast(pl.Int64),
                epochs=pl.col("epoch").n_unique().cast(pl.Int64),
            )
        )
        peaks = self.events.sort("documents", descending=True, maintain_order=True).unique(
            "storyline", keep="first"
        )
        return (
            spans.join(peaks, on="storyline", how="left", suffix="_at_peak")
            .sort(-pl.col("documents"), "epoch", "storyline")
            .with_columns(headline=pl.coalesce("headline_at_peak", "headline"))
            .select("storyline", "headline", "start", "end", "documents", "epochs", *CHANNELS)
        )

    @cached_property
    def events(self) -> pl.DataFrame:
        words = pl.col("words").str.json_decode(pl.Struct(dict.fromkeys(CHANNELS, pl.List(pl.String))))
        return self._events.select("storyline", "epoch", "documents", "headline", words).unnest("words")

    @property
    def dependencies(self) -> pl.DataFrame:
        lags = Config.from_json(fact(self.db, "config")).settings.history
        weights = np.frombuffer(b"".join(self._events["weights"]), "<f4").reshape(-1, len(_WEIGHTED), lags)
        events, channels = np.nonzero(weights.any(axis=-1))
        weights = weights[events, channels]
        return self._events.select("storyline", "epoch")[events.repeat(lags)].with_columns(
            channel=pl.Series(_WEIGHTED).gather(channels.repeat(lags)),
            lag=np.tile(np.arange(1, lags + 1), len(events)),
            weight=weights.ravel(),
            share=(weights / weights.sum(axis=1, keepdims=True)).ravel(),
        )

    @property
    def merges(self) -> pl.DataFrame:
        source = "merges JOIN epochs USING (epoch) ORDER BY epoch, absorbed"
        return select(self.db, _texts("start", "absorbed", "kept"), source).rename({"start": "epoch"})

    @property
    def skipped(self) -> pl.DataFrame:
        schema = {"file": pl.String, "row": pl.Int64, "cause": pl.String}
        return select(self.db, schema, "skipped ORDER BY rowid")

    @cached_property
    def _events(self) -> pl.DataFrame:
        """Where storylines that later merged share an epoch, the larger event speaks for both."""
        stored = select(
            self.db,
            _texts("storyline", "first_storyline", "start", "headline", "words")
            | {"epoch": pl.Int64, "documents": pl.Int64, "weights": pl.Binary},
            "events JOIN lineage USING (first_storyline) JOIN epochs USING (epoch) "
            "JOIN (SELECT position, headline FROM documents) ON position = representative",
        )
        return (
            stored.sort("epoch", -pl.col("documents"), "first_storyline")
            .with_columns(pl.col("documents").sum().over("storyline", "epoch"), epoch="start")
            .unique(["storyline", "epoch"], keep="first", maintain_order=True)
        )


def with_carried(table: pl.DataFrame, carried: pl.DataFrame) -> pl.DataFrame:
    """Add the input's other columns. One whose name is taken gains a `_`."""
    taken = {name.casefold() for name in table.columns}
    columns = table.get_columns()
    for column in carried:
        name = column.name
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        columns.append(column.alias(name))
    return pl.DataFrame(columns)


def _texts(*names: str) -> dict[str, type[pl.DataType]]:
    return dict.fromkeys(names, pl.String)
