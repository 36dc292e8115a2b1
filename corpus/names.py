"""The names in a text, each as one token: found, typed, and merged with its aliases."""

from dataclasses import replace

import polars as pl

from storyweave.corpus.aliases import full_names, merge_aliases
from storyweave.corpus.casing import read_casing
from storyweave.corpus.cues import LOCATION, PERSON, context_votes, shape_votes
from storyweave.corpus.gazetteer import places
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.mentions import capitalised_runs, known_names, longest_first, uncased_words
from storyweave.corpus.taggers import Tagger, tag_sample
from storyweave.corpus.text import Text
from storyweave.corpus.votes import EARLIER, count_votes

_SURNAME_VOTES = 6  # for being a person, when the same document gives a full name that ends so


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
        votes, priors = tagged.select("epoch", subject="name", option="channel", weight=_SURNAME_VOTES), None
    mentions, type_votes = _add_channels(mentions, votes, priors, lexicon.type_votes)
    mentions, alias_votes = merge_aliases(mentions, lexicon.alias_votes)
    return mentions, replace(
        lexicon,
        spellings=spellings.drop("epoch"),
        case_votes=case_votes,
        type_votes=type_votes,
        alias_votes=alias_votes,
    )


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


def _add_channels(
    mentions: pl.DataFrame, votes: pl.DataFrame, priors: pl.DataFrame | None, tally: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Names of several words are typed first, because a person's full name vouches for the bare surname."""
    is_long = pl.col("subject").str.contains(" ")
    long = count_votes(votes.filter(is_long), tally.filter(is_long), priors)
    mentions = mentions.with_columns(channel=long.choice(mentions["name"], mentions["epoch"]))
    mentions = mentions.with_columns(full_name=full_names(mentions))
    is_surname = pl.col("full_name").is_not_null()
    surnames = mentions.filter(is_surname).select(
        "epoch", subject="name", option=pl.lit(PERSON), weight=_SURNAME_VOTES
    )
    short = count_votes(pl.concat([votes.filter(~is_long), surnames]), tally.filter(~is_long), priors)
    channel = (
        pl.when(is_surname)
        .then(pl.lit(PERSON))
        .when(pl.col("name").is_in(places().filter("certain")["name"].implode()))
        .then(pl.lit(LOCATION))
        .otherwise(pl.col("channel").fill_null(short.choice(mentions["name"], mentions["epoch"])))
    )
    return mentions.with_columns(channel=channel), pl.concat([long.tally, short.tally])
