"""Evidence for whether a name is a place, a person or an organization: its shape, and the words beside it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from storyweave.corpus import word_lists
from storyweave.corpus.gazetteer import places
from storyweave.corpus.text import Text

LOCATION, PERSON, ORGANIZATION = "locations", "persons", "organizations"
_DECISIVE = 10**9  # votes that no amount of "in Congress" overturns


def shape_votes(text: Text, mentions: pl.DataFrame) -> pl.DataFrame:
    """What each distinct name suggests by itself, as priors for `count_votes`."""
    names = mentions.unique("name", keep="first")
    ordinary_before = np.append(0, np.cumsum((text["common"] | text["place"]) & text["is_word"]))
    has_ordinary = pl.Series(ordinary_before[names["end"]] > ordinary_before[names["start"]])
    words = pl.col("name").str.split(" ")
    first, last, size = words.list.first(), words.list.last(), words.list.len()
    # The head of "Bank of England" is "bank".
    head = pl.col("name").str.extract(r"(\S+)(?: (?:of|for) .*)?$")
    personal = first.is_in(word_lists.GIVEN_NAMES) & (size == 2)
    coined = pl.col("label").str.contains(r"\p{Lu}{2}|\p{Ll}{2}\p{Lu}|\d")
    rules = [
        (ORGANIZATION, 1, size > 0),  # so that a name with no cues is kept
        (ORGANIZATION, 6, coined),
        (
            ORGANIZATION,
            _DECISIVE,
            head.is_in(word_lists.ORGANIZATION_HEADS | word_lists.THING_HEADS) & ~personal,
        ),
        (LOCATION, 20, pl.col("name").is_in(places()["name"].implode())),
        (LOCATION, 50, head.is_in(word_lists.PLACE_HEADS)),
        (LOCATION, 8, (size > 1) & first.is_in(word_lists.PLACE_HEADS | word_lists.COMPASS_WORDS)),
        (PERSON, 2, size.is_between(2, 4) & ~has_ordinary & ~coined),
        (PERSON, 60, personal),
        (PERSON, 20, first.is_in(word_lists.GIVEN_NAMES) & (size > 2)),
        (PERSON, 4, pl.col("name").str.contains(" (al|bin|ibn|van|von) ")),
        (PERSON, 4, last.is_in(word_lists.GIVEN_NAMES)),
    ]
    options, weights, conditions = zip(*rules, strict=True)
    holds = names.select(each.alias(str(number)) for number, each in enumerate(conditions))
    return _votes(names.select(subject="name"), options, weights, list(holds.to_numpy().T))


def context_votes(text: Text, mentions: pl.DataFrame) -> pl.DataFrame:
    """One or more votes for each mention."""
    starts, lasts = mentions["start"].to_numpy(), mentions["end"].to_numpy() - 1

    def preceded_by(flags: np.ndarray) -> np.ndarray:
        return text.before(flags)[starts]

    def followed_by(flags: np.ndarray) -> np.ndarray:
        return text.after(flags)[lasts]

    article, comma = text.among(["the"]), text.among([","])
    # In "in Trump's view" and "the Obama years", the word before belongs to another noun.
    modifies = followed_by(text["is_word"] & ~text["function"] | text.among(["'", "-"]))
    speaks = text.among(word_lists.SPEECH_VERBS)
    geographic = text.among(word_lists.PLACE_HEADS | word_lists.COMPASS_WORDS)
    he, it = text.among(word_lists.PERSON_PRONOUNS), text.among(word_lists.THING_PRONOUNS)
    # Firms speak too, and go by one word; a person's bare surname has the full name to vouch for it.
    is_long = lasts > starts
    rules = [
        (ORGANIZATION, 0, np.ones(len(mentions), bool)),
        (ORGANIZATION, 1, preceded_by(article) & ~modifies & ~geographic[starts] & ~geographic[lasts]),
        (ORGANIZATION, 20, followed_by(text.among(word_lists.COMPANY_SUFFIXES))),
        (ORGANIZATION, 1, preceded_by(text.among(["at", "told"])) & ~modifies),
        (ORGANIZATION, 3, followed_by(text.among(word_lists.ORGANIZATION_NOUNS))),
        (ORGANIZATION, 3, preceded_by(article) & followed_by(speaks)),
        (LOCATION, 3, preceded_by(text.among(word_lists.PLACE_PREPOSITIONS)) & ~modifies),
        (LOCATION, 3, preceded_by(text.among(word_lists.COMPASS_WORDS))),
        (LOCATION, 5, preceded_by(text.among(["of"]) & text.before(text.among(word_lists.PLACE_NOUNS)))),
        (LOCATION, 2, followed_by(text.among(word_lists.PLACE_NOUNS))),
        (LOCATION, 2, followed_by(comma & text.after(text["place"]))),
        (PERSON, 6, preceded_by(text.among(word_lists.TITLES))),
        (ORGANIZATION, 3, followed_by((speaks | comma) & text.after(it))),
        (PERSON, 3, followed_by(he | (speaks | comma) & text.after(he))),
        (PERSON, 2, followed_by(speaks | comma & text.after(speaks)) & ~preceded_by(article) & is_long),
        (PERSON, 2, preceded_by(speaks & text.before(~text["is_word"])) & is_long),
    ]
    return _votes(mentions.select("epoch", subject="name"), *zip(*rules, strict=True))


def _votes(
    subjects: pl.DataFrame, options: Sequence[str], weights: Sequence[int], holds: Sequence[np.ndarray]
) -> pl.DataFrame:
    """A vote for each rule and row of `subjects` for which it `holds`."""
    rules, rows = np.nonzero(np.stack(holds))
    return subjects[rows].with_columns(
        option=pl.Series(options)[rules], weight=np.array(weights, np.int32)[rules]
    )
