"""One line that stands for a document."""

import polars as pl

from storyweave.corpus.bags import CHANNELS

MAX_CHARACTERS = 200
_WORDS_PER_LIST = 4
_LINK = r"(?:https?://|pic\.twitter\.com/)[!-~]*"
# Whom a post quotes, answers or credits. Inside a sentence, a handle stands for a name and stays.
_ADDRESSEES = (
    r"^(?:\s*(?:RT\s+@\w+\s*:?|@\w+\s*:))+|(?:\s+(?:via\s+)?@\w+){2,}\s*$|\s+via\s+@\w+[\s:.]*$|:\s+@\w+\s*$"
)
_QUOTED = r'(["“])\s*(?:RT\s+)?@\w+\s*:\s*'
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}


def headline() -> pl.Expr:
    """The title, or else the start of the text, or else the first words of the document's own lists."""
    firsts = pl.col(CHANNELS).list.head(_WORDS_PER_LIST).cast(pl.List(pl.String)).fill_null([])
    words = pl.concat_list(firsts).list.unique(maintain_order=True).list.join(", ")
    written = pl.coalesce("title", "text", words.replace("", None)).str.head(3 * MAX_CHARACTERS)
    line = pl.coalesce(_tidied(written).replace("", None), written).str.replace_all(r"\s{2,}|\n", " ")
    start = line.str.head(MAX_CHARACTERS).str.replace(r"\s+\S{0,30}$", "") + "…"
    return pl.when(line.str.len_chars() > MAX_CHARACTERS).then(start).otherwise(line)


def _tidied(text: pl.Expr) -> pl.Expr:
    bare = text.str.replace_all(_LINK, "").str.replace_many(_ENTITIES)
    bare = bare.str.replace(_QUOTED, "$1").str.replace_all(_ADDRESSEES, "")
    return bare.str.replace_all(r"^\s+|[\s:|]+$|\s+[-–—]\s*$", "")
