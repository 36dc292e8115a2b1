"""The tables as files beside the database."""

import io
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from storyweave.corpus.errors import InputError
from storyweave.corpus.spreadsheet import defuse_formulas
from storyweave.database import RunError
from storyweave.tables import TABLES, Tables

FORMATS = ("csv", "parquet", "json")
Formats = str | Iterable[str]


def check_formats(formats: Formats) -> list[str]:
    formats = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    if unknown := [name for name in formats if name not in FORMATS]:
        raise InputError(f"Cannot export {unknown[0]!r}. The formats are {', '.join(FORMATS)}.")
    return formats


def existing_exports(folder: Path) -> list[Path]:
    return [path for table in TABLES for name in FORMATS if (path := folder / f"{table}.{name}").exists()]


def formats_in_use(folder: Path) -> list[str]:
    return [name for name in FORMATS if name == "csv" or (folder / f"{TABLES[0]}.{name}").exists()]


@contextmanager
def staged_exports(db: sqlite3.Connection, folder: Path, formats: list[str]) -> Iterator[list[Path]]:
    """Write the tables under hidden names, and give them their own once the body has succeeded.

    The body commits, so a full disk stops a job before either the database or a table has changed.
    """
    tables, staged = Tables(db), {}
    try:
        for table in tables.exported if formats else ():
            frame = getattr(tables, table)
            for name in formats:
                path = folder / f"{table}.{name}"
                staged[path] = folder / f".{path.name}.partial"
                try:
                    with staged[path].open("wb") as stream:
                        write_table(frame, stream, name)
                        stream.flush()
                        os.fsync(stream.fileno())
                except (OSError, pl.exceptions.PolarsError) as error:
                    raise RunError(f"Cannot write {path}: {error}.") from error
        yield list(staged)
        for path, partial in staged.items():
            partial.replace(path)
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)


def write_table(table: pl.DataFrame, stream: io.BytesIO | io.BufferedWriter, file_format: str) -> None:
    if file_format == "parquet":
        table.write_parquet(stream)
    elif file_format == "json":
        table.write_json(stream)
    else:
        flat = pl.DataFrame([c.list.join("; ").replace("", None) if c.dtype == pl.List else c for c in table])
        defuse_formulas(flat).write_csv(stream, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
