"""Which documents a run already has, and which it must refuse."""

import sqlite3
from datetime import UTC, datetime, timedelta

import polars as pl

from storyweave.config import Config
from storyweave.corpus.errors import InputError
from storyweave.corpus.read import Documents, row_fingerprints
from storyweave.database import AMONG, listed, select
from storyweave.documents import DATE
from storyweave.groups import streams_of

OFFLINE_LIMIT = 20_000  # documents in a stream
_LEAP = timedelta(days=7)


def without_resends(db: sqlite3.Connection, documents: Documents) -> tuple[Documents, int]:
    """The documents that are new, and how many were not. A known id with other content is a bad row."""
    ids = documents.rows["id"]
    stored = dict(db.execute(f"SELECT id, fingerprint FROM documents WHERE id {AMONG}", (listed(ids),)))
    known = documents.rows.filter(ids.is_in(list(stored)))
    changed = [
        id_ for id_, new in zip(known["id"], row_fingerprints(known), strict=True) if new != stored[id_]
    ]
    causes = [f"the id {id_!r} is already in the run, with different content" for id_ in changed]
    documents = documents.reject(ids.is_in(changed), causes)
    return documents.filter(~documents.rows["id"].is_in(list(stored))), len(stored) - len(changed)


def without_strays(documents: Documents, config: Config, db: sqlite3.Connection | None = None) -> Documents:
    """Refuse a leap into the future: it would close every epoch before it, and make all real news late.

    A stream that is steady, or lies wholly in the future, as a simulated one may, makes no such leap.
    """
    now, date = datetime.now(UTC), pl.col("date")
    incoming = documents.rows.select("date", streams_of(documents.rows, config))
    dates = incoming.drop_nulls()
    if dates.filter(date > now + _LEAP).is_empty():
        return documents
    if db is not None:
        source = f"""documents JOIN (SELECT stream, max(epoch) AS epoch FROM events WHERE stream {AMONG}
            GROUP BY stream) USING (stream, epoch) WHERE late = 0"""
        latest = select(
            db, {"date": pl.String, "stream": pl.String}, source, listed(dates["stream"].unique())
        )
        dates = pl.concat([dates, latest.with_columns(DATE).drop_nulls()])
    leaps = (date > pl.max_horizontal(date.shift(), now) + _LEAP) & (pl.col("epoch").diff() > 1)
    first_leaps = (
        dates.with_columns(config.epochs.number(dates))
        .sort("date")
        .filter((leaps & (date.min() <= now)).over("stream"))
        .group_by("stream")
        .agg(leap=date.min())
    )
    incoming = incoming.join(first_leaps, on="stream", how="left", maintain_order="left")
    stray = (incoming["date"] >= incoming["leap"]).fill_null(False)
    causes = [f"its date, {day:%Y-%m-%d}, is in the future" for day in documents.rows["date"].filter(stray)]
    return documents.reject(stray, causes)


def check_offline_size(documents: pl.DataFrame, config: Config) -> None:
    sizes = streams_of(documents, config).value_counts(sort=True)
    if config.settings.offline and len(sizes) and sizes["count"][0] > OFFLINE_LIMIT:
        stream, size = sizes.row(0)
        whose = "The input" if config.group_by is None else f"The group {stream!r}"
        raise InputError(
            f"{whose} has {size:,} documents, and --offline takes at most {OFFLINE_LIMIT:,} in a group. "
            "Leave it out, to infer window by window."
        )
