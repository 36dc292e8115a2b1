"""Each document's link and source, from the input's other columns."""

import polars as pl

from storyweave.corpus.columns import plain

# The likeliest first.
_URL_NAMES = "url link permalink web_url article_url canonical_url source_url href uri"
_SOURCE_NAMES = "source source_name outlet publisher publication site domain author username screen_name user"
_LONGEST_URL = 2000


def url(carried: pl.DataFrame) -> pl.Expr:
    """Null unless it is an http or https address."""
    given = _first_value(carried, _URL_NAMES)
    return pl.when(given.str.contains(r"^(?i-u:https?)://"), given.str.len_bytes() <= _LONGEST_URL).then(
        given
    )


def source(carried: pl.DataFrame) -> pl.Expr:
    """Or else the link's host."""
    host = url(carried).str.extract(r"://(?:[^/?#@]*@)?(?:www\.)?([^/?#:]+)")
    return pl.coalesce(_first_value(carried, _SOURCE_NAMES), host)


def _first_value(carried: pl.DataFrame, names: str) -> pl.Expr:
    columns = {plain(column.name): column for column in carried}
    found = (pl.lit(columns[name]) for name in map(plain, names.split()) if name in columns)
    return pl.coalesce(*(value.str.strip_chars() for value in found), pl.lit(None, pl.String))
