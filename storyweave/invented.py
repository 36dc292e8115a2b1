"""Synthetic bags as the rows of an input file: lists of invented words, or prose made of them."""

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS, KEYWORDS, Bags

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]
_SHORT_WORDS, _SHUFFLING_PRIME = len(_SYLLABLES) ** 3, 169_733
_LINKS = ("the", "of the", "and", "with a", "for", "is a")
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
        ends = np.cumsum(counts.sum(axis=1))
        columns[name] = pl.Series(
            [tokens[start:end] for start, end in zip([0, *ends], ends, strict=False)],
            dtype=pl.List(pl.String),
        )
    return pl.DataFrame(columns)


def prose(lists: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """`title` and `text` with the same tokens, in sentences that tell each name's type as news would."""
    rows = []
    for row in lists.iter_rows():
        places, persons, organizations, keywords = *row[:KEYWORDS], rng.permutation(row[KEYWORDS]).tolist()
        sentences = [
            " ".join(f"{_LINKS[place % len(_LINKS)]} {word}" for place, word in enumerate(words)).capitalize()
            for start in range(_TITLE_WORDS, len(keywords), _SENTENCE_WORDS)
            if (words := keywords[start : start + _SENTENCE_WORDS])
        ]
        sentences += [f"It was in {name}" for name in places]
        sentences += [f"That is what {name} said" for name in persons]
        sentences += [f"It is for the {name}" for name in organizations]
        rows.append((" ".join(["The", *keywords[:_TITLE_WORDS]]), " ".join(f"{s}." for s in sentences)))
    return pl.DataFrame(rows, schema={"title": pl.String, "text": pl.String}, orient="row")
