"""Which capitals mean a name. Headlines, shouting and the start of a sentence say nothing by their case."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from storyweave.corpus.text import Text
from storyweave.corpus.votes import count_votes
from storyweave.corpus.word_lists import MINOR_WORDS

_DICTIONARY_VOTES = 2  # for lower case, given to each ordinary English word
_OPENING_MARKS = list(':"“‘`|•—–#[>')


@dataclass(frozen=True)
class Casing:
    """Flags over the tokens of a text."""

    headline: np.ndarray  # in a sentence in Title Case or in capitals
    unclear: np.ndarray  # its case does not tell whether it is part of a name
    proper: np.ndarray  # capitalised by choice, or unclear and usually so


def read_casing(text: Text, tally: pl.DataFrame) -> tuple[Casing, pl.DataFrame]:
    capital, lower, common = text["capital"], text["lower"], text["common"]
    content = (capital | lower) & ~text["function"]
    opening = _opening(text)
    headline = _headlines(text, ~opening)
    uncapitalised = (text.count_in_sentence(capital) == 0)[text.sentence]
    shouted = text["upper"] & common & (text["length"] > 3)
    telling = content & ~(headline | opening | uncapitalised | shouted)

    usage = count_votes(_votes(text, np.flatnonzero(telling)), tally, _priors(text))
    # Posts write "obama" among capitals, but an ordinary word in lower case is taken at face value.
    unclear = ~telling | (lower & ~common)
    asked = np.flatnonzero(unclear & content)
    usual = usage.choice(text.strings("word", asked), text.epoch_at(asked))
    unheard_of = text["place"] | (capital & ~common & text["latin"] & ~text.foreign)
    proper = telling & capital
    proper[asked] = np.where(usual.is_null(), unheard_of[asked], usual.eq_missing("capital"))
    proper |= capital & text["place"] & content
    return Casing(headline, unclear, proper), usage.tally


def _opening(text: Text) -> np.ndarray:
    """The first word of a sentence, a quotation or a hashtag."""
    words = np.flatnonzero(text["is_word"] & ~text.among(["rt"]))
    opening = text.before(text.among(_OPENING_MARKS))
    opening[words[np.diff(text.sentence[words], prepend=-1) != 0]] = True
    return opening


def _headlines(text: Text, inner: np.ndarray) -> np.ndarray:
    """No word in lower case but minor ones; or, as in a post that quotes a headline, hardly any."""
    lowers = text.count_in_sentence(inner & text["lower"] & ~text.among(MINOR_WORDS))
    capitals = inner & text["capital"]
    # Names are full of ordinary words, but seldom of inflected ones.
    inflected = text.count_in_sentence(capitals & text["common"] & text["inflected"])
    quoted = (inflected > 1) & (text.count_in_sentence(capitals & text["common"]) > 4 * lowers)
    return ((lowers == 0) & (text.count_in_sentence(capitals) > 0) | quoted)[text.sentence]


def _votes(text: Text, positions: np.ndarray) -> pl.DataFrame:
    seen = pl.DataFrame({"form": text.form[positions], "epoch": text.epoch_at(positions)})
    seen = seen.group_by("form", "epoch").len("weight")
    return text.forms.select("word", "capital")[seen["form"]].select(
        subject="word",
        option=pl.when("capital").then(pl.lit("capital")).otherwise(pl.lit("lower")),
        epoch=seen["epoch"],
        weight=seen["weight"],
    )


def _priors(text: Text) -> pl.DataFrame:
    ordinary = text.forms.filter("common").select(subject="word").unique()
    return ordinary.with_columns(option=pl.lit("lower"), weight=_DICTIONARY_VOTES)
