"""Files and data frames to one frame of dated documents, in which no row vanishes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from storyweave.corpus.cells import VECTOR_TYPE, cell_text, split_lists
from storyweave.corpus.columns import USUAL_NAMES, Columns
from storyweave.corpus.dates import DateOrderError, parse_dates
from storyweave.corpus.errors import InputError
from storyweave.corpus.fingerprints import fingerprints
from storyweave.corpus.formats import BATCH_ROWS, Row
from storyweave.corpus.options import ReadOptions, find_time_zone
from storyweave.corpus.sources import open_sources

__all__ = ["Documents", "ReadOptions", "SkippedRow", "read_documents", "read_labels", "row_fingerprints"]

_DATE = pl.Datetime("us", "UTC")
_DEFAULTS = ReadOptions()
# Where each row came from. Input names are stripped of spaces, so these cannot clash with one.
_FILE, _ROW = " file", " row"


class SkippedRow(NamedTuple):
    file: str
    row: int
    cause: str


@dataclass(frozen=True)
class Documents:
    """`rows` holds id, date, title, text, the four lists and embedding, then the other columns as text."""

    rows: pl.DataFrame  # each list as one string, which is how it is hashed and stored
    skipped: list[SkippedRow]
    origins: pl.DataFrame  # each row's file and row number
    options: ReadOptions

    @cached_property
    def frame(self) -> pl.DataFrame:
        """`rows` with their lists split. As categories, a word takes 4 bytes instead of 16 or more."""
        lists = split_lists().cast(pl.List(pl.Categorical))
        batches = [self.rows.clear(), *self.rows.iter_slices(BATCH_ROWS)]
        return _concat([batch.with_columns(lists) for batch in batches])

    def filter(self, keep: pl.Series) -> "Documents":
        return (
            self
            if keep.all()
            else replace(self, rows=self.rows.filter(keep), origins=self.origins.filter(keep))
        )

    def reject(self, bad: pl.Series, causes: list[str]) -> "Documents":
        """Treat rows as bad ones, for causes that only the caller can see."""
        origins = zip(self.origins.filter(bad).rows(), causes, strict=True)
        skipped = [_skipped(self.options, file, row, cause) for (file, row), cause in origins]
        return replace(self.filter(~bad), skipped=self.skipped + skipped)


def read_documents(sources: Any, options: ReadOptions = _DEFAULTS) -> Documents:
    """Read one or a list of: a file, a folder, "-" for standard input, a pandas or a Polars frame.

    Rows keep their order. One that cannot be used raises InputError or, with `skip_bad_rows`, is listed.
    """
    reader = _Reader(options, Columns(options))
    frame = reader.read(sources)
    origins = frame.select(file=pl.Series(reader.files, dtype=pl.String).gather(frame[_FILE]), row=_ROW)
    return Documents(frame.drop(_FILE, _ROW), reader.skipped, origins, options)


def read_labels(sources: Any, column: str = "story", options: ReadOptions = _DEFAULTS) -> pl.DataFrame:
    """The `id` and `label` of each labelled row. Rows without an id get the one that read_documents gives."""
    frame = _Reader(options, Columns(options, label=column)).read(sources)
    return frame.select("id", label=frame.get_column(column, default=None)).cast(pl.String).drop_nulls()


class _Reader:
    def __init__(self, options: ReadOptions, columns: Columns) -> None:
        self.options = options
        self.columns = columns
        self.files: list[str] = []
        self.skipped: list[SkippedRow] = []

    def read(self, sources: Any) -> pl.DataFrame:
        frames = [self._with_dates(_to_frame([]))]
        for file, rows in open_sources(sources, self.columns, self.options):
            self.files.append(file.encode(errors="replace").decode())  # a name need not be valid Unicode
            frames.append(self._with_dates(_concat([_to_frame(batch) for batch in self._batches(rows)])))
        frame = _concat(frames)
        if frame["date"].count() and not self.columns.label:
            frame = self._reject(frame, frame["date"].is_null(), "no date, although other rows have one")
        frame = self._without_repeats(self._with_ids(self._with_one_length(frame)))
        self.skipped.sort(key=lambda skipped: (self.files.index(skipped.file), skipped.row))
        return frame

    def _batches(self, rows: Iterator[Row]) -> Iterator[list[dict[str, Any]]]:
        """Rows as text under their final column names, a few at a time to bound the Python objects alive."""
        file = len(self.files) - 1
        # Each header's column names in a row without a title or text, and in a row with one.
        headers: dict[tuple[str, ...], tuple[list[str], list[str]]] = {}
        has_tags = False
        batch: list[dict[str, Any]] = []
        for number, row in rows:
            if isinstance(row, str):
                self._skip(file, number, row)
                continue
            header, values = row
            if len(values) != 1 and all(value is None for value in values):  # a frame's empty row
                continue
            if header not in headers:
                headers[header] = self.columns.rename(header), self.columns.rename(header, beside_prose=True)
            names, beside_prose = headers[header]
            if names != beside_prose and _has_prose(names, values):
                names, has_tags = beside_prose, True
            cells: dict[str, Any] = {}
            for written, name, value in zip(header, names, values, strict=True):
                try:
                    text = cell_text(name, value)
                except ValueError as error:
                    self._skip(file, number, f"column {written!r}: {error}")
                    break
                if text is not None or written.strip():  # a trailing separator makes no column
                    cells[name] = text
            else:
                if self.columns.label and cells.get("id"):
                    cells = {name: cells.get(name) for name in ("id", self.columns.label)}
                batch.append(cells | {_FILE: file, _ROW: number})
            if len(batch) == BATCH_ROWS:
                yield batch
                batch = []
        if names := list(dict.fromkeys(name for header in headers for name in header)):
            self.columns.check(self.files[file], names)
            renamed = (name for both in headers.values() for name in both[has_tags])
            self.columns.check_group(self.files[file], renamed)
        if has_tags:
            self.columns.check_tags(self.files[file], names)
        yield batch

    def _with_dates(self, frame: pl.DataFrame) -> pl.DataFrame:
        texts = frame["date"]
        try:
            zone = find_time_zone(self.options.time_zone)
            instants = parse_dates(texts.drop_nulls().to_list(), self.options.date_order, zone)
        except DateOrderError as error:
            row = frame[_ROW].filter(texts == error.text)[0]
            raise InputError(f"{self.files[-1]}, row {row}: {error}.") from None
        dates = pl.Series([instants.get(text) for text in texts.to_list()], dtype=pl.Int64).cast(_DATE)
        unread = texts.is_not_null() & dates.is_null()
        causes = [
            f"cannot read {text[:60]!r} as a date such as 2024-03-05T14:30Z" for text in texts.filter(unread)
        ]
        return self._reject(frame.with_columns(date=dates), unread, causes)

    def _with_one_length(self, frame: pl.DataFrame) -> pl.DataFrame:
        lengths = frame["embedding"].list.len()
        usual = lengths.drop_nulls().mode().max()
        odd = lengths.is_not_null() & lengths.ne_missing(usual)
        causes = [
            f"its embedding has {length} numbers, and others have {usual!s}" for length in lengths.filter(odd)
        ]
        return self._reject(frame, odd, causes)

    @staticmethod
    def _with_ids(frame: pl.DataFrame) -> pl.DataFrame:
        if not frame["id"].has_nulls():
            return frame
        occurrences: Counter[bytes] = Counter()
        ids = frame["id"].to_list()
        for position, fingerprint in enumerate(row_fingerprints(frame)):
            if ids[position] is None:
                occurrences[fingerprint] += 1
                ids[position] = blake2b(
                    b"%b%d" % (fingerprint, occurrences[fingerprint]), digest_size=10
                ).hexdigest()
        return frame.with_columns(id=pl.Series(ids, dtype=pl.String))

    def _without_repeats(self, frame: pl.DataFrame) -> pl.DataFrame:
        shared = frame.filter(frame["id"].is_duplicated())
        if shared.is_empty():
            return frame
        firsts: dict[str, tuple[bytes, int, int]] = {}
        for (id_, file, row), fingerprint in zip(
            shared.select("id", _FILE, _ROW).iter_rows(), row_fingerprints(shared), strict=True
        ):
            first, first_file, first_row = firsts.setdefault(id_, (fingerprint, file, row))
            if fingerprint != first:
                other = f"{self.files[first_file]}, row {first_row}"
                self._skip(file, row, f"the id {id_!r} is already used, with different content, in {other}")
        return frame.filter(frame["id"].is_first_distinct())

    def _reject(self, frame: pl.DataFrame, bad: pl.Series, causes: str | list[str]) -> pl.DataFrame:
        for position, (file, row) in enumerate(frame.select(_FILE, _ROW).filter(bad).iter_rows()):
            self._skip(file, row, causes if isinstance(causes, str) else causes[position])
        return frame.filter(~bad) if bad.any() else frame

    def _skip(self, file: int, row: int, cause: str) -> None:
        self.skipped.append(_skipped(self.options, self.files[file], row, cause))


def _skipped(options: ReadOptions, file: str, row: int, cause: str) -> SkippedRow:
    if not options.skip_bad_rows:
        raise InputError(f"{file}, row {row}: {cause}. Correct it, or give --skip-bad-rows.")
    return SkippedRow(file, row, cause)


def _has_prose(names: list[str], values: Sequence[Any]) -> bool:
    cells = zip(names, values, strict=True)
    return any(
        name in ("title", "text") and isinstance(value, str) and value.strip() for name, value in cells
    )


def _to_frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    names = dict.fromkeys([*USUAL_NAMES, _FILE, _ROW, *(name for row in rows for name in row)])
    frame = pl.DataFrame(
        {name: [row.get(name) for row in rows] for name in names},
        schema={name: pl.Int64 if name in (_FILE, _ROW) else pl.String for name in names},
    )
    return frame.with_columns(embedding=_unpack_vectors(frame["embedding"]))


def _unpack_vectors(packed: pl.Series) -> pl.Series:
    vectors = [
        text and pl.Series(np.frombuffer(bytes.fromhex(text), VECTOR_TYPE)) for text in packed.to_list()
    ]
    return pl.Series(vectors, dtype=pl.List(pl.Float32))


def _concat(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal", rechunk=False)


def row_fingerprints(frame: pl.DataFrame) -> list[bytes]:
    """A hash of all that each row holds, but for its id."""
    return fingerprints(frame, [name for name in frame.columns if name not in ("id", _FILE, _ROW)])
