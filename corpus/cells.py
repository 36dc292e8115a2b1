"""One value, as any format holds it, to text. Unusable values raise ValueError with the cause."""

import ast
import json
import re
import unicodedata
from datetime import date, time
from typing import Any

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.columns import USUAL_NAMES

MAX_CHARACTERS = 5_000_000
MAX_NESTING = 50
TOO_LONG = f"longer than the limit of {MAX_CHARACTERS:,} characters"
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
# Lists travel as one string, joined by this: Polars splits far faster than it takes Python lists.
WORD_BREAK = "\x1f"
VECTOR_TYPE = np.dtype("<f4")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # as the "surrogateescape" handler leaves one
_NESTED = (list, tuple, dict, np.ndarray)


def cell_text(column: str, value: Any) -> str | None:
    """The value as text; None where it is missing or blank."""
    if column == "embedding":
        return _packed_vector(value)
    if column in CHANNELS:
        text = _joined_words(value)
    elif isinstance(value, str):
        text = (value if column == "id" else unicodedata.normalize("NFC", value)).strip() or None
    elif isinstance(value, _NESTED) and column in USUAL_NAMES:
        raise ValueError("a list or an object where one value is expected")
    elif column == "id" and isinstance(value, float) and abs(value) >= 1e15:
        raise ValueError(f"the number {value} may have lost digits; save ids as text")
    else:
        text = _as_text(value)
    if text and len(text) > MAX_CHARACTERS:
        raise ValueError(TOO_LONG)
    if text and not text.isascii():
        if stray := _STRAY_BYTE.search(text):
            byte = ord(stray[0]) - 0xDC00
            raise ValueError(f"the byte 0x{byte:02X} is not valid in the file's encoding (see --encoding)")
        text.encode()  # JSON can hold half of a surrogate pair, which a frame cannot
    return text


def _as_text(value: Any) -> str | None:
    if isinstance(value, _NESTED):
        return json.dumps(_limited(value, MAX_NESTING), ensure_ascii=False, default=str)
    if value is None or value != value:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():  # spreadsheets and pandas hold 7 as 7.0
        return str(int(value))
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _limited(value: Any, levels: int) -> Any:
    if not isinstance(value, _NESTED):
        return value.item() if isinstance(value, np.generic) else value
    if not levels:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        return {str(key): _limited(item, levels - 1) for key, item in value.items()}
    return [_limited(item, levels - 1) for item in value]


def _packed_vector(value: Any) -> str | None:
    """The numbers as VECTOR_TYPE in hexadecimal, which is the same for every format that can hold them."""
    if not isinstance(value, _NESTED):
        value = (_as_text(value) or "[]").strip() or "[]"
        if len(value) > MAX_CHARACTERS:
            raise ValueError(TOO_LONG)
    try:
        if isinstance(value, str):  # pandas writes an array without commas
            inside = value[1:-1] if (value[0], value[-1]) == ("[", "]") else "?"
            value = [float(number) for number in inside.split("," if "," in inside else None)]
        numbers = np.asarray(value)
        if numbers.ndim != 1 or numbers.dtype.kind not in "fiu":
            raise ValueError
    except ValueError:
        raise ValueError(f"{str(value)[:40]!r} is not a list of numbers such as [0.12, -0.5]") from None
    if not (np.abs(numbers, dtype=float) <= np.finfo(VECTOR_TYPE).max).all():
        raise ValueError("a value is not a number, is infinite or is too large")
    return (numbers.astype(VECTOR_TYPE) + 0).tobytes().hex() or None  # adding 0 turns -0.0 into 0.0


def _joined_words(value: Any) -> str | None:
    if not isinstance(value, _NESTED):
        text = (_as_text(value) or "").strip()
        if not text:
            return None
        value = _split_words(text)
    if isinstance(value, dict):
        raise ValueError("an object where a list of words is expected")
    try:
        words, joined = value, WORD_BREAK.join(value)
    except TypeError:
        words = None
    if words is None or not all(words):
        words = _as_words(value)
        joined = WORD_BREAK.join(words)
    if len(words) and joined.count(WORD_BREAK) != len(words) - 1:
        raise ValueError("a word contains the control character U+001F")
    return joined


def split_lists() -> pl.Expr:
    """The four columns of joined words, as lists."""
    joined = pl.col(CHANNELS)
    return pl.when(joined != "").then(joined.str.split(WORD_BREAK)).when(joined == "").then([])


def joined_lists() -> pl.Expr:
    """The inverse of `split_lists`, for whichever of the four columns are split."""
    return (
        (pl.selectors.by_name(CHANNELS) & pl.selectors.list()).cast(pl.List(pl.String)).list.join(WORD_BREAK)
    )


def _as_words(items: Any) -> list[str]:
    if any(isinstance(item, _NESTED) for item in items):
        raise ValueError("a list or an object where a word is expected")
    return list(filter(None, map(_as_text, items)))


def _split_words(text: str) -> list[Any]:
    if not text.startswith("["):
        return [word.strip() for word in re.split("[;|]" if re.search("[;|]", text) else ",", text)]
    try:
        if re.search(r"'\s+'", text) and "'," not in text:  # NumPy's form, which Python reads as one word
            raise ValueError
        # pandas writes lists in Python's notation.
        return list(ast.literal_eval(text) if re.search(r"^\['|, '", text) else json.loads(text))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise ValueError(f'{text[:40]!r} is not a list such as ["a", "b"]') from None
