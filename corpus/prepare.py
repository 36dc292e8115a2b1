"""Documents to bags of locations, persons, organizations and keywords, without looking ahead."""

from dataclasses import replace

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.corpus.embeddings import DIMENSIONS, bring_embeddings
from storyweave.corpus.errors import InputError
from storyweave.corpus.keywords import find_keywords
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.names import find_names
from storyweave.corpus.taggers import Tagger, load_tagger
from storyweave.corpus.text import Text
from storyweave.corpus.vocabulary import count_words
from storyweave.corpus.word_vectors import embed

__all__ = ["Lexicon", "prepare"]


def prepare(
    documents: pl.DataFrame,
    lexicon: Lexicon,
    *,
    names: str | None = None,
    paper: bool = False,
    embeddings: str | None = None,
) -> tuple[Bags, Lexicon]:
    """The bags of a run of whole epochs, and the lexicon to prepare the next run with.

    `documents` has `epoch` (non-decreasing), `title`, `text`, and a list column for each channel. A row
    with any list brings its own tokens, which are counted as given. In raw text a word or name counts once
    per document; with `paper`, repeats count and nothing is embedded. `names` is a spaCy pipeline or a
    Hugging Face token classifier to find names with. `embeddings` is a sentence-transformers model; it, or
    else a column `embedding` of lists of numbers, replaces the default embeddings.

    An epoch's rows depend only on that epoch and earlier ones, however the epochs are split over calls.
    """
    tagger = None if names is None else load_tagger(names)
    is_raw = documents.select(pl.all_horizontal(pl.col(CHANNELS).is_null())).to_series()
    vectors = None
    if not paper:
        vectors, source = bring_embeddings(documents, is_raw, lexicon.embedding_source, embeddings)
        lexicon = replace(lexicon, embedding_source=source)
    elif embeddings is not None:
        raise InputError(
            "The paper's model has no embeddings. Give --embeddings or --preset paper, not both."
        )
    tokens = {channel: _given_tokens(documents[channel]) for channel in CHANNELS}
    if is_raw.any():
        raw = documents.select("epoch", pl.when(is_raw).then(pl.col("title", "text")))
        found, lexicon = _find_tokens(raw, lexicon, tagger)
        tokens = {channel: tokens[channel].merge_sorted(found[channel], "document") for channel in CHANNELS}
    mentions, weighted, words = count_words(tokens, lexicon.words, len(documents))
    word_channels = words["channel"].cast(pl.Enum(CHANNELS)).to_physical().to_numpy().astype(np.int8)
    lexicon = replace(lexicon, words=words)
    if paper or not is_raw.any():
        return Bags(mentions, word_channels, vectors), lexicon
    raw_rows = is_raw.to_numpy()
    if vectors is None:
        vectors = np.zeros((len(documents), DIMENSIONS), np.float32)
        vectors[raw_rows] = embed(weighted[raw_rows], words["label"])
    in_raw_text = np.repeat(raw_rows, np.diff(mentions.indptr))
    counts, salience = mentions.copy(), mentions.astype(np.float32)
    counts.data[in_raw_text] = 1
    salience.data[in_raw_text] = np.sqrt(weighted.data[in_raw_text])
    return Bags(counts, word_channels, vectors, salience), lexicon


def _given_tokens(lists: pl.Series) -> pl.DataFrame:
    return lists.to_frame("label").with_row_index("document").explode("label").drop_nulls()


def _find_tokens(
    documents: pl.DataFrame, lexicon: Lexicon, tagger: Tagger | None
) -> tuple[dict[str, pl.DataFrame], Lexicon]:
    text, lexicon = Text.of(documents, lexicon)
    mentions, lexicon = find_names(text, lexicon, tagger)
    # The words of a name count as keywords too, so that texts still meet where its type or extent differs.
    found = {channel: mentions.filter(channel=channel) for channel in CHANNELS} | {
        "keywords": find_keywords(text)
    }
    return {channel: rows.select("document", "label") for channel, rows in found.items()}, lexicon
