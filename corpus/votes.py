"""Running votes: what the text so far says about each word or name, as of every epoch.

A vote is a row of `subject`, `option`, `epoch` and a whole `weight`, so that sums are exact in any order.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

# The share of all votes so far that overturns a choice. More than a half, so close votes do not flap.
OVERTURNING_SHARE = 0.6
EARLIER = np.iinfo(np.int64).min  # the epoch of all that a lexicon already holds


def empty_tally() -> pl.DataFrame:
    return pl.DataFrame(
        schema={"subject": pl.String, "option": pl.String, "weight": pl.Int64, "chosen": pl.Boolean}
    )


@dataclass(frozen=True)
class Outcome:
    choices: pl.DataFrame  # `subject`, `option`, and the `epoch` from which it holds, in epoch order
    tally: pl.DataFrame  # the totals, to carry to the next call

    def choice(self, subjects: pl.Series, epochs: np.ndarray | pl.Series) -> pl.Series:
        """The option that holds for each subject in its epoch (non-decreasing), or null."""
        asked = pl.DataFrame({"subject": subjects, "epoch": epochs})
        return asked.join_asof(self.choices, on="epoch", by="subject", check_sortedness=False)["option"]


def count_votes(votes: pl.DataFrame, tally: pl.DataFrame, priors: pl.DataFrame | None = None) -> Outcome:
    """A subject takes the plurality of its first epoch, and keeps it until another option overturns it.

    `priors` has `subject`, `option` and `weight`; they are cast once, with a subject's first votes.
    """
    ballots = [tally.with_columns(epoch=pl.lit(EARLIER, pl.Int64)), votes]
    if priors is not None:
        debuts = votes.group_by("subject").agg(pl.col("epoch").min()).join(tally, on="subject", how="anti")
        ballots.append(priors.join(debuts, on="subject"))
    weight, epoch = pl.col("weight"), pl.col("epoch")
    running = (
        pl.concat(ballots, how="diagonal_relaxed")
        .group_by("subject", "epoch", "option")
        .agg(weight.sum(), pl.col("chosen").any())
        .sort("epoch", "chosen", "weight", "option", descending=[False, True, True, False])
        .with_columns(
            support=weight.cum_sum().over("subject", "option"), cast=weight.cum_sum().over("subject")
        )
    )
    overturns = pl.col("support") > OVERTURNING_SHARE * pl.col("cast").max().over("subject", "epoch")
    choices = running.filter(pl.col("subject").is_first_distinct() | overturns).select(
        "subject", "option", "epoch"
    )
    latest = choices.unique("subject", keep="last").select("subject", latest="option")
    totals = (
        running.group_by("subject", "option")
        .agg(weight.sum())
        .join(latest, on="subject")
        .select("subject", "option", "weight", chosen=pl.col("option") == pl.col("latest"))
        .sort("subject", "option")
    )
    return Outcome(choices, totals)
