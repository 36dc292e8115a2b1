"""Each file format, and each kind of data frame, to numbered rows of raw values."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any, cast

import polars as pl

from storyweave.corpus.cells import MAX_CHARACTERS, TOO_DEEP, TOO_LONG
from storyweave.corpus.columns import Columns
from storyweave.corpus.errors import InputError
from storyweave.corpus.options import ReadOptions

# A row's number, with its column names and values, or with the reason why it has none.
Row = tuple[int, tuple[tuple[str, ...], Sequence[Any]] | str]

BATCH_ROWS = 2000
_HEADER_ROWS = 50
_SAMPLE_BYTES = 200_000
_SEPARATORS = ",;\t|"
_WRAPPERS = (
    "articles",
    "data",
    "docs",
    "documents",
    "entries",
    "items",
    "news",
    "posts",
    "records",
    "results",
)


def file_rows(file: str, stream: IO[bytes], columns: Columns, options: ReadOptions) -> Iterator[Row]:
    """The first bytes tell the format, since standard input has no name and names are often wrong."""
    try:
        if _head(stream, 2) == b"\x1f\x8b":
            stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            if _head(stream, 4) in (b"PAR1", b"PK\x03\x04"):  # their readers would bypass the wrapper
                stream = io.BytesIO(stream.read())
        if _head(stream, 4) == b"PAR1":
            yield from frame_rows(pl.scan_parquet(stream))
        elif _head(stream, 4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            yield from _sheet_rows(file, stream, columns, options)
        else:
            yield from _text_rows(file, stream, columns, options)
    except UnicodeError as error:
        raise InputError(f"{file}: {error}. Name the file's encoding with --encoding.") from None
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise InputError(f"{file}: the file is damaged or incomplete ({error}).") from None


def frame_rows(frame: Any) -> Iterator[Row]:
    if isinstance(frame, pl.LazyFrame):
        names = frame.collect_schema().names()
        batches = frame.collect_batches(chunk_size=BATCH_ROWS)
        rows = chain.from_iterable(batch.iter_rows() for batch in batches)
    elif isinstance(frame, pl.DataFrame):
        names, rows = frame.columns, chain(frame.iter_rows())
    else:
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)  # dates and ids are often the index
        names = frame.columns
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    header = tuple(map(str, names))
    return ((number, (header, values)) for number, values in enumerate(rows, 1))


def _head(stream: IO[Any], size: int) -> Any:
    head = stream.read(size)
    stream.seek(0)
    return head


def _is_blank(cells: Sequence[Any]) -> bool:
    return not any(str(cell).strip() for cell in cells)


def _sheet_rows(file: str, stream: IO[bytes], columns: Columns, options: ReadOptions) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(
            f"{file}: not a readable workbook ({error}). If it is an archive, unpack it."
        ) from None
    chosen = [name for name in sheets if (name == options.sheet if options.sheet else sheets[name].height)]
    if len(chosen) > 1 or (options.sheet and not chosen):
        raise InputError(f"{file}: choose one of the sheets {', '.join(map(repr, sheets))} with --sheet.")
    for name in chosen:
        if table := sheets[name].to_python(skip_empty_area=False):
            top = [tuple(map(str, cells)) for cells in table[:_HEADER_ROWS]]
            above = columns.find_header(top)
            columns.check(file, top[above])
            for number, cells in enumerate(table[above + 1 :], above + 2):
                if not _is_blank(cells):
                    yield number, (top[above], cells)


def _text_rows(file: str, stream: IO[bytes], columns: Columns, options: ReadOptions) -> Iterator[Row]:
    encoding = options.encoding or _find_encoding(stream)
    if encoding is None:
        raise InputError(f"{file}: not CSV, JSON, Parquet or xlsx. If it is text, give its --encoding.")
    with io.TextIOWrapper(cast(Any, stream), encoding, "surrogateescape") as text:
        top = [line.lstrip("\ufeff") for line in islice(text, _HEADER_ROWS)]
        lines = chain(top, text)
        first = next((line.strip() for line in top if line.strip()), "")
        if re.match(r"\[\s*($|[{\[\]])", first):
            yield from _json_rows(file, "".join(lines), columns)
        elif re.search(r"\.(jsonl|ndjson)(\.gz)?$", file.lower()) or (first[:1], first[-1:]) == ("{", "}"):
            yield from _json_lines_rows(lines, columns)
        elif first.startswith("{") or re.search(r"\.json(\.gz)?$", file.lower()) and first:
            yield from _json_rows(file, "".join(lines), columns)
        elif first:
            yield from _csv_rows(file, top, text, columns, options)
        elif any(line.strip() for line in text):
            raise InputError(f"{file}: the first {_HEADER_ROWS} lines are blank. Remove them.")


def _find_encoding(stream: IO[bytes]) -> str | None:
    # Only bytes beyond ASCII tell encodings apart, and the first may come late in a file.
    # Blocks end with a line, not inside a character.
    blocks = iter(lambda: stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii()), None)
    stream.seek(0)
    sample = sample or _head(stream, _SAMPLE_BYTES)
    if _is_plainly_utf8(sample):
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, max_bytes=2 * _SAMPLE_BYTES, prefer_superset=True)
    if found["encoding"] is None or found["encoding"].lower().startswith(("utf", "ascii")):
        return found["encoding"]
    from ftfy.badness import is_bad

    # One stray byte makes chardet rule out UTF-8. ftfy knows how UTF-8 looks when read as a code page.
    code_page = found["encoding"] if found["confidence"] > chardet.MINIMUM_THRESHOLD else "cp1252"
    return "utf-8" if is_bad(sample.decode(code_page, "ignore")) else found["encoding"]


def _is_plainly_utf8(sample: bytes) -> bool:
    """Control bytes may mean UTF-16, ISO-2022 or no text at all."""
    try:
        sample.decode()
    except UnicodeDecodeError:
        return False
    return not re.search(rb"[\x00-\x08\x0b-\x0c\x0e-\x1f]", sample)


def _csv_rows(
    file: str, top: list[str], rest: Iterable[str], columns: Columns, options: ReadOptions
) -> Iterator[Row]:
    between = f"[{re.escape(options.separator or _SEPARATORS)}]"
    above = columns.find_header([re.split(between, line.strip()) for line in top])
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    separator = options.separator or _find_separator(top[above])
    reader = csv.reader(
        chain(top[above:], rest),
        delimiter=separator,
        quotechar=options.quote or None,
        quoting=csv.QUOTE_MINIMAL if options.quote else csv.QUOTE_NONE,
        skipinitialspace=separator != " ",
        strict=True,  # otherwise a stray quotation mark swallows the rows after it
    )
    header: tuple[str, ...] = ()
    while True:
        number = above + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cause = f"broken quoting ({error}). If quotation marks are ordinary text here, give --quote ''"
            cause = f"a cell is {TOO_LONG}" if "limit" in str(error) else cause
            if not header or "limit" in str(error) or above + reader.line_num > number:
                # Nobody can tell where the next row starts, so this one cannot be skipped.
                raise InputError(f"{file}, row {number}: {cause}.") from None
            yield number, cause
            continue
        if not header:
            header = tuple(cells)
            columns.check(file, header)
        elif _is_blank(cells) and not len(cells) == len(header) == 1:  # alone, "" is an empty text
            continue
        elif len(header) > 1 and tuple(cells) == header:
            yield number, "the header again, as when files are joined"
        elif len(cells) == len(header):
            yield number, (header, cells)
        else:
            yield number, f"the header has {len(header)} cells and this row has {len(cells)}"


def _find_separator(header: str) -> str:
    if plain := re.fullmatch(rf"\w+([{_SEPARATORS}])\w+(?:\1\w+)*\r?\n?", header):
        return plain[1]
    from clevercsv import Detector  # slow to import

    # The header alone, because prose is full of commas. A single column is split by a character no text has.
    dialect = Detector().detect(header[:10_000].replace("\0", ""), delimiters=list(_SEPARATORS))
    return (dialect and dialect.delimiter) or "\x1e"


def _json_lines_rows(lines: Iterable[str], columns: Columns) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.isspace() or not line:
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield number, _json_fault(error)
        else:
            yield from (_object_row(number, item) for item in _unwrap(value, columns))


def _json_rows(file: str, text: str, columns: Columns) -> Iterator[Row]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{file}{line}: {_json_fault(error)}.") from None
    items = value if isinstance(value, list) else _unwrap(value, columns)
    return (_object_row(number, item) for number, item in enumerate(items, 1))


def _json_fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON at column {error.colno} ({error.msg})"
    return TOO_DEEP if isinstance(error, RecursionError) else str(error)


def _unwrap(value: Any, columns: Columns) -> list[Any]:
    """The documents in a web service's answer, such as {"articles": [...]}; otherwise the value."""
    for key, items in value.items() if isinstance(value, dict) else ():
        if key in _WRAPPERS and isinstance(items, list):
            if any(isinstance(item, dict) and columns.has_content(item) for item in items):
                return items
            if not items and not columns.roles(value):
                return []
    return [value]


def _object_row(number: int, value: Any) -> Row:
    return number, (tuple(value), list(value.values())) if isinstance(value, dict) else "not a JSON object"
