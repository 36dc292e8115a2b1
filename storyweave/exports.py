"""The tables and the explorer as files beside the database."""

import io
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from storyweave.corpus.errors import InputError
from storyweave.corpus.spreadsheet import defuse_formulas
from storyweave.database import RunError
from storyweave.exploring import explorer
from storyweave.tables import TABLES, Tables

FORMATS = ("csv", "parquet", "json")
REPORT = "report.html"
Formats = str | Iterable[str]


def check_formats(formats: Formats) -> list[str]:
    formats = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    if unknown := [name for name in formats if name not in FORMATS]:
        raise InputError(f"Cannot export {unknown[0]!r}. The formats are {', '.join(FORMATS)}.")
    return formats


def existing_exports(folder: Path) -> list[Path]:
    names = [*(f"{table}.{name}" for table in TABLES for name in FORMATS), REPORT]
    return [folder / name for name in names if (folder / name).exists()]


def formats_in_use(folder: Path) -> list[str]:
    return [name for name in FORMATS if name == "csv" or (folder / f"{TABLES[0]}.{name}").exists()]


@contextmanager
def staged_exports(db: sqlite3.Connection, folder: Path, formats: list[str]) -> Iterator[list[Path]]:
    """Write the files under hidden names, and give them their own once the body has succeeded.

    The body commits, so a full disk stops a job before either the database or a file has changed.
    """
    staged = {}
    try:
        for name, write in _writers(Tables(db), formats) if formats else ():
            path = folder / name
            staged[path] = folder / f".{name}.partial"
            try:
                with staged[path].open("wb") as stream:
                    write(stream)
                    stream.flush()
                    os.fsync(stream.fileno())
            except (OSError, pl.exceptions.PolarsError) as error:
                raise RunError(f"Cannot write {path}: {error}.") from error
        yield list(staged)
        for path, hidden in staged.items():
            hidden.replace(path)
    finally:
        for hidden in staged.values():
            hidden.unlink(missing_ok=True)


def _writers(
    tables: Tables, formats: list[str]
) -> Iterator[tuple[str, Callable[[io.BufferedWriter], object]]]:
    for table in tables.exported:
        frame = getattr(tables, table)
        for name in formats:
            yield f"{table}.{name}", partial(write_table, frame, file_format=name)
    page = explorer(tables)
    yield REPORT, lambda stream: stream.write(page)


def write_table(table: pl.DataFrame, stream: io.BytesIO | io.BufferedWriter, file_format: str) -> None:
    if file_format == "parquet":
        table.write_parquet(stream)
    elif file_format == "json":
        table.write_json(stream)
    else:
        flat = pl.DataFrame([c.list.join("; ").replace("", None) if c.dtype == pl.List else c for c in table])
        defuse_formulas(flat).write_csv(stream, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
