"""One token for the forms of a name: "Trump" becomes "Donald Trump", and "European Union" becomes "EU"."""

import polars as pl

from storyweave.corpus.cues import ORGANIZATION, PERSON
from storyweave.corpus.votes import count_votes

_IS_LONG = pl.col("name").str.contains(" ")
# A run of four words, or with an acronym in it, is mostly two names that stand side by side.
_IS_TWO_NAMES = pl.col("label").str.contains(r"( .*){3}|\p{Lu}{2}")
_SURNAME = pl.col("name").str.split(" ").list.last()
_IS_BESIDE_NEXT = (pl.col("document") == pl.col("document").shift(-1)) & (
    pl.col("end") + 1 == pl.col("start").shift(-1)
)


def add_aliases(mentions: pl.DataFrame, tally: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Given the `channel` of names of several words, add two columns, either of which may be null.

    `full_name` is the first bearer of a bare surname in the same document. `alias` is a surname's usual
    bearer so far, or an organization's usual acronym.
    """
    long = mentions.with_columns(acronym=pl.when(_IS_BESIDE_NEXT).then(pl.col("label").shift(-1))).filter(
        _IS_LONG
    )
    persons = long.filter(channel=PERSON).filter(~_IS_TWO_NAMES)
    bearers = persons.select("document", "epoch", name=_SURNAME, full_name="label")
    # Only a definition counts, as in "European Union (EU)": initials also meet by chance.
    definitions = long.filter(pl.col("acronym").is_not_null(), channel=ORGANIZATION).filter(
        pl.col("acronym") == pl.col("label").str.replace_all(r"\P{Lu}", "")
    )
    votes = [
        bearers.unique().select("epoch", subject="name", option="full_name", weight=1),
        definitions.select("epoch", subject="name", option="acronym", weight=1),
    ]
    aliases = count_votes(pl.concat(votes), tally)
    first_bearers = bearers.drop("epoch").unique(["document", "name"], keep="first")
    mentions = mentions.join(first_bearers, on=["document", "name"], how="left", maintain_order="left")
    return mentions.with_columns(alias=aliases.choice(mentions["name"], mentions["epoch"])), aliases.tally


def merged_label() -> pl.Expr:
    """The label of a mention's token, once every name has its `channel`. Middle initials are left out."""
    return (
        pl.when(channel=PERSON)
        .then(
            pl.coalesce("full_name", pl.when(~_IS_LONG).then("alias"), "label").str.replace(r" \p{Lu} ", " ")
        )
        .when(_IS_LONG, channel=ORGANIZATION)
        .then(pl.coalesce("alias", "label"))
        .otherwise("label")
    )
