"""Spaces between the words of scripts that write none."""

import re

import polars as pl

# U+30FC, the kana length mark, belongs to no script.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc]"
_HAN_RUN = re.compile("[\u3400-\u9fff]+")


def with_spaces(texts: pl.Series) -> pl.Series:
    rows = texts.str.contains(UNSPACED).arg_true()
    if rows.is_empty():
        return texts
    unspaced = texts.gather(rows)
    is_chinese = ~unspaced.str.contains(rf"[{UNSPACED}--\p{{Han}}]")
    return texts.clone().scatter(rows, list(map(_spaced, unspaced, is_chinese)))


def _spaced(text: str, is_chinese: bool) -> str:
    # ICU knows Chinese too, but breaks the names that its dictionary lacks into single characters.
    if is_chinese:
        from rjieba import cut

        return _HAN_RUN.sub(lambda run: " ".join(cut(run[0])), text)
    from icu4py.breakers import WordBreaker

    return " ".join(WordBreaker(text, "und"))
