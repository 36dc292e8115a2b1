"""Where names stand in a text: runs of capitalised words, and names that are already known.

A mention is a row of `start` and `end` (token positions), its `name` key, and its `epoch`.
"""

import numpy as np
import polars as pl

from storyweave.corpus import word_lists
from storyweave.corpus.casing import Casing
from storyweave.corpus.text import Text

LONGEST_NAME = 7  # tokens
_HEADS = word_lists.ORGANIZATION_HEADS | word_lists.PLACE_HEADS


def capitalised_runs(text: Text, casing: Casing) -> pl.DataFrame:
    """Mentions that need no earlier knowledge, each with its spelling as `label`."""
    given = text.among(word_lists.GIVEN_NAMES) & text["capital"]
    head = text.among(_HEADS)
    part = _name_words(text, casing, given)
    link = _links(text, part, head)
    inside = part | link
    joined = inside & text.before(inside)
    # "Syrian Bashar" is two names, but "Syrian Observatory" is one.
    joined &= ~(text.before(text["place"]) & ~text["common"] & ~link)
    # "Green Party Anna Quill" is two, but "Mary Jane Quill" is one.
    descriptive = part & ~given & (text["common"] | text["upper"])
    joined &= ~(given & text.before(descriptive) & text.after(part & ~head))
    joined &= ~casing.headline | text.before(given)
    starts = np.flatnonzero(inside & ~joined)
    ends = np.flatnonzero(inside & ~np.roll(joined, -1)) + 1
    wanted = (ends - starts <= LONGEST_NAME) & part[starts] & part[ends - 1]
    return _spell(text, starts[wanted], ends[wanted])


def _name_words(text: Text, casing: Casing, given: np.ndarray) -> np.ndarray:
    capital, titles = text["capital"], _titles(text, given)
    part = capital & (casing.proper | (given & text.after(casing.proper & ~casing.headline)))
    part &= ~(casing.headline & text["common"]) & ~titles & (text["length"] > 1)
    part &= ~text.among(word_lists.CALENDAR_WORDS | word_lists.COMPANY_SUFFIXES)
    # "La" is a name only in company: "La Paz".
    part &= ~text["foreign_function"] | text.after(part) | text.before(given | titles)
    # "Theresa May" and "Mrs May" are no dates.
    surname = text.among(["may", "march"]) & ~text.after(text["number"])
    surname &= text.before(given | titles | (part & ~text["common"] & ~text["place"]))
    initial = (text["length"] == 1) & ~text["function"] & text.before(part)
    return part | ((surname | initial) & capital & ~casing.headline)


def _links(text: Text, part: np.ndarray, head: np.ndarray) -> np.ndarray:
    """The marks and small words that join two parts of one name."""
    hyphen = text.among(["-"]) & ~text.before(text["place"]) & ~text.after(text["place"])
    particle = text.among(word_lists.NAME_PARTICLES) & (~text["foreign"] | text.before(head))
    preposition = text.among(word_lists.HEAD_PREPOSITIONS) & text.before(head)
    # "Food and Drug Administration" and "Quill & Vexley", but not "Senate and Justice Department".
    first = part & ~text.before(part)
    conjunction = text.among(["and"]) & text.before(first & text["common"] & ~head)
    conjunction &= text.after(part & text["common"] & text.after(part & head))
    conjunction |= text.among(["&"]) & text.before(first & ~text["place"])
    single = (hyphen | particle | preposition | conjunction) & text.before(part) & text.after(part)
    # "Bashar al-Assad" and "Ursula von der Leyen" have two in a row.
    double = particle & text.before(part) & text.after((hyphen | particle) & text.after(part))
    return single | double | text.before(double)


def _titles(text: Text, given: np.ndarray) -> np.ndarray:
    titles = text.among(word_lists.TITLES) & ~text.before(given)  # but "Stephen King"
    titles |= text.among(["general", "justice"]) & (text.before(titles) | text.after(given))
    modifier = text.among(word_lists.TITLE_MODIFIERS)
    for _ in range(2):
        titles |= modifier & text.after(titles)
    # "Secretary of State"
    return titles | (text.among(["state", "staff", "defense"]) & text.before(text.before(titles)))


def _spell(text: Text, starts: np.ndarray, ends: np.ndarray) -> pl.DataFrame:
    spans = pl.DataFrame({"start": starts, "end": ends, "epoch": text.epoch_at(starts)})
    tokens = spans.select("start", position=pl.int_ranges("start", "end")).explode("position").drop_nulls()
    forms = text.forms.select("form", "word", "is_word")[text.form[tokens["position"].to_numpy()]]
    spelt = (
        forms.with_columns(tokens["start"])
        .group_by("start", maintain_order=True)
        .agg(name=pl.col("word").filter("is_word"), label="form")
        .select(pl.col("name").list.join(" "), pl.col("label").list.join(" ").str.replace_all(" - ", "-"))
    )
    return spans.hstack(spelt)


def uncased_words(text: Text) -> pl.DataFrame:
    """The words of scripts without capitals, as mentions: any of them might be a name."""
    starts = np.flatnonzero(text["uncased"])
    return _spell(text, starts, starts + 1).drop("label")


def known_names(text: Text, casing: Casing, known: pl.DataFrame, *, anywhere: bool = False) -> pl.DataFrame:
    """Mentions of the `name`s of `known`, each from its `epoch` on. They may overlap.

    A lone word is looked up only where its case is unclear, unless `anywhere`: the rest are capitalised runs.
    """
    may_start = text["capital"] | text["uncased"] | (casing.unclear & text["lower"] & ~text["function"])
    may_stand_alone = (casing.proper | text["uncased"]) & (casing.unclear | anywhere)
    may_end = casing.unclear | text["capital"]  # "the Quill report" is not "the Quill Report"
    words = np.flatnonzero(~text.among(["-", "&", "'"])).astype(np.int32)
    prefixes = _prefixes(known)
    found = []
    first = np.flatnonzero(may_start[words]).astype(np.int32)
    phrases = text.strings("word", words[first])
    for length in range(1, LONGEST_NAME + 1):
        starts, ends = words[first], words[first + length - 1] + 1
        spans = pl.DataFrame({"start": starts, "end": ends, "name": phrases})
        found.append(spans.filter((may_stand_alone if length == 1 else may_end)[ends - 1]))
        following = words[np.minimum(first + length, len(words) - 1)]
        goes_on = (following >= ends) & (text.sentence[following] == text.sentence[starts])
        goes_on &= phrases.is_in(prefixes.implode()).to_numpy()
        if not len(first := first[goes_on]):
            break
        phrases = phrases.filter(goes_on) + " " + text.strings("word", following[goes_on])
    spans = pl.concat(found).cast({"start": pl.Int64, "end": pl.Int64})
    return (
        spans.select("start", "end", epoch=text.epoch_at(spans["start"].to_numpy()), name="name")
        .join(known.select("name", since="epoch"), on="name")
        .filter(pl.col("epoch") >= pl.col("since"))
        .drop("since")
    )


def _prefixes(known: pl.DataFrame) -> pl.Series:
    """The words that longer names begin with."""
    names, prefixes = known["name"], []
    while len(names := names.filter(names.str.contains(" ", literal=True))):
        prefixes.append(names := names.str.replace(" [^ ]*$", ""))
    return pl.concat([names, *prefixes]).unique()


def longest_first(mentions: pl.DataFrame) -> pl.DataFrame:
    """In text order, without those that begin inside an earlier or a longer one."""
    ordered = mentions.sort("start", "end", "name", descending=[False, True, False])
    return ordered.filter(pl.col("start") >= pl.col("end").cum_max().shift(fill_value=0))
