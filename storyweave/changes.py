"""What an update did to the storylines, found from recent epochs alone."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import Any

import polars as pl

from storyweave.corpus.read import SkippedRow
from storyweave.database import scalar
from storyweave.documents import count_documents, open_epoch
from storyweave.state import BEGINNING

KINDS = ("new", "growing", "revived", "merged", "ended")
_COLUMNS: dict[str, Any] = {
    "change": pl.Enum(KINDS),
    "storyline": str,
    "added": int,
    "headline": str,
    "merged_into": str,
}


@dataclass(frozen=True)
class Changes:
    storylines: pl.DataFrame  # `change` (one of KINDS), `storyline`, `added`, `headline`, `merged_into`
    added: int  # documents, the late ones included
    late: int
    resent: int
    skipped: list[SkippedRow]
    device: str
    inference_seconds: float
    export_seconds: float


class Snapshot:
    """The live storylines before an update: those with a document in the last `history` epochs."""

    def __init__(self, db: sqlite3.Connection, history: int) -> None:
        self.db, self.history = db, history
        latest = open_epoch(db)
        self.open = BEGINNING if latest is None else latest
        self.documents = count_documents(db)
        self.live = {storyline for storyline, _, _ in self._recent_events()}
        self.merges = self._recent_merges()

    def compare(self) -> pl.DataFrame:
        """One row for each change since. A storyline can be both new and ended, if the update spans long."""
        merges = self._recent_merges()

        def current(storyline: str) -> str:
            while storyline in merges:
                storyline = merges[storyline]
            return storyline

        query = (
            "SELECT first_storyline, late FROM placements JOIN documents USING (position) WHERE position >= ?"
        )
        placed = [(current(storyline), late) for storyline, late in self.db.execute(query, (self.documents,))]
        added = Counter(storyline for storyline, _ in placed)
        woken = {storyline for storyline, late in placed if not late} - set(map(current, self.live))
        latest = {
            current(storyline): (epoch, headline) for storyline, epoch, headline in self._recent_events()
        }

        changes = [
            ("new" if self._is_new(storyline) else "revived" if storyline in woken else "growing", storyline)
            for storyline in added
        ]
        changes += [("merged", absorbed) for absorbed, _ in merges.items() - self.merges.items()]
        horizon = (open_epoch(self.db) or 0) - self.history
        changes += [("ended", storyline) for storyline, (epoch, _) in latest.items() if epoch <= horizon]
        rows = [
            (
                change,
                storyline,
                added[storyline],
                latest[storyline][1] if storyline in latest else self._first_headline(storyline),
                current(storyline) if change == "merged" else None,
            )
            for change, storyline in changes
        ]
        return pl.DataFrame(rows, _COLUMNS, orient="row").sort("change", -pl.col("added"), "storyline")

    def _recent_events(self) -> sqlite3.Cursor:
        return self.db.execute(
            """SELECT first_storyline, events.epoch, headline FROM events JOIN documents
            ON position = representative WHERE events.epoch > ? ORDER BY events.epoch, first_storyline""",
            (self.open - self.history,),
        )

    def _recent_merges(self) -> dict[str, str]:
        query = "SELECT absorbed, kept FROM merges WHERE epoch > ?"
        return dict(self.db.execute(query, (self.open - self.history,)))

    def _is_new(self, storyline: str) -> bool:
        query = "SELECT epoch >= ? OR founder >= ? FROM births WHERE storyline = ?"
        return storyline not in self.live and scalar(self.db, query, self.open, self.documents, storyline)

    def _first_headline(self, storyline: str) -> str | None:
        query = "SELECT headline FROM births JOIN documents ON position = founder WHERE storyline = ?"
        return scalar(self.db, query, storyline)
