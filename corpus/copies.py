"""Retweets and wire copies. Stored keys propose pairs, and their texts decide. docs/runs.md has the rule."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.formats import BATCH_ROWS

# Lengths are in bytes of normalised UTF-8, so that a Chinese character weighs as much as three letters.
OPENING = 40  # the least that a cut-off text must keep
LONG = 700  # from here on, a text can differ a little from its original
PIECE, MOST_NEW_PIECES, MOST_NEW_SHARE = 16, 6, 0.1
LEAST_KEPT = 0.6  # of a long text, once trimmed
_SAMPLES, _SHARED_SAMPLES = 16, 3
_CANDIDATES = 4  # the latest originals under each key; boilerplate must not make the search quadratic
_KEY = np.dtype("<i8")
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)

# A link ends where ASCII does, as Chinese puts no space after one.
_LINK = r"(?:https?://|www\.|pic\.twitter\.com/)[!-~]*"
_HALF_LINK = r"(?-u:\b)h(?:t(?:t(?:ps?:?/?)?)?)?\s*(…|\.\.\.)\s*$"
_CREDIT = r"(?-u:\b)(?:rt|via)[\s\p{Cf}]*@[a-z0-9_]+"
_CUT_OFF = rf"(?:…|\.\.\.)(?:[\s\p{{P}}]|{_LINK}|{_CREDIT})*$"
# Punctuation, spaces and controls. Those in ASCII are too many for a regular expression to be quick.
_ASCII_MARKS = bytes(code for code in range(128) if unicodedata.category(chr(code))[0] in "PZC")
_OTHER_MARKS = r"[\p{P}\p{Z}\p{C}--\p{ASCII}]+"
_TITLE_WORD = re.compile(r"[\u3040-\ud7ff]{2}|[^\s\u3040-\ud7ff]{4,6}")  # a pair of ideographs, or a stem


class _Text(NamedTuple):
    row: int
    epoch: int
    whole: bytes
    body_start: int
    title: str | None  # as written
    cut_off: bool
    samples: frozenset[int]


def copy_keys(documents: pl.DataFrame) -> pl.Series:
    """Bytes to store with each row. Copies share a key with their originals; null rows are neither."""
    is_raw = pl.all_horizontal(pl.col(CHANNELS).is_null())
    titles, bodies = _normalised(documents.select(pl.when(is_raw).then(pl.col("title", "text"))))
    return pl.Series("copy_keys", list(map(_keys, titles, bodies)), pl.Binary)


def share_a_key(keys: pl.Series, is_new: np.ndarray) -> np.ndarray:
    """The only rows whose text `find_originals` needs: those with a key that a new row has too."""
    rows = np.repeat(np.arange(len(keys)), keys.bin.size().fill_null(0).to_numpy() // _KEY.itemsize)
    flat = np.frombuffer(b"".join(keys.drop_nulls().to_list()), _KEY)
    _, key, counts = np.unique(flat, return_inverse=True, return_counts=True)
    shared = (counts > 1) & (np.bincount(key, is_new[rows], len(counts)) > 0)
    return np.bincount(rows, shared[key], len(keys)) > 0


def find_originals(
    documents: pl.DataFrame,
    history: int,
    with_texts: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame.clone,
) -> np.ndarray:
    """The row that each one copies, or -1. An original is never a copy, so differences cannot add up.

    The columns are `epoch`, `time` (any order within it), `id`, `title`, `text`, `copy_keys`, and `is_new`.
    Rows that are not new are known originals, and in no later epoch than any new one.
    `with_texts` may add some of the columns, to a few epochs at a time, so that not all text is held at once.
    """
    originals = np.full(len(documents), -1)
    holders: dict[int, tuple[_Text, ...]] = {}  # the latest first
    parts = (
        documents.with_row_index("number")
        .sort("epoch")
        .with_columns(part=pl.col("epoch").rank("min") // BATCH_ROWS)
    )
    for part in parts.partition_by("part"):
        horizon = part["epoch"][0] - history
        holders = {key: texts for key, texts in holders.items() if texts[0].epoch >= horizon}
        for text, keys, is_new in _in_order(with_texts(part)):
            candidates = {
                other.row: other
                for key in (keys if is_new else ())
                for other in holders.get(key, ())
                if other.epoch >= text.epoch - history
            }
            originals[text.row] = next(
                (row for row, other in candidates.items() if _is_copy(text, other)), -1
            )
            if originals[text.row] < 0:
                for key in keys:
                    holders[key] = (text, *holders.get(key, ())[: _CANDIDATES - 1])
    return originals


def _in_order(documents: pl.DataFrame) -> Iterator[tuple[_Text, list[int], bool]]:
    """Each text, its keys and whether it is new. Of two with one date, the fuller is the original."""
    titles, bodies = _normalised(documents)
    wholes = [title + body for title, body in zip(titles, bodies, strict=True)]
    cut_off = documents.select(pl.coalesce("text", "title").str.to_lowercase().str.contains(_CUT_OFF))
    rows = documents.select("number", "epoch", "title", *cut_off, "copy_keys", "is_new").rows()
    order = documents.with_columns(length=pl.Series(map(len, wholes), dtype=pl.Int64)).select(
        pl.arg_sort_by("is_new", "epoch", "time", -pl.col("length"), "title", "text", "id")
    )
    for at in order.to_series().to_list():
        row, epoch, title, is_cut_off, packed, is_new = rows[at]
        keys = np.frombuffer(packed, _KEY).tolist()
        yield (
            _Text(row, epoch, wholes[at], len(titles[at]), title, is_cut_off, frozenset(keys[2:])),
            keys,
            is_new,
        )


def _normalised(documents: pl.DataFrame) -> list[list[bytes]]:
    """The titles, and the texts."""
    text = pl.col("title", "text").fill_null("").str.to_lowercase()
    text = text.str.replace(_HALF_LINK, "$1").str.replace_all(f"{_LINK}|{_CREDIT}", " ")
    # 1.5 is not 15, and -5 is not 5. These two symbols outlast the punctuation.
    for _ in range(2):  # the separators of 1.2.3 share a digit
        text = text.str.replace_all(r"([0-9])[.,:/– -]([0-9])", "$1∙$2")
    text = text.str.replace_all(r"""(?:^|[ (\["':])-([0-9])""", "−$1").str.replace_all(
        r"(?:^| )\.([0-9])", "∙$1"
    )
    columns = documents.select(text.str.replace_all(_OTHER_MARKS, "").cast(pl.Binary))
    return [[each.translate(None, _ASCII_MARKS) for each in column.to_list()] for column in columns]


def _keys(title: bytes, body: bytes) -> bytes | None:
    """A hash of the whole, one of the opening, and a long body's smallest hashes of 32 bytes in a row."""
    if not (whole := title + body):
        return None
    keys = zlib.crc32(whole).to_bytes(_KEY.itemsize, "little")
    if len(whole) > OPENING:
        keys += zlib.crc32(whole[:OPENING]).to_bytes(_KEY.itemsize, "little")
    if len(body) < LONG:
        return keys
    eights = np.ndarray(len(body) - 7, "<u8", body, strides=(1,))
    hashes = eights[:-24] * _MIXERS[0] + eights[12:-12] * _MIXERS[1] + eights[24:] * _MIXERS[2]
    return keys + np.unique(np.partition(hashes, _SAMPLES)[:_SAMPLES]).astype("<u8").tobytes()


def _is_copy(text: _Text, original: _Text) -> bool:
    if text.whole == original.whole:
        return True
    if text.cut_off and len(text.whole) >= OPENING and original.whole.startswith(text.whole):
        return True
    if len(text.samples & original.samples) < _SHARED_SAMPLES:
        return False
    shorter, longer = sorted((each.whole[each.body_start :] for each in (text, original)), key=len)
    return (
        len(shorter) >= max(LONG, LEAST_KEPT * len(longer))
        and _lies_in(shorter, longer)
        and (text.title == original.title or all(_tells_of(t.title, shorter) for t in (text, original)))
    )


def _lies_in(shorter: bytes, longer: bytes) -> bool:
    spare, place = min(MOST_NEW_PIECES, MOST_NEW_SHARE * len(shorter) / PIECE), 0
    for start in range(0, len(shorter), PIECE):
        piece = shorter[start : start + PIECE]
        if (place := longer.find(piece, place)) < 0 and (place := longer.find(piece)) < 0:
            spare, place = spare - 1, 0
            if spare < 0:
                return False
    return True


def _tells_of(title: str | None, body: bytes) -> bool:
    """A paywall's notice is the same under every title, and has nothing to do with any."""
    words = [word.strip(".,:;!?'\"‘’“”") for word in _TITLE_WORD.findall((title or "")[:500].lower())]
    return 2 * sum(word.encode() in body for word in words) >= len(words)
