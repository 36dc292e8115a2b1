"""The SQLite file of a run: opening it, locking it, and saying what is wrong with it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from storyweave.corpus.errors import InputError

DATABASE = "run.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"StWv")
_PATIENCE_SECONDS = 60  # for a reader to finish, or for a writer to commit
_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY")
_PAGE_BYTES = 16384  # with one article to a page, half of the file would be empty
_FETCH_ROWS = 4000
AMONG = "IN (SELECT value FROM json_each(?))"  # its parameter is `listed`


class RunError(InputError):
    """A stored run cannot be opened or written. The message names it and the cause."""


@contextmanager
def connect(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection inside a transaction. Whatever is not committed on leaving is undone."""
    if not create and not path.is_file():
        raise RunError(f"{path.parent} holds no finished run. Make or finish one with `storyweave fit`.")
    with _explained(path), closing(sqlite3.connect(path, _PATIENCE_SECONDS)) as db:
        if create:
            db.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES};"
                f"BEGIN; PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
                + files("storyweave").joinpath("schema.sql").read_text()
            )
        else:
            db.execute("PRAGMA cache_spill = OFF")  # so that readers are shut out only during the commit
            db.execute("BEGIN")
        if scalar(db, "PRAGMA application_id") != _APPLICATION_ID:
            raise sqlite3.DatabaseError("not a storyweave database")
        if (version := scalar(db, "PRAGMA user_version")) > FORMAT_VERSION:
            raise RunError(
                f"{path} is from a newer version of storyweave (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade storyweave."
            )
        yield db


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """SQLite's own lock on an empty file: it is portable, and the system frees it if the process dies."""
    with _explained(folder), closing(sqlite3.connect(folder / ".lock", timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            raise RunError(f"Another process is writing {folder}. Try again when it has finished.") from None
        yield


def move_into_place(finished: Path, path: Path) -> None:
    # A killed update leaves a journal, which must be played back into the old file and never the new one.
    with suppress(RunError), connect(path):
        pass
    Path(f"{path}-journal").unlink(missing_ok=True)
    finished.replace(path)


def check_pages(db: sqlite3.Connection) -> None:
    """Look for damage in the whole file, which takes time in proportion to its size."""
    if (verdict := scalar(db, "PRAGMA quick_check(1)")) != "ok":
        raise sqlite3.DatabaseError(" ".join(verdict.split()))


def scalar(db: sqlite3.Connection, query: str, *parameters: Any) -> Any:
    row = db.execute(query, parameters).fetchone()
    return row and row[0]


def select(db: sqlite3.Connection, schema: dict[str, Any], source: str, *parameters: Any) -> pl.DataFrame:
    """The columns in `schema`, from `source`: the rest of a query after FROM."""
    cursor = db.execute(f"SELECT [{'], ['.join(schema)}] FROM {source}", parameters)
    batches = iter(lambda: cursor.fetchmany(_FETCH_ROWS), [])
    frames = [pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col") for rows in batches]
    return pl.concat(frames, rechunk=True) if frames else pl.DataFrame(schema=schema)


def listed(values: list[Any] | np.ndarray | pl.Series) -> str:
    if isinstance(values, pl.Series):
        return json.dumps(values.to_list())
    return json.dumps(values if isinstance(values, list) else values.tolist())


def fact(db: sqlite3.Connection, name: str) -> str:
    if (value := scalar(db, "SELECT value FROM facts WHERE name = ?", name)) is None:
        raise sqlite3.DatabaseError(f"no record of its {name}")
    return value


def set_fact(db: sqlite3.Connection, name: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
            raise RunError(f"Cannot use {path}: {error}. Check its disk, permissions and readers.") from error
        raise RunError(f"{path} is damaged ({error}). Restore it from a backup, or fit again.") from error
