"""One token for the forms of a name: "Trump" becomes "Donald Trump", and "European Union" becomes "EU"."""

import polars as pl

from storyweave.corpus.cues import ORGANIZATION, PERSON
from storyweave.corpus.votes import count_votes

_IS_LONG = pl.col("name").str.contains(" ")
_SURNAME = pl.col("name").str.extract(r"(\S+)$")


def full_names(mentions: pl.DataFrame) -> pl.Series:
    """For each bare surname, the first person of that name in its document; otherwise null."""
    bearers = (
        mentions.filter(_IS_LONG, channel=PERSON)
        .select("document", name=_SURNAME, full_name="label")
        .unique(["document", "name"], keep="first")
    )
    return mentions.join(bearers, on=["document", "name"], how="left", maintain_order="left")["full_name"]


def merge_aliases(mentions: pl.DataFrame, tally: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Relabel a surname by its `full_name` or else its usual bearer, and an organization by its acronym."""
    long = mentions.filter(_IS_LONG).unique(["document", "name", "channel"])
    bearers = long.filter(channel=PERSON).select("epoch", subject=_SURNAME, option="label")
    acronyms = (
        long.filter(channel=ORGANIZATION)
        .with_columns(option=pl.col("label").str.replace_all(r"\P{Lu}", ""))
        .join(
            mentions.filter(channel=ORGANIZATION).select("document", option="label"),
            on=["document", "option"],
            how="semi",
        )
        .select("epoch", subject="name", option="option")
    )
    aliases = count_votes(pl.concat([bearers, acronyms]).with_columns(weight=1), tally)
    usual = aliases.choice(mentions["name"], mentions["epoch"])
    label = (
        pl.when(~_IS_LONG, channel=PERSON)
        .then(pl.coalesce("full_name", usual, "label"))
        .when(_IS_LONG, channel=ORGANIZATION)
        .then(pl.coalesce(usual, "label"))
        .otherwise("label")
    )
    return mentions.with_columns(label=label).drop("full_name"), aliases.tally
