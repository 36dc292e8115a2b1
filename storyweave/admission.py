"""Which documents a run already has, and which it must refuse."""

import json
import sqlite3
from datetime import UTC, datetime, timedelta

import polars as pl

from storyweave.corpus.epochs import Epochs
from storyweave.corpus.read import Documents, row_fingerprints
from storyweave.database import select
from storyweave.documents import DATE

_LEAP = timedelta(days=7)


def without_resends(db: sqlite3.Connection, documents: Documents) -> tuple[Documents, int]:
    """The documents that are new, and how many were not. A known id with other content is a bad row."""
    ids = documents.frame["id"]
    query = "SELECT id, fingerprint FROM documents WHERE id IN (SELECT value FROM json_each(?))"
    stored = dict(db.execute(query, (json.dumps(ids.to_list()),)))
    known = documents.frame.filter(ids.is_in(list(stored)))
    changed = [
        id_ for id_, new in zip(known["id"], row_fingerprints(known), strict=True) if new != stored[id_]
    ]
    causes = [f"the id {id_!r} is already in the run, with different content" for id_ in changed]
    documents = documents.reject(ids.is_in(changed), causes)
    return documents.filter(~documents.frame["id"].is_in(list(stored))), len(stored) - len(changed)


def without_strays(documents: Documents, epochs: Epochs, db: sqlite3.Connection | None = None) -> Documents:
    """Refuse a leap into the future: it would close every epoch before it, and make all real news late.

    A stream that is steady, or lies wholly in the future, as a simulated one may, makes no such leap.
    """
    dates = documents.frame.select("date").drop_nulls()
    if db is not None:
        latest = "documents WHERE late = 0 AND epoch = (SELECT max(epoch) FROM epochs)"
        dates = pl.concat([dates, select(db, {"date": pl.String}, latest).select(DATE).drop_nulls()])
    now, date = datetime.now(UTC), pl.col("date")
    if dates.filter(date <= now).is_empty():
        return documents
    leaps = (
        dates.with_columns(epochs.number(dates))
        .sort("date")
        .filter(date > pl.max_horizontal(date.shift(), now) + _LEAP, pl.col("epoch").diff() > 1)
    )
    if leaps.is_empty():
        return documents
    stray = documents.frame["date"] >= leaps["date"][0]
    causes = [f"its date, {day:%Y-%m-%d}, is in the future" for day in documents.frame["date"].filter(stray)]
    return documents.reject(stray, causes)
