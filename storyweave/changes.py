"""What an update did to the storylines, found from recent epochs alone."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import polars as pl

from storyweave.config import Config
from storyweave.corpus.read import SkippedRow
from storyweave.database import AMONG, listed, scalar
from storyweave.documents import latest_epoch
from storyweave.ledger import follow_merges

KINDS = ("new", "growing", "revived", "merged", "ended")
_COLUMNS: dict[str, Any] = {
    "change": pl.Enum(KINDS),
    "group": str,
    "storyline": str,
    "added": int,
    "headline": str,
    "merged_into": str,
}


@dataclass(frozen=True)
class Changes:
    storylines: (
        pl.DataFrame
    )  # `change` (of KINDS), any `group`, `storyline`, `added`, `headline`, `merged_into`
    added: int  # documents, the late ones included
    late: int
    resent: int
    skipped: list[SkippedRow]
    device: str
    inference_seconds: float
    export_seconds: float


class Snapshot:
    """A stream's live storylines before an update: those with a document in the last `history` epochs."""

    def __init__(self, db: sqlite3.Connection, config: Config, positions: pl.Series) -> None:
        """`positions` are those of the update's documents."""
        self.db, self.config, self.positions = db, config, positions
        self.latest = latest_epoch(db, config.stream)
        self.open = self.latest - config.lag
        self.live = {storyline for storyline, _, _ in self._recent_events()}
        query = "SELECT storyline FROM births WHERE stream = ? AND epoch >= ?"
        self.young = {storyline for (storyline,) in db.execute(query, (config.stream, self.open))}
        self.merges = self._open_merges()

    def compare(self) -> list[tuple[Any, ...]]:
        """One row for each change since. A storyline can be both new and ended, if the update spans long."""
        current = cache(partial(follow_merges, self.db))
        query = f"""SELECT {self.config.granularity}, late FROM placements JOIN documents USING (position)
            WHERE position {AMONG}"""
        rows = self.db.execute(query, (listed(self.positions),))
        placed = [(current(storyline), late) for storyline, late in rows]
        added = Counter(storyline for storyline, _ in placed)
        woken = {storyline for storyline, late in placed if not late} - set(map(current, self.live))
        latest = {
            current(storyline): (epoch, headline) for storyline, epoch, headline in self._recent_events()
        }

        changes = [
            ("new" if self._is_new(storyline) else "revived" if storyline in woken else "growing", storyline)
            for storyline in added
        ]
        changes += [("merged", absorbed) for absorbed, _ in self._open_merges() - self.merges]
        horizon = latest_epoch(self.db, self.config.stream) - self.config.settings.history
        changes += [("ended", storyline) for storyline, (epoch, _) in latest.items() if epoch <= horizon]
        return [
            (
                change,
                self.config.stream,
                storyline,
                added[storyline],
                latest[storyline][1] if storyline in latest else self._first_headline(storyline),
                current(storyline) if change == "merged" else None,
            )
            for change, storyline in changes
        ]

    def _recent_events(self) -> sqlite3.Cursor:
        return self.db.execute(
            """SELECT first_storyline, events.epoch, headline FROM events JOIN documents
            ON position = representative WHERE events.stream = ? AND events.epoch > ?
            ORDER BY events.epoch, first_storyline""",
            (self.config.stream, self.latest - self.config.settings.history),
        )

    def _open_merges(self) -> set[tuple[str, str]]:
        query = "SELECT absorbed, kept FROM merges WHERE stream = ? AND epoch >= ? AND level = ?"
        return set(self.db.execute(query, (self.config.stream, self.open, self.config.granularity)))

    def _is_new(self, storyline: str) -> bool:
        query = "SELECT epoch >= ? OR founder >= ? FROM births WHERE storyline = ?"
        return storyline not in self.young and scalar(self.db, query, self.open, self.positions[0], storyline)

    def _first_headline(self, storyline: str) -> str | None:
        query = "SELECT headline FROM births JOIN documents ON position = founder WHERE storyline = ?"
        return scalar(self.db, query, storyline)


def changes_since(snapshots: list[Snapshot], config: Config) -> pl.DataFrame:
    rows = [row for snapshot in snapshots for row in snapshot.compare()]
    table = pl.DataFrame(rows, _COLUMNS, orient="row").sort("change", -pl.col("added"), "storyline")
    return table.drop("group") if config.group_by is None else table
