"""Synthetic bags as the rows of an input file: lists of invented words, or prose made of them."""

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS, Bags

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]
_SHORT_WORDS, _SHUFFLING_PRIME = len(_SYLLABLES) ** 3, 169_733
_LINKS = ("the", "of the", "and", "with a", "for", "is a")
_SENTENCES = {
    "locations": "It was in {}.",
    "persons": "That is what {} said.",
    "organizations": "It is for the {}.",
}
_TITLE_WORDS, _SENTENCE_WORDS = 6, 8


def spell(channel: int, rank: int) -> str:
    """A word that no other channel and rank share. Names have capitals."""
    longer, number = divmod(rank * len(CHANNELS) + channel, _SHORT_WORDS)
    # Shuffled, or the frequent words would share their endings, and so their embeddings.
    number, word = longer * _SHORT_WORDS + number * _SHUFFLING_PRIME % _SHORT_WORDS, ""
    while number or len(word) < 6:
        number, syllable = divmod(number, len(_SYLLABLES))
        word += _SYLLABLES[syllable]
    name = word.capitalize()
    return (f"{name}k", f"{name}n {name}v", f"{name}x Agency", f"{word}k")[channel]


def token_lists(bags: Bags, spellings: pl.Series) -> pl.DataFrame:
    """A list column for each channel."""
    columns = {}
    for channel, name in enumerate(CHANNELS):
        words = np.flatnonzero(bags.word_channels == channel)
        counts = bags.counts[:, words]
        tokens = spellings.gather(np.repeat(words[counts.indices], counts.data))
        columns[name] = _by_document(tokens, counts.sum(axis=1))
    return pl.DataFrame(columns)


def prose(lists: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """`title` and `text` with the same tokens, in sentences that tell each name's type as news would."""
    sizes = lists["keywords"].list.len().to_numpy().astype(int)
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    shuffled = starts + np.concatenate([starts[:0], *map(rng.permutation, sizes)])
    keywords = lists["keywords"].explode().drop_nulls()[shuffled]
    place = np.arange(len(starts)) - starts - _TITLE_WORDS  # in the text
    links = [_LINKS[0].capitalize(), *(_LINKS[at % len(_LINKS)] for at in range(1, _SENTENCE_WORDS))]
    is_last = (place % _SENTENCE_WORDS == _SENTENCE_WORDS - 1) | (np.diff(starts, append=-1) != 0)
    phrases = pl.select(
        pl.concat_str(
            pl.Series(links)[place % _SENTENCE_WORDS],
            pl.lit(" "),
            keywords,
            pl.Series(["", "."])[is_last.astype(int)],
        )
    ).to_series()
    in_title = np.minimum(sizes, _TITLE_WORDS)
    parts = lists.with_columns(
        *(pl.col(name).list.eval(pl.format(sentence, pl.element())) for name, sentence in _SENTENCES.items()),
        keywords=_by_document(phrases.filter(place >= 0), sizes - in_title),
        title=_by_document(keywords.filter(place < 0), in_title),
    )
    return parts.select(
        title=("The " + pl.col("title").list.join(" ")).str.strip_chars_end(),
        text=pl.concat_list("keywords", *_SENTENCES).list.join(" "),
    )


def _by_document(tokens: pl.Series, sizes: np.ndarray) -> pl.Series:
    """Lists of these sizes."""
    owners = pl.Series(np.repeat(np.arange(len(sizes)), sizes)).set_sorted()
    lists = tokens.to_frame("tokens").group_by(owner=owners, maintain_order=True).agg("tokens")["tokens"]
    rows = np.where(sizes, np.cumsum(sizes > 0), 0)
    return pl.concat([pl.Series([[]], dtype=lists.dtype), lists])[rows]
