"""Documents to bags of locations, persons, organizations and keywords, without looking ahead."""

from dataclasses import replace

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.corpus.embeddings import embed
from storyweave.corpus.keywords import find_keywords
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.names import find_names
from storyweave.corpus.text import Text
from storyweave.corpus.vocabulary import count_words

__all__ = ["Lexicon", "prepare"]

# The words of a name count as keywords too, so that texts still meet where its type or extent differs.
NAME_WORDS_ARE_KEYWORDS = True


def prepare(
    documents: pl.DataFrame, lexicon: Lexicon, *, names: str | None = None, paper: bool = False
) -> tuple[Bags, Lexicon]:
    """The bags of a run of whole epochs, and the lexicon to prepare the next run with.

    `documents` has `epoch` (non-decreasing), `title`, `text`, and a list column for each channel. A row
    with any list brings its own tokens, which are counted as given. In raw text a word or name counts once
    per document; with `paper`, repeats count and nothing is embedded. `names` is a spaCy pipeline or a
    Hugging Face token classifier to find names with.

    An epoch's rows depend only on that epoch and earlier ones, however the epochs are split over calls.
    """
    is_raw = pl.all_horizontal(pl.col(CHANNELS).is_null())
    tokens = {channel: _given_tokens(documents[channel]) for channel in CHANNELS}
    embeddings = None
    if documents.select(is_raw.any()).item():
        text = Text.of(documents.select("epoch", pl.when(is_raw).then(pl.col("title", "text"))))
        mentions, lexicon = find_names(text, lexicon)
        keywords = find_keywords(text)
        in_name = _inside(mentions, keywords["position"].to_numpy())
        found = {channel: mentions.filter(channel=channel) for channel in CHANNELS}
        found["keywords"] = keywords if NAME_WORDS_ARE_KEYWORDS else keywords.filter(~in_name)
        for channel in CHANNELS:
            rows = found[channel].select("document", "label")
            rows = rows if paper else rows.unique(maintain_order=True)
            tokens[channel] = tokens[channel].merge_sorted(rows, "document")
        if not paper:
            embeddings = embed(_content_words(keywords, in_name), len(documents))
    counts, words = count_words(tokens, lexicon.words, len(documents))
    word_channels = words["channel"].cast(pl.Enum(CHANNELS)).to_physical().to_numpy().astype(np.int8)
    return Bags(counts, word_channels, embeddings), replace(lexicon, words=words)


def _given_tokens(lists: pl.Series) -> pl.DataFrame:
    return lists.to_frame("label").with_row_index("document").explode("label").drop_nulls()


def _inside(mentions: pl.DataFrame, positions: np.ndarray) -> np.ndarray:
    """Whether each token position lies in a mention."""
    edges = mentions.select("start", "end").to_numpy().ravel()
    return np.searchsorted(edges, positions, side="right") % 2 == 1


def _content_words(keywords: pl.DataFrame, in_name: np.ndarray) -> pl.DataFrame:
    """The words to embed. The model tells "Apple" from "apple", and sees a number as mere digits."""
    label = pl.col("label")
    return (
        keywords.with_columns(in_name=in_name)
        .group_by("document", "label")
        .agg(pl.col("in_name").any())
        .filter(label.str.contains(r"\p{L}"))
        .select("document", word=pl.when("in_name").then(label.str.to_titlecase()).otherwise(label))
    )
