"""The names in a text, each as one token: found, typed, and merged with its aliases."""

from dataclasses import replace

import polars as pl

from storyweave.corpus.aliases import add_aliases, merged_label
from storyweave.corpus.casing import read_casing
from storyweave.corpus.cues import LOCATION, PERSON, context_votes, shape_votes
from storyweave.corpus.gazetteer import places
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.mentions import capitalised_runs, known_names, longest_first, uncased_words
from storyweave.corpus.taggers import Tagger, tag_sample
from storyweave.corpus.text import Text
from storyweave.corpus.votes import EARLIER, count_votes

# The weight of a tagger's verdict, or of a full name for its bare surname being a person.
_STRONG_CUE = 6


def find_names(text: Text, lexicon: Lexicon, tagger: Tagger | None = None) -> tuple[pl.DataFrame, Lexicon]:
    """Mentions in text order, with the `document`, `channel` and `label` of the token that each gives."""
    casing, case_votes = read_casing(text, lexicon.case_votes)
    runs = capitalised_runs(text, casing)
    if tagger is None:
        spellings = _learn_spellings(runs, lexicon.spellings)
        known = _with_places(spellings, places())
        mentions = _locate(text, known, pl.concat([runs.drop("label"), known_names(text, casing, known)]))
        votes, priors = context_votes(text, mentions), shape_votes(text, mentions)
    else:
        candidates = pl.concat([runs.drop("label"), uncased_words(text)])
        tagged, shown = tag_sample(text, candidates, lexicon.shown_to_tagger, tagger)
        lexicon = replace(lexicon, shown_to_tagger=shown)
        spellings = _learn_spellings(tagged, lexicon.spellings)
        known = _with_places(spellings, places().filter("certain"))
        mentions = _locate(text, known, known_names(text, casing, known, anywhere=True))
        votes = tagged.select("epoch", subject="name", option="channel", weight=_STRONG_CUE)
        priors = None
    mentions, lexicon = _resolve(mentions, votes, priors, lexicon)
    return mentions, replace(lexicon, spellings=spellings.drop("epoch"), case_votes=case_votes)


def _learn_spellings(found: pl.DataFrame, spellings: pl.DataFrame) -> pl.DataFrame:
    """Every name so far, as it was first spelt, with the epoch from which it is known."""
    label = pl.col("label")
    shouted = (label == label.str.to_uppercase()) & label.str.contains(r"\p{Lu}{6}")
    new = found.select("name", pl.when(shouted).then(label.str.to_titlecase()).otherwise(label), "epoch")
    return pl.concat([spellings.with_columns(epoch=EARLIER), new]).unique(
        "name", keep="first", maintain_order=True
    )


def _with_places(spellings: pl.DataFrame, gazetteer: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([gazetteer.select("name", "label", epoch=EARLIER), spellings]).unique(
        "name", keep="first"
    )


def _locate(text: Text, known: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    mentions = longest_first(spans).join(known.drop("epoch"), on="name", maintain_order="left")
    return mentions.with_columns(document=text.document[mentions["start"].to_numpy()])


def _resolve(
    mentions: pl.DataFrame, votes: pl.DataFrame, priors: pl.DataFrame | None, lexicon: Lexicon
) -> tuple[pl.DataFrame, Lexicon]:
    """Type the names and merge their aliases. Long names go first: a full name vouches for its surname."""
    is_long = pl.col("subject").str.contains(" ")
    long = count_votes(votes.filter(is_long), lexicon.type_votes.filter(is_long), priors)
    mentions = mentions.with_columns(channel=long.choice(mentions["name"], mentions["epoch"]))
    mentions, alias_votes = add_aliases(mentions, lexicon.alias_votes)

    is_surname = pl.col("full_name").is_not_null()
    as_person = (
        pl.col("name").alias("subject"),
        pl.lit(PERSON).alias("option"),
        pl.lit(_STRONG_CUE).alias("weight"),
    )
    votes = pl.concat([votes, mentions.filter(is_surname).select("epoch", *as_person)])
    # A bearer in another document counts only once, or one Gregory House would claim every House.
    borne = mentions.filter(pl.col("name").is_first_distinct(), pl.col("alias").is_not_null())
    priors = None if priors is None else pl.concat([priors, borne.select(*as_person)])
    short = count_votes(votes.filter(~is_long), lexicon.type_votes.filter(~is_long), priors)
    channel = (
        pl.when(is_surname)
        .then(pl.lit(PERSON))
        .when(pl.col("name").is_in(places().filter("certain")["name"].implode()))
        .then(pl.lit(LOCATION))
        .otherwise(pl.col("channel").fill_null(short.choice(mentions["name"], mentions["epoch"])))
    )
    mentions = mentions.with_columns(channel=channel).with_columns(label=merged_label())
    lexicon = replace(lexicon, type_votes=pl.concat([long.tally, short.tally]), alias_votes=alias_votes)
    return mentions.drop("full_name", "alias"), lexicon
