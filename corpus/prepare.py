"""Documents to bags of locations, persons, organizations and keywords, without looking ahead."""

from dataclasses import replace

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.corpus.embeddings import DIMENSIONS, embed
from storyweave.corpus.keywords import find_keywords
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.names import find_names
from storyweave.corpus.taggers import Tagger, load_tagger
from storyweave.corpus.text import Text
from storyweave.corpus.vocabulary import count_words

__all__ = ["Lexicon", "prepare"]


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
    tagger = None if names is None else load_tagger(names)
    is_raw = documents.select(pl.all_horizontal(pl.col(CHANNELS).is_null())).to_series()
    tokens = {channel: _given_tokens(documents[channel]) for channel in CHANNELS}
    if is_raw.any():
        raw = documents.select("epoch", pl.when(is_raw).then(pl.col("title", "text")))
        found, lexicon = _find_tokens(raw, lexicon, tagger)
        tokens = {channel: tokens[channel].merge_sorted(found[channel], "document") for channel in CHANNELS}
    mentions, words = count_words(tokens, lexicon.words, len(documents))
    word_channels = words["channel"].cast(pl.Enum(CHANNELS)).to_physical().to_numpy().astype(np.int8)
    lexicon = replace(lexicon, words=words)
    if paper or not is_raw.any():
        return Bags(mentions, word_channels), lexicon
    raw_rows = is_raw.to_numpy()
    embeddings = np.zeros((len(documents), DIMENSIONS), np.float32)
    embeddings[raw_rows] = embed(mentions[raw_rows], words["label"])
    in_raw_text = np.repeat(raw_rows, np.diff(mentions.indptr))
    counts, salience = mentions.copy(), mentions.astype(np.float32)
    counts.data[in_raw_text] = 1
    salience.data[in_raw_text] **= 0.5
    return Bags(counts, word_channels, embeddings, salience), lexicon


def _given_tokens(lists: pl.Series) -> pl.DataFrame:
    return lists.to_frame("label").with_row_index("document").explode("label").drop_nulls()


def _find_tokens(
    documents: pl.DataFrame, lexicon: Lexicon, tagger: Tagger | None
) -> tuple[dict[str, pl.DataFrame], Lexicon]:
    text = Text.of(documents)
    mentions, lexicon = find_names(text, lexicon, tagger)
    # The words of a name count as keywords too, so that texts still meet where its type or extent differs.
    found = {channel: mentions.filter(channel=channel) for channel in CHANNELS} | {
        "keywords": find_keywords(text)
    }
    return {channel: rows.select("document", "label") for channel, rows in found.items()}, lexicon
