"""One line that stands for a document."""

import polars as pl

from storyweave.corpus.bags import CHANNELS

MAX_CHARACTERS = 200
_WORDS_PER_LIST = 4


def headline() -> pl.Expr:
    """The title, or else the start of the text, or else the first words of the document's own lists."""
    lists = (
        pl.col(name).list.head(_WORDS_PER_LIST).cast(pl.List(pl.String)).list.join(", ") for name in CHANNELS
    )
    words = pl.concat_str([words.replace("", None) for words in lists], separator=", ", ignore_nulls=True)
    line = pl.coalesce("title", "text", words.replace("", None))
    start = line.str.head(MAX_CHARACTERS).str.replace(r"\s+\S{0,30}$", "") + "…"
    return (
        pl.when(line.str.len_chars() > MAX_CHARACTERS)
        .then(start)
        .otherwise(line)
        .str.replace_all(r"\s*\n\s*", " ")
    )
