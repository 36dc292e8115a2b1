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


def naming_events(events: pl.DataFrame, words: pl.DataFrame) -> pl.Series:
    """For each storyline of several events, the `representative` whose headline names it best.

    That headline has many of the storyline's first `words`, is short, and is of a large event.
    """
    events = events.filter(pl.len().over("storyline") > 1)
    first = pl.concat(
        words.select(
            "storyline", word=pl.col(channel).list.get(rank, null_on_oob=True), worth=6 // (rank + 1)
        )
        for channel in CHANNELS
        for rank in range(6 if channel == "keywords" else 2)
    )
    # A headline has a surname, not a full name.
    first = first.drop_nulls().with_columns(pl.col("word").str.to_lowercase().str.split(" ").list.last())
    line = pl.col("headline").str.to_lowercase()
    worths = (
        events.select("storyline", "representative", line)
        .join(first, on="storyline")
        .filter(pl.col("headline").str.contains(pl.col("word"), literal=True))
        .group_by("representative")
        .agg(pl.col("worth").sum())
    )
    score = pl.col("worth").cast(float) ** 3 * pl.col("originals") ** 1.5 / line.str.len_chars().clip(60)
    ranked = events.join(worths, on="representative").sort(-score, "representative")
    return ranked.unique("storyline", keep="first")["representative"]


def _tidied(text: pl.Expr) -> pl.Expr:
    bare = text.str.replace_all(_LINK, "").str.replace_many(_ENTITIES)
    bare = bare.str.replace(_QUOTED, "$1").str.replace_all(_ADDRESSEES, "")
    return bare.str.replace_all(r"^\s+|[\s:|]+$|\s+[-–—]\s*$", "")
