"""Running votes: what the text so far says about each word or name, as of every epoch.

A vote is a row of `subject`, `option`, `epoch` and a whole `weight`, so that sums are exact in any order.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

# The share of all votes so far that overturns a choice. More than a half, so close votes do not flap.
OVERTURNING_SHARE = 0.6
EARLIER = pl.lit(np.iinfo(np.int64).min, pl.Int64)  # the epoch of all that a lexicon already holds


def empty_tally() -> pl.DataFrame:
    return pl.DataFrame(
        schema={"subject": pl.String, "option": pl.String, "weight": pl.Int64, "chosen": pl.Boolean}
    )


@dataclass(frozen=True)
class Outcome:
    choices: pl.DataFrame  # `subject`, `option`, and the `epoch` from which it holds
    tally: pl.DataFrame  # the totals, to carry to the next call

    def choice(self, subjects: pl.Series, epochs: np.ndarray | pl.Series) -> pl.Series:
        """The option that holds for each subject in its epoch (non-decreasing), or null."""
        asked = pl.DataFrame({"subject": subjects, "epoch": epochs})
        return asked.join_asof(self.choices, on="epoch", by="subject", check_sortedness=False)["option"]


def count_votes(votes: pl.DataFrame, tally: pl.DataFrame, priors: pl.DataFrame | None = None) -> Outcome:
    """A subject takes the plurality of its first epoch, and keeps it until another option overturns it.

    `priors` has `subject`, `option` and `weight`; they are cast once, with a subject's first votes.
    """
    ballots = [tally.with_columns(epoch=EARLIER), votes]
    if priors is not None:
        debuts = votes.group_by("subject").agg(pl.col("epoch").min()).join(tally, on="subject", how="anti")
        ballots.append(priors.join(debuts, on="subject"))
    cast = pl.concat(ballots, how="diagonal_relaxed")
    subjects, options = (pl.Enum(cast[column].unique().sort()) for column in ("subject", "option"))
    weight = pl.col("weight")
    # Within a subject's epoch, the standing choice or else the plurality comes first.
    running = (
        cast.lazy()
        .group_by(pl.col("subject").cast(subjects), "epoch", pl.col("option").cast(options))
        .agg(weight.sum(), pl.col("chosen").any())
        .sort("subject", "epoch", "chosen", "weight", "option", descending=[False, False, True, True, False])
        .with_columns(
            support=weight.cum_sum().over("subject", "option"), total=weight.cum_sum().over("subject")
        )
        .collect()
    )
    closes_epoch = _changes("subject", -1) | _changes("epoch", -1)
    total = pl.when(closes_epoch).then("total").backward_fill()
    choices = running.filter(_changes("subject") | (pl.col("support") > OVERTURNING_SHARE * total))
    choices = choices.filter(_changes("subject") | _changes("option")).select("subject", "option", "epoch")
    totals = (
        running.group_by("subject", "option")
        .agg(weight.sum())
        .join(choices.filter(_changes("subject", -1)), on="subject", suffix="_held")
        .select("subject", "option", "weight", chosen=pl.col("option") == pl.col("option_held"))
        .sort("subject", "option")
    )
    as_strings = pl.col("subject", "option").cast(pl.String)
    return Outcome(choices.with_columns(as_strings), totals.with_columns(as_strings))


def _changes(column: str, step: int = 1) -> pl.Expr:
    """Whether a row differs from the one before it, or with a step of -1 from the one after."""
    return pl.col(column).ne_missing(pl.col(column).shift(step))
