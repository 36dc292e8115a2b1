"""Paths, folders, standard input and data frames to named streams of rows."""

import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from storyweave.corpus.columns import Columns
from storyweave.corpus.errors import InputError
from storyweave.corpus.formats import Row, file_rows, frame_rows
from storyweave.corpus.options import ReadOptions

# Hidden files, Spark's markers, Excel's locks and notes. Anything else in a folder is read or refused.
_NOT_DATA = re.compile(
    r"\..*|_SUCCESS|__MACOSX|~\$.*|(readme|licen[cs]e)(\..*)?|.*\.md|thumbs\.db|desktop\.ini", re.I
)


def open_sources(sources: Any, columns: Columns, options: ReadOptions) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each source's name and rows, to be consumed before the next. A file named twice is read once."""
    seen = set()
    for position, source in enumerate(
        sources if isinstance(sources, list | tuple | Iterator) else [sources], 1
    ):
        if isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(source, "itertuples"):
            yield f"data frame {position}", frame_rows(source)
        elif not isinstance(source, str | os.PathLike):
            raise InputError(
                f"Cannot read a {type(source).__name__}. Give paths, or pandas or Polars frames."
            )
        elif source == "-":
            yield (
                "standard input",
                file_rows("standard input", io.BytesIO(sys.stdin.buffer.read()), columns, options),
            )
        else:
            try:
                for path in _files(Path(source).expanduser()):
                    if path.resolve() not in seen:
                        seen.add(path.resolve())
                        with path.open("rb") as stream:
                            seekable = stream if stream.seekable() else io.BytesIO(stream.read())
                            yield str(path), file_rows(str(path), seekable, columns, options)
            except OSError as error:
                raise InputError(f"{error.filename or source}: {error.strerror}.") from None


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    # Numbers sort by value, so that undated part-2 comes before part-10.
    for child in sorted(
        path.iterdir(), key=lambda child: (re.sub(r"\d+", lambda n: n[0].zfill(20), child.name), child.name)
    ):
        if not _NOT_DATA.fullmatch(child.name):
            yield from _files(child)
