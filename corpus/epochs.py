"""Documents to numbered epochs, and the order in which the models see them."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl

from storyweave.corpus.columns import CONTENT
from storyweave.corpus.errors import InputError
from storyweave.corpus.fingerprints import fingerprints
from storyweave.corpus.options import find_time_zone

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_UNITS = {"m": timedelta(minutes=1), "h": _HOUR, "d": _DAY, "w": 7 * _DAY}
_ORIGIN = datetime(1969, 12, 29)  # a Monday


@dataclass(frozen=True)
class Epochs:
    """A numbering of epochs that does not depend on the data. Consecutive epochs differ by 1."""

    length: str = "1d"
    time_zone: str = "UTC"  # in which days start
    batch_size: int | None = None  # for undated documents only: how many make an epoch

    def __post_init__(self) -> None:
        find_time_zone(self.time_zone)
        self._span()
        if self.batch_size is not None and self.batch_size < 1:
            raise InputError(f"--batch-size must be 1 or more, not {self.batch_size}.")

    def number(self, documents: pl.DataFrame, earlier_documents: int = 0) -> pl.Series:
        """Each document's epoch. Undated ones continue the batches of a run's `earlier_documents`."""
        dates = documents["date"].alias("epoch")
        if self.batch_size is not None:
            if dates.count():
                raise InputError("The documents have dates, so --batch-size does not apply. Use --epoch.")
            return pl.Series(
                "epoch", (earlier_documents + np.arange(len(dates), dtype=np.int64)) // self.batch_size
            )
        if dates.has_nulls():
            raise InputError(
                "The documents have no dates. Name their date column with --date-column, "
                "or give --batch-size to read them in order, that many to an epoch."
            )
        span = self._span()
        clock = dates.dt.convert_time_zone(self.time_zone).dt.replace_time_zone(None)
        if isinstance(span, int):
            return ((clock.dt.year().cast(pl.Int64) - 1970) * 12 + clock.dt.month() - 1) // span
        elapsed = dates - self._steady_origin() if span <= _HOUR else clock - _ORIGIN
        return elapsed.dt.total_microseconds() // (span // timedelta(microseconds=1))

    def start(self, epoch: int) -> str:
        """The ISO date at which an epoch starts, or the time if it is not whole days; a batch's number."""
        epoch, span, zone = int(epoch), self._span(), find_time_zone(self.time_zone)
        if self.batch_size is not None:
            return str(epoch)
        if isinstance(span, int):
            years, months = divmod(epoch * span, 12)
            return date(1970 + years, 1 + months, 1).isoformat()
        if not span % _DAY:
            return (_ORIGIN + epoch * span).date().isoformat()
        origin = self._steady_origin() if span <= _HOUR else _ORIGIN.replace(tzinfo=zone)
        return (origin + epoch * span).astimezone(UTC).astimezone(zone).isoformat()

    def _span(self) -> timedelta | int:
        """The length as a duration, or in calendar months."""
        if parts := re.fullmatch(r"([1-9]\d{0,3}) ?(mo|[mhdw])", self.length.strip()):
            if parts[2] == "mo":
                return int(parts[1])
            span = int(parts[1]) * _UNITS[parts[2]]
            if not span % _HOUR or not _HOUR % span:  # any other would run backwards when clocks go back
                return span
        raise InputError(
            f"Cannot use --epoch {self.length!r}. Give a length such as 30m, 6h, 1d, 1w or 1mo; "
            "minutes must divide an hour."
        )

    def _steady_origin(self) -> datetime:
        """Epochs of an hour or less count elapsed time, as the clock repeats or skips whole ones."""
        offset = find_time_zone(self.time_zone).utcoffset(datetime(2020, 1, 1)) or timedelta()
        return _ORIGIN.replace(tzinfo=UTC) - offset % _HOUR


def canonical_order(documents: pl.DataFrame, epochs: pl.Series) -> np.ndarray:
    """Row positions by epoch, date, a hash of the content, then id; undated rows keep their order.

    Only documents that the models cannot tell apart are ordered by id, and carried columns play no part.
    """
    if documents["date"].has_nulls():
        return np.arange(len(documents), dtype=np.int64)
    evidence = [name for name in documents.columns if name in (*CONTENT, "embedding")]
    content = pl.Series(fingerprints(documents, evidence), dtype=pl.Binary)
    keys = documents.select("date", "id").with_columns(epoch=epochs, content=content)
    return keys.select(pl.arg_sort_by("epoch", "date", "content", "id").cast(pl.Int64)).to_series().to_numpy()
