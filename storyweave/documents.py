"""Documents into the database, and out again as the frames that text preparation takes."""

import json
import sqlite3
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.cells import VECTOR_TYPE, joined_lists, split_lists
from storyweave.corpus.columns import USUAL_NAMES
from storyweave.corpus.copies import copy_keys
from storyweave.corpus.epochs import canonical_order
from storyweave.corpus.formats import BATCH_ROWS
from storyweave.corpus.read import SkippedRow, row_fingerprints
from storyweave.database import fact, scalar, select, set_fact
from storyweave.groups import split, streams_of
from storyweave.report.headlines import headline

BEGINNING = -(2**62)  # earlier than any epoch
_DATE_FORMAT = "%Y-%m-%dT%H:%M:%S%.6fZ"
DATE = pl.col("date").str.to_datetime(_DATE_FORMAT, time_unit="us", time_zone="UTC")
_CONTENTS = ("title", "text", *CHANNELS, "embedding")
_MODELLED = "stream = ? AND late = 0 AND copy_of IS NULL"


def count_documents(db: sqlite3.Connection) -> int:
    return scalar(db, "SELECT coalesce(max(position) + 1, 0) FROM documents")


def latest_epoch(db: sqlite3.Connection, stream: str) -> int:
    """Of those that have been inferred."""
    return scalar(db, "SELECT coalesce(max(epoch), ?) FROM events WHERE stream = ?", BEGINNING, stream)


def stored_streams(db: sqlite3.Connection, config: Config) -> list[Config]:
    return [config.of(stream) for (stream,) in db.execute("SELECT DISTINCT stream FROM documents ORDER BY 1")]


def add_documents(
    db: sqlite3.Connection, documents: pl.DataFrame, config: Config, fingerprints: list[bytes] | None = None
) -> pl.DataFrame:
    """Store documents whose ids are new. Returns their `position`, `id`, `stream`, `epoch` and `late`."""
    first, streams = count_documents(db), streams_of(documents, config)
    dates, numbers, late = (
        documents.select("date"),
        np.zeros(len(documents), int),
        np.zeros(len(documents), bool),
    )
    for own, members in split(streams, config):
        latest = latest_epoch(db, own.stream)
        numbers[members] = config.epochs.number(dates[members], _undated_before(db, own, latest))
        late[members] = numbers[members] < latest - config.lag
    added = pl.DataFrame(
        {"position": first + np.arange(len(documents)), "id": documents["id"], "stream": streams}
        | {"epoch": numbers, "late": late}
    )
    db.executemany(
        "INSERT OR IGNORE INTO epochs VALUES (?, ?)",
        ((epoch, config.epochs.start(epoch)) for epoch in np.unique(numbers).tolist()),
    )
    spellings = _learn_columns(db, carried_columns(documents).columns)
    keyed = added.with_columns(
        fingerprint=pl.Series(fingerprints or row_fingerprints(documents), dtype=pl.Binary)
    )
    batches = keyed.iter_slices(BATCH_ROWS), documents.iter_slices(BATCH_ROWS)
    with ThreadPoolExecutor(1) as pool:  # one core makes the rows while another writes them
        for rows in pool.map(partial(_as_stored, spellings, config), *batches):
            _insert(db, "documents", rows.drop(_CONTENTS))
            _insert(db, "contents", rows.select("position", *_CONTENTS))
    return added


def add_skipped(db: sqlite3.Connection, skipped: Iterable[SkippedRow]) -> None:
    db.executemany("INSERT OR IGNORE INTO skipped VALUES (?, ?, ?)", skipped)


def load_epochs(db: sqlite3.Connection, stream: str, first: int, last: int) -> pl.DataFrame:
    """The documents that the model sees in these epochs, as they are stored."""
    texts = dict.fromkeys(["id", "date", "title", "text", *CHANNELS], pl.String) | {"embedding": pl.Binary}
    source = f"documents JOIN contents USING (position) WHERE {_MODELLED} AND epoch BETWEEN ? AND ?"
    return select(db, {"position": pl.Int64, "epoch": pl.Int64} | texts, source, stream, first, last)


def arranged(stored: pl.DataFrame) -> pl.DataFrame:
    """Those documents as text preparation takes them, in the order in which the model sees them."""
    frame = stored.with_columns(DATE, embedding=_unpacked(stored["embedding"])).sort("position")
    return frame[canonical_order(frame, frame["epoch"])].with_columns(split_lists())


def epoch_sizes(db: sqlite3.Connection, stream: str, after: int) -> tuple[np.ndarray, np.ndarray]:
    """The epochs after this one that have documents for the model, and their bytes of text."""
    query = f"SELECT epoch, sum(size) FROM documents WHERE {_MODELLED} AND epoch > ? GROUP BY 1 ORDER BY 1"
    epochs, sizes = np.array(db.execute(query, (stream, after)).fetchall(), np.int64).reshape(-1, 2).T
    return epochs, sizes


def carried_columns(documents: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in documents if column.name not in USUAL_NAMES])


def _as_stored(
    spellings: dict[str, str], config: Config, keys: pl.DataFrame, batch: pl.DataFrame
) -> pl.DataFrame:
    """The columns of both `documents` and `contents`."""
    batch = batch.with_columns(joined_lists())
    carried = carried_columns(batch).rename(spellings)
    return batch.select(
        *keys,
        "title",
        "text",
        *CHANNELS,
        date=pl.col("date").dt.strftime(_DATE_FORMAT),
        copy_keys=None if config.settings.paper else copy_keys(batch),
        headline=batch.with_columns(split_lists()).select(headline()).to_series(),
        carried=carried.to_struct().struct.json_encode() if carried.width else None,
        embedding=_packed(batch["embedding"]),
    ).with_columns(size=pl.sum_horizontal(pl.col(_CONTENTS).cast(pl.Binary).bin.size()))


def _packed(vectors: pl.Series) -> pl.Series:
    packed = [
        None if vector is None else vector.to_numpy().astype(VECTOR_TYPE).tobytes() for vector in vectors
    ]
    return pl.Series(packed, dtype=pl.Binary)


def _unpacked(packed: pl.Series) -> pl.Series:
    vectors = [blob and pl.Series(np.frombuffer(blob, VECTOR_TYPE)) for blob in packed.to_list()]
    return pl.Series(vectors, dtype=pl.List(pl.Float32))


def _undated_before(db: sqlite3.Connection, config: Config, latest: int) -> int:
    """Every batch but the latest is full."""
    if config.epochs.batch_size is None or latest == BEGINNING:
        return 0
    query = "SELECT count(*) FROM documents WHERE stream = ? AND late = 0 AND epoch = ?"
    return latest * config.epochs.batch_size + scalar(db, query, config.stream, latest)


def _insert(db: sqlite3.Connection, table: str, rows: pl.DataFrame) -> None:
    marks = ", ".join("?" * rows.width)
    db.executemany(f"INSERT INTO {table} ({', '.join(rows.columns)}) VALUES ({marks})", rows.rows())


def _learn_columns(db: sqlite3.Connection, names: list[str]) -> dict[str, str]:
    """Each carried column as the run first spelt it, as when all files are read at once."""
    known = {name.casefold(): name for name in json.loads(fact(db, "carried columns"))}
    spellings = {name: known.setdefault(name.casefold(), name) for name in names}
    set_fact(db, "carried columns", json.dumps(list(known.values())))
    return spellings
