"""What a user can say about the input, where it cannot be told from the files."""

import io
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from storyweave.corpus.errors import InputError

DATE_ORDERS = ("dmy", "mdy", "ymd")
WORD_SOURCES = ("text", "lists")


@dataclass(frozen=True)
class ReadOptions:
    """None means: recognise it. Error messages name each field as a flag, such as --date-column."""

    id_column: str | None = None
    date_column: str | None = None
    title_column: str | None = None
    text_column: str | None = None
    embedding_column: str | None = None
    words: str | None = None  # one of WORD_SOURCES, for a row that has both
    date_order: str | None = None  # one of DATE_ORDERS, for dates such as 05/03/2024
    time_zone: str = "UTC"  # of dates that state none
    encoding: str | None = None
    separator: str | None = None
    quote: str = '"'  # empty where quotation marks are ordinary text
    sheet: str | None = None
    skip_bad_rows: bool = False
    group_by: str | None = None  # the run's own choice: a column that every source must have

    def __post_init__(self) -> None:
        find_time_zone(self.time_zone)
        for flag, value, choices in (
            ("--words", self.words, WORD_SOURCES),
            ("--date-order", self.date_order, DATE_ORDERS),
        ):
            if value not in (None, *choices):
                raise InputError(f"{flag} must be one of {', '.join(choices)}, not {value!r}.")
        if self.separator == r"\t":  # a real tab is hard to type in a shell
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in self.quote + "\r\n"):
            raise InputError(f"--separator must be one character such as ';', not {self.separator!r}.")
        if len(self.quote) > 1:
            raise InputError(f"--quote must be one character or empty, not {self.quote!r}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"Unknown --encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def find_time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"Unknown --time-zone {name!r}. Give a name such as UTC or Europe/Berlin.") from None
