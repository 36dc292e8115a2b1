"""The tables that users see, read from the database. docs/runs.md describes their columns."""

import json
import sqlite3
from functools import cached_property
from typing import Any

import polars as pl

from storyweave.config import Config
from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.columns import find_column
from storyweave.corpus.errors import InputError
from storyweave.database import fact, select
from storyweave.documents import DATE
from storyweave.lasting_words import lasting_words
from storyweave.report.headlines import naming_events
from storyweave.sampler.levels import LEVELS
from storyweave.weights import Weights

TABLES = ("assignments", "storylines", "events", "dependencies", "links", "timeline", "merges", "skipped")
_NOT_EXPORTED = {"d2sem": ("links", "timeline"), "ddcrp": ("dependencies",)}


class Tables:
    """An attribute for each of TABLES. Those read within one transaction agree with each other."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db, self.config = db, Config.from_json(fact(db, "config"))
        self.exported = [name for name in TABLES if name not in _NOT_EXPORTED[self.config.settings.model]]
        self._group = [] if self.config.group_by is None else ["group"]
        self._representatives: dict[str, pl.DataFrame] = {}

    @property
    def assignments(self) -> pl.DataFrame:
        own = self.placed.select(
            "id",
            *self._group,
            *("storyline", "first_storyline", "probability", *LEVELS, "copy_of"),
            *("late", "date", "epoch", "headline"),
        )
        return with_carried(own, self.carried)

    @cached_property
    def storylines(self) -> pl.DataFrame:
        spans = (
            self.placed.sort("epoch_number")
            .group_by("storyline")
            .agg(
                pl.col(*self._group, "epoch_number").first(),
                start=pl.col("epoch").first(),
                end=pl.col("epoch").last(),
                distinct=pl.col("copy_of").null_count().cast(pl.Int64),
                epochs=pl.col("epoch").n_unique().cast(pl.Int64),
            )
        )
        peaks = self.representatives(self.config.granularity).select("storyline", "headline", "documents")
        return (
            spans.join(peaks, on="storyline")
            .join(self._lasting_words, on="storyline", how="left")
            .join(self._weights().memories(), on="storyline", how="left")
            .sort(-pl.col("documents"), "epoch_number", "storyline")
            .select(
                *self._group,
                *("storyline", "headline", "start", "end", "documents", "distinct", "epochs", "memory"),
                *CHANNELS,
            )
        )

    @cached_property
    def events(self) -> pl.DataFrame:
        words = pl.col("words").str.json_decode(pl.Struct(dict.fromkeys(CHANNELS, pl.List(pl.String))))
        columns = (*self._group, "storyline", "epoch", "documents", "headline")
        return self._events.select(*columns, words).unnest("words")

    @property
    def dependencies(self) -> pl.DataFrame:
        return self._weights().table(*self._group, "storyline", "epoch")

    @property
    def links(self) -> pl.DataFrame:
        # A late post that shares only a theme with another has begun a story of its own.
        source = """(SELECT post.position, post.id, post.stream AS "group", leader.id AS follows
            FROM documents AS post JOIN placements USING (position) JOIN documents AS leader
            ON leader.position = coalesce(post.copy_of, iif(follows_from = 2, NULL, follows), post.position)
            WHERE ?) ORDER BY position"""
        return select(self.db, _texts("id", *self._group, "follows"), source, "links" in self.exported)

    @property
    def timeline(self) -> pl.DataFrame:
        order = "date" if self.config.epochs.batch_size is None else "position"
        posts = self.representatives(self.config.granularity).sort(*self._group, order, "id")
        return posts.select(*self._group, "storyline", "id", "date", "headline", "documents")

    @property
    def merges(self) -> pl.DataFrame:
        source = """(SELECT stream AS "group", epoch AS number, start AS epoch, absorbed, kept
            FROM merges JOIN epochs USING (epoch) WHERE level = ?) ORDER BY number, absorbed"""
        return select(
            self.db, _texts(*self._group, "epoch", "absorbed", "kept"), source, self.config.granularity
        )

    @property
    def skipped(self) -> pl.DataFrame:
        schema = {"file": pl.String, "row": pl.Int64, "cause": pl.String}
        return select(self.db, schema, "skipped ORDER BY rowid")

    @cached_property
    def placed(self) -> pl.DataFrame:
        """The view `assignments`, in order of arrival."""
        schema = _texts("id", *self._group, "first_storyline", *LEVELS, "copy_of")
        schema |= _texts("date", "epoch", "headline", "carried")
        schema |= {"probability": pl.Float32, "typicality": pl.Float64, "late": pl.Int8}
        table = select(self.db, schema | {"position": pl.Int64, "epoch_number": pl.Int64}, "assignments")
        return table.sort("position").with_columns(
            DATE, pl.col("late").cast(pl.Boolean), storyline=self.config.granularity
        )

    @cached_property
    def carried(self) -> pl.DataFrame:
        """The input's other columns, for each row of `placed`."""
        if not (names := json.loads(fact(self.db, "carried columns"))):
            return pl.DataFrame()
        return self.placed["carried"].str.json_decode(pl.Struct(_texts(*names))).struct.unnest()

    def representatives(self, level: str) -> pl.DataFrame:
        """The row of `placed` that is most typical of each storyline's peak, and all its `documents`."""
        if level not in self._representatives:
            self._representatives[level] = self._most_typical(level)
        return self._representatives[level]

    def _most_typical(self, level: str) -> pl.DataFrame:
        is_own = level == self.config.granularity
        naming = naming_events(self._events, self._lasting_words) if is_own else pl.Series(dtype=pl.Int64)
        return (
            self.placed.with_columns(
                is_other=~pl.col("position").is_in(naming.implode()),
                documents=pl.len().over(level).cast(pl.Int64),
                peak=pl.col("typicality").count().over(level, "epoch_number").cast(pl.Int64),
            )
            .filter(pl.col("copy_of").is_null())
            .sort(
                "is_other",
                -pl.col("peak"),
                "epoch_number",
                -pl.col("typicality"),
                "date",
                "id",
                nulls_last=True,
            )
            .unique(level, keep="first", maintain_order=True)
        )

    def volume(self, by: list[str]) -> pl.DataFrame:
        table = self.assignments
        known = [name for name in table.columns if name != "epoch"]
        if unknown := [name for name in by if not find_column(known, name)]:
            raise InputError(
                f"Cannot count by {unknown[0]!r}. The columns are {', '.join(map(repr, known))}."
            )
        keys = pl.DataFrame(
            [table[found] for found in dict.fromkeys(find_column(known, name) for name in by) if found]
        )
        # Names of the input's choosing are added last, so that none can clash with these.
        own = self.placed.select(
            "epoch_number", "epoch", *(key.alias(str(at)) for at, key in enumerate(keys))
        )
        counts = own.group_by(own.columns).agg(documents=pl.len().cast(pl.Int64)).sort(own.columns)
        named = pl.DataFrame([counts[str(at)].alias(name) for at, name in enumerate(keys.columns)])
        volume = with_carried(counts.select("epoch", "documents"), named)
        return volume.select(pl.selectors.exclude("documents"), "documents")

    def lag_shares(self, epoch: str | None = None) -> pl.DataFrame:
        """`Weights.shares`, over all epochs or of one."""
        return self._weights(epoch).shares()

    def _weights(self, epoch: str | None = None) -> Weights:
        events = self._events if epoch is None else self._events.filter(epoch=epoch)
        return Weights(events, self.config.settings.history)

    @cached_property
    def _events(self) -> pl.DataFrame:
        """Where storylines that later merged share an epoch, the one with more texts speaks for both."""
        stored = select(
            self.db,
            _texts(*self._group, "storyline", "first_storyline", "start", "headline", "words")
            | dict.fromkeys(["epoch", "originals", "documents", "representative"], pl.Int64)
            | {"weights": pl.Binary},
            """(SELECT events.*, start, headline, events.stream AS "group", originals + copies AS documents,
                coalesce(storyline, first_storyline) AS storyline
            FROM events LEFT JOIN lineage ON absorbed = first_storyline JOIN epochs USING (epoch)
            JOIN documents ON position = representative)""",
        )
        return (
            stored.sort(-pl.col("originals"), "first_storyline")
            .with_columns(pl.col("documents").sum().over("storyline", "epoch"))
            .unique(["storyline", "epoch"], keep="first")
            .sort("epoch", -pl.col("documents"), "storyline")
            .with_columns(epoch="start")
        )

    @cached_property
    def _lasting_words(self) -> pl.DataFrame:
        return lasting_words(self.events.with_columns(self._events["originals"]))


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


def _texts(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.String)
