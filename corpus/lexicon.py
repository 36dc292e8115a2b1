"""All that has been learned from the text of earlier epochs."""

from dataclasses import dataclass, field

import polars as pl

from storyweave.corpus.votes import empty_tally


def _strings(*columns: str) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))


@dataclass(frozen=True)
class Lexicon:
    """Plain frames, so that it can be stored without pickle. `Lexicon()` knows nothing."""

    # One row per word id, in id order.
    words: pl.DataFrame = field(default_factory=lambda: _strings("channel", "label"))
    # How much of the stream is in each language.
    language_votes: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"language": pl.String, "votes": pl.Int64})
    )
    # The word that stands for all inflections of a stem that no dictionary has.
    stems: pl.DataFrame = field(default_factory=lambda: _strings("language", "stem", "word"))
    # Each name's key and its first spelling.
    spellings: pl.DataFrame = field(default_factory=lambda: _strings("name", "label"))
    # Whether a word is capitalised, which type a name has, and which name it is short for.
    case_votes: pl.DataFrame = field(default_factory=empty_tally)
    type_votes: pl.DataFrame = field(default_factory=empty_tally)
    alias_votes: pl.DataFrame = field(default_factory=empty_tally)
    # Where the embeddings come from, once an epoch has had any.
    embedding_source: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"source": pl.String, "length": pl.UInt32})
    )
    # How many sentences with each name a statistical tagger has read.
    shown_to_tagger: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"name": pl.String, "sentences": pl.UInt32})
    )
