"""Mentions to tokens: each distinct name gets a type by vote, and its aliases get one spelling."""

from dataclasses import replace

import polars as pl

from storyweave.corpus.casing import read_casing
from storyweave.corpus.cues import LOCATION, ORGANIZATION, PERSON, context_votes, shape_votes
from storyweave.corpus.gazetteer import places
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.mentions import capitalised_runs, known_names, longest_first
from storyweave.corpus.text import Text
from storyweave.corpus.votes import EARLIER, count_votes

_SURNAME_VOTES = 6


def find_names(text: Text, lexicon: Lexicon) -> tuple[pl.DataFrame, Lexicon]:
    """Mentions in text order, with the `document`, `channel` and `label` of the token that each gives."""
    casing, case_votes = read_casing(text, lexicon.case_votes)
    runs = capitalised_runs(text, casing)
    spellings = _learn_spellings(runs, lexicon)
    known = pl.concat([places().select("name", "label", epoch=pl.lit(EARLIER, pl.Int64)), spellings])
    known = known.unique("name", keep="first", maintain_order=True)
    may_start = (casing.unclear | text["capital"]) & text["is_word"] & ~text["function"]
    recalled = known_names(text, known, may_start, casing.proper & casing.unclear)
    mentions = longest_first(pl.concat([runs.drop("label"), recalled]))
    mentions = mentions.join(known.drop("epoch"), on="name", maintain_order="left")
    mentions = mentions.with_columns(document=text.document[mentions["start"].to_numpy()])
    names = mentions.select("name", "label").unique()
    names = names.with_columns(ordinary=_ordinary(text, names["name"]))
    mentions, type_votes = _type(
        mentions, context_votes(text, mentions), shape_votes(names), lexicon.type_votes
    )
    mentions, alias_votes = _merge_aliases(mentions, lexicon.alias_votes)
    return mentions, replace(
        lexicon,
        spellings=spellings.drop("epoch"),
        case_votes=case_votes,
        type_votes=type_votes,
        alias_votes=alias_votes,
    )


def _ordinary(text: Text, names: pl.Series) -> pl.Series:
    common = text.forms.filter("common")["word"].implode()
    return names.str.split(" ").list.eval(pl.element().is_in(common)).list.all()


def _learn_spellings(found: pl.DataFrame, lexicon: Lexicon) -> pl.DataFrame:
    """Every name so far, as it was first spelt, with the epoch from which it is known."""
    label = pl.col("label")
    shouted = (label == label.str.to_uppercase()) & label.str.contains(r"\p{Lu}{6}")
    new = found.select("name", pl.when(shouted).then(label.str.to_titlecase()).otherwise(label), "epoch")
    old = lexicon.spellings.with_columns(epoch=pl.lit(EARLIER, pl.Int64))
    return pl.concat([old, new]).unique("name", keep="first", maintain_order=True)


def _type(
    mentions: pl.DataFrame, votes: pl.DataFrame, priors: pl.DataFrame, tally: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Add each mention's `channel`, and the `full_name` of a surname whose document gives it."""
    is_long = pl.col("subject").str.contains(" ")
    long = count_votes(votes.filter(is_long), tally.filter(is_long), priors)
    mentions = mentions.with_columns(channel=long.choice(mentions["name"], mentions["epoch"]))
    full_names = (
        mentions.filter(channel=PERSON)
        .select("document", name=pl.col("name").str.extract(r"(\S+)$"), full_name="label")
        .unique(["document", "name"], keep="first")
    )
    mentions = mentions.join(full_names, on=["document", "name"], how="left", maintain_order="left")
    surnames = mentions.drop_nulls("full_name").select(
        "epoch", subject="name", option=pl.lit(PERSON), weight=_SURNAME_VOTES
    )
    short_votes = pl.concat([votes.filter(~is_long), surnames], how="vertical_relaxed")
    short = count_votes(short_votes, tally.filter(~is_long), priors)
    channel = (
        pl.when(pl.col("name").is_in(places().filter("certain")["name"].implode()))
        .then(pl.lit(LOCATION))
        .when(pl.col("full_name").is_not_null())
        .then(pl.lit(PERSON))
        .otherwise(pl.col("channel").fill_null(short.choice(mentions["name"], mentions["epoch"])))
    )
    return mentions.with_columns(channel=channel), pl.concat([long.tally, short.tally])


def _merge_aliases(mentions: pl.DataFrame, tally: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A bare surname becomes its usual bearer's full name, and an organization its usual acronym."""
    long = mentions.filter(pl.col("name").str.contains(" ")).unique(["document", "name"])
    bearers = long.filter(channel=PERSON).select(
        "epoch", subject=pl.col("name").str.extract(r"(\S+)$"), option="label"
    )
    acronyms = (
        long.filter(channel=ORGANIZATION)
        .with_columns(option=pl.col("label").str.replace_all(r"\P{Lu}", ""))
        .join(mentions, left_on=["document", "option"], right_on=["document", "label"], how="semi")
        .select("epoch", subject="name", option="option")
    )
    aliases = count_votes(pl.concat([bearers, acronyms]).with_columns(weight=1), tally)
    usual = aliases.choice(mentions["name"], mentions["epoch"])
    is_long = pl.col("name").str.contains(" ")
    label = (
        pl.when(~is_long, channel=PERSON)
        .then(pl.coalesce("full_name", usual, "label"))
        .when(is_long, channel=ORGANIZATION)
        .then(pl.coalesce(usual, "label"))
        .otherwise("label")
    )
    return mentions.with_columns(label=label).drop("full_name"), aliases.tally
