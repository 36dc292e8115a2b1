"""A column of dates, as people write them, to microseconds since 1970 in UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal

from storyweave.corpus.options import DATE_ORDERS

_UNIX_ORIGIN = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_SPREADSHEET_ORIGIN = datetime(1899, 12, 30)
# Unix time: the power of ten from its unit to microseconds, by its number of digits.
_UNIX_SCALES = {9: 6, 10: 6, 12: 3, 13: 3, 16: 0, 19: -3}
# RFC 822's names and a few more that have only one meaning; IST and BST have several.
_ZONE_HOURS = {"UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

_NUMBER = re.compile(r"(\d+)(\.\d+)?")
_COMPACT = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class DateOrderError(ValueError):
    """The column does not settle whether the day or the month comes first."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"the date {text!r} {cause}")
        self.text = text


def parse_dates(texts: Iterable[str], order: str | None, zone: tzinfo) -> dict[str, int | None]:
    """The instant of each of a column's distinct texts; None where it is not a date."""
    instants: dict[str, int | None] = dict.fromkeys(texts)
    order = order or _decide_order(instants)
    for text in instants:
        with suppress(ValueError, ArithmeticError):
            moment = _parse(text, order)
            if 1000 <= moment.year < 3000:  # beyond lie placeholders such as 0001-01-01 and 9999-12-31
                moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
                instants[text] = (moment - _UNIX_ORIGIN) // _MICROSECOND
    return instants


def _decide_order(texts: Iterable[str]) -> str:
    readings = {}
    orders = list(DATE_ORDERS)
    for text in texts:
        numbers = None if _ISO.match(text) else _THREE_NUMBERS.search(text)
        if numbers and (days := _readings(numbers)):
            readings[text] = days
            orders = [order for order in orders if order in days]
            if not orders:
                raise DateOrderError(text, "has day and month in another order than the dates before it")
    for text, days in readings.items():
        if len({days[order] for order in orders}) > 1:
            choices = " or ".join(f"--date-order {order} for {days[order]:%d %B %Y}" for order in orders)
            raise DateOrderError(text, f"is ambiguous. Give {choices}")
    return orders[0]


def _readings(numbers: re.Match[str]) -> dict[str, date]:
    """The day that three numbers mean under each order that gives one."""
    parts = numbers.group(1, 3, 4)
    days = {}
    for order in DATE_ORDERS:
        year, month, day = (parts[("ymd" if len(parts[0]) == 4 else order).index(part)] for part in "ymd")
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
        if len(year) > 1:
            with suppress(ValueError):
                days[order] = date(century + int(year), int(month), int(day))
    return days


def _parse(text: str, order: str) -> datetime:
    if number := _NUMBER.fullmatch(text):
        return _parse_number(text, digits=len(number[1]))
    if _ISO.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if numbers := _THREE_NUMBERS.search(text):
        # Spelling out the month leaves dateutil no day and month to swap.
        day = _readings(numbers).get(order)
        if day is None:
            raise ValueError(text)
        text = (
            f"{day.day} {_MONTHS[day.month - 1]} {day.year} {text[: numbers.start()]} {text[numbers.end() :]}"
        )
    return _parse_words(text)


def _parse_number(text: str, digits: int) -> datetime:
    if _COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    if digits == 5:
        return _SPREADSHEET_ORIGIN + timedelta(seconds=round(float(text) * 86_400))
    if digits in _UNIX_SCALES or not float(text):
        return _UNIX_ORIGIN + int(Decimal(text).scaleb(_UNIX_SCALES.get(digits, 0))) * _MICROSECOND
    raise ValueError(text)


def _parse_words(text: str) -> datetime:
    from dateutil.parser import parse

    if not any(month in text.lower() for month in _MONTHS):
        raise ValueError(text)
    # dateutil reads GMT+2 as POSIX does, two hours behind; JavaScript adds the zone's name in brackets.
    text = re.sub(r"(GMT|UTC)(?=[+-]\d)|\([A-Za-z ]+\)$", " ", text)
    # It also fills in a missing year or day from the default, which shows as a difference between two.
    first, second = (parse(text, default=datetime(2000 + 4 * day, 1, day), tzinfos=_zone) for day in (1, 2))
    if first != second:
        raise ValueError(text)
    return first


def _zone(name: str | None, seconds: int | None) -> tzinfo | None:
    if seconds is not None:
        return timezone(timedelta(seconds=seconds))
    if name and name not in _ZONE_HOURS:
        raise ValueError(name)
    return timezone(timedelta(hours=_ZONE_HOURS[name])) if name else None
