"""Documents into the database, and out again as the frames that text preparation takes."""

import json
import sqlite3
from collections.abc import Iterable

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.columns import USUAL_NAMES
from storyweave.corpus.epochs import Epochs, canonical_order
from storyweave.corpus.formats import BATCH_ROWS
from storyweave.corpus.read import SkippedRow, row_fingerprints
from storyweave.database import fact, scalar, select, set_fact
from storyweave.report.headlines import headline

_DATE_FORMAT = "%Y-%m-%dT%H:%M:%S%.6fZ"
DATE = pl.col("date").str.to_datetime(_DATE_FORMAT, time_unit="us", time_zone="UTC")


def count_documents(db: sqlite3.Connection) -> int:
    return scalar(db, "SELECT coalesce(max(position) + 1, 0) FROM documents")


def open_epoch(db: sqlite3.Connection) -> int | None:
    return scalar(db, "SELECT max(epoch) FROM epochs")


def add_documents(db: sqlite3.Connection, documents: pl.DataFrame, epochs: Epochs) -> pl.DataFrame:
    """Store documents whose ids are new. Returns their `position`, `id`, `epoch`, and whether `late`."""
    first, latest = count_documents(db), open_epoch(db)
    numbers = epochs.number(documents, first)
    added = documents.select(
        position=pl.int_range(first, first + len(documents)),
        id="id",
        epoch=numbers,
        late=(numbers < latest) if latest is not None else False,
    )
    db.executemany(
        "INSERT OR IGNORE INTO epochs VALUES (?, ?)",
        ((epoch, epochs.start(epoch)) for epoch in numbers.unique()),
    )
    spellings = _learn_columns(db, carried_columns(documents).columns)
    for keys, batch in zip(added.iter_slices(BATCH_ROWS), documents.iter_slices(BATCH_ROWS), strict=True):
        batch = with_plain_lists(batch)
        carried = carried_columns(batch).rename(spellings)
        has_lists = pl.any_horizontal(pl.col(CHANNELS).is_not_null())
        rows = batch.select(
            *keys,
            "title",
            "text",
            fingerprint=pl.Series(row_fingerprints(batch), dtype=pl.Binary),
            date=pl.col("date").dt.strftime(_DATE_FORMAT),
            headline=headline(),
            carried=carried.to_struct().struct.json_encode() if carried.width else None,
            lists=pl.when(has_lists).then(pl.struct(CHANNELS).struct.json_encode()),
        ).with_columns(size=pl.sum_horizontal(pl.col("title", "text", "lists").str.len_bytes()))
        _insert(db, "documents", rows.drop("title", "text", "lists"))
        _insert(db, "contents", rows.select("position", "title", "text", "lists"))
    return added


def add_skipped(db: sqlite3.Connection, skipped: Iterable[SkippedRow]) -> None:
    db.executemany("INSERT OR IGNORE INTO skipped VALUES (?, ?, ?)", skipped)


def load_epochs(db: sqlite3.Connection, first: int, last: int) -> pl.DataFrame:
    """The documents that came in time for these epochs, in the order in which the model sees them."""
    texts = dict.fromkeys(["id", "date", "title", "text", "lists"], pl.String)
    source = "documents JOIN contents USING (position) WHERE late = 0 AND epoch BETWEEN ? AND ?"
    frame = select(db, {"position": pl.Int64, "epoch": pl.Int64} | texts, source, first, last)
    lists = pl.col("lists").str.json_decode(pl.Struct(dict.fromkeys(CHANNELS, pl.List(pl.String))))
    frame = frame.sort("position").with_columns(DATE, lists).unnest("lists")
    return frame[canonical_order(frame, frame["epoch"])]


def epoch_sizes(db: sqlite3.Connection, after: int) -> tuple[np.ndarray, np.ndarray]:
    """The epochs after this one that have documents, and their bytes of text."""
    query = (
        "SELECT epoch, sum(size) FROM documents WHERE late = 0 AND epoch > ? GROUP BY epoch ORDER BY epoch"
    )
    epochs, sizes = np.array(db.execute(query, (after,)).fetchall(), np.int64).reshape(-1, 2).T
    return epochs, sizes


def carried_columns(documents: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in documents if column.name not in USUAL_NAMES])


def with_plain_lists(documents: pl.DataFrame) -> pl.DataFrame:
    """The reader's lists hold categories, which save memory but are slow to encode."""
    return documents.with_columns(pl.col(CHANNELS).cast(pl.List(pl.String)))


def _insert(db: sqlite3.Connection, table: str, rows: pl.DataFrame) -> None:
    marks = ", ".join("?" * rows.width)
    db.executemany(f"INSERT INTO {table} ({', '.join(rows.columns)}) VALUES ({marks})", rows.rows())


def _learn_columns(db: sqlite3.Connection, names: list[str]) -> dict[str, str]:
    """Each carried column as the run first spelt it, as when all files are read at once."""
    known = {name.casefold(): name for name in json.loads(fact(db, "carried columns"))}
    spellings = {name: known.setdefault(name.casefold(), name) for name in names}
    set_fact(db, "carried columns", json.dumps(list(known.values())))
    return spellings
