"""Which capitals mean a name. Headlines, shouting and the start of a sentence say nothing by their case."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from storyweave.corpus.gazetteer import places
from storyweave.corpus.text import Text
from storyweave.corpus.votes import count_votes
from storyweave.corpus.word_lists import GERMAN_DETERMINERS, GIVEN_NAMES, MINOR_WORDS

_DICTIONARY_VOTES = 2  # for lower case, given to each ordinary English word
_OPENING_MARKS = list(':"“‘„«¿¡`|•—–#[>')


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
    doubtful, noun = _german_nouns(text)

    votes, priors = _votes(text, np.flatnonzero(telling), capital & ~noun)
    usage = count_votes(votes, tally, priors)
    # Posts write "obama" among capitals, but an ordinary word in lower case is taken at face value.
    unclear = ~telling | (lower & ~common) | doubtful
    asked = np.flatnonzero(unclear & content)
    usual = usage.choice(text.strings("word", asked), text.epoch_at(asked))
    unheard_of = text["place"] | (capital & ~common & text["checked"])
    proper = telling & capital
    proper[asked] = np.where(usual.is_null(), unheard_of[asked], usual.eq_missing("capital"))
    proper |= capital & text["place"] & content
    return Casing(headline, unclear, proper), usage.tally


def _german_nouns(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """The words that may be capitalised only as German nouns, and those of them that seem to be."""
    doubtful = text["german"] & text["capital"] & ~text["upper"]
    if not doubtful.any():
        return doubtful, doubtful
    doubtful &= ~text.among(places()["name"]) & ~text.before(text.among(GIVEN_NAMES))
    determiner = text.among(GERMAN_DETERMINERS)
    adjective = text["lower"] & ~text["foreign_function"] & text.before(determiner)
    return doubtful, doubtful & (text["common"] | text.before(determiner | adjective | text["number"]))


def _opening(text: Text) -> np.ndarray:
    """The first word of a sentence, a quotation or a hashtag."""
    words = np.flatnonzero(text["is_word"] & ~text.among(["rt"]))
    opening = text.before(text.among(_OPENING_MARKS))
    opening[words[np.diff(text.sentence[words], prepend=np.int32(-1)) != 0]] = True
    return opening


def _headlines(text: Text, inner: np.ndarray) -> np.ndarray:
    """No word in lower case but minor ones; or, as in a post that quotes a headline, hardly any."""
    lowers = text.count_in_sentence(inner & text["lower"] & ~text.among(MINOR_WORDS))
    capitals = inner & text["capital"]
    # Names are full of ordinary words, but seldom of inflected ones.
    inflected = text.count_in_sentence(capitals & text["common"] & text["inflected"])
    quoted = (inflected > 1) & (text.count_in_sentence(capitals & text["common"]) > 4 * lowers)
    return ((lowers == 0) & (text.count_in_sentence(capitals) > 0) | quoted)[text.sentence]


def _votes(text: Text, positions: np.ndarray, capital: np.ndarray) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The votes, and priors by a word's first epoch: in another language, later, it may be ordinary."""
    epochs, epoch = np.unique(text.epochs, return_inverse=True)
    shape = (len(text.forms), len(epochs), 2)
    keys = np.ravel_multi_index(
        (text.form[positions], epoch[text.document[positions]], capital[positions]), shape
    )
    keys, weights = np.unique(keys, return_counts=True)
    form, epoch, option = np.unravel_index(keys, shape)
    words, options = text.forms["word"], pl.Series(["lower", "capital"])
    votes = pl.DataFrame(
        {"subject": words[form], "option": options[option], "epoch": epochs[epoch], "weight": weights}
    )
    firsts = np.flatnonzero(np.diff(form, prepend=-1))
    debuts = votes[firsts].with_columns(text.forms["common"][form[firsts]])
    ordinary = debuts.filter("common", pl.col("epoch") == pl.col("epoch").min().over("subject"))
    priors = (
        ordinary.select("subject").unique().with_columns(option=pl.lit("lower"), weight=_DICTIONARY_VOTES)
    )
    return votes, priors
