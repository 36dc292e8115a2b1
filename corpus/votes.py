"""Running votes: what the text so far says about each word or name, as of every epoch.

A vote is a row of `subject`, `option`, `epoch` and a whole `weight`, so that sums are exact in any order.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from storyweave.corpus.numbering import numbered

# The share of all votes so far that overturns a choice. More than a half, so close votes do not flap.
OVERTURNING_SHARE = 0.6
_EARLIEST, _NEVER = np.iinfo(np.int64).min, np.iinfo(np.int64).max
EARLIER = pl.lit(_EARLIEST, pl.Int64)  # the epoch of all that a lexicon already holds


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
        ballots.append(priors.with_columns(epoch=pl.lit(_NEVER, pl.Int64)))
    cast = pl.concat(ballots, how="diagonal_relaxed")
    subjects, subject = numbered(cast["subject"], sort=True)
    options, option = numbered(cast["option"], sort=True)
    epoch, debuts = cast["epoch"].to_numpy(), np.full(len(subjects), _NEVER)
    np.minimum.at(debuts, subject, epoch)
    epoch = np.where(epoch < _NEVER, epoch, np.where(debuts > _EARLIEST, debuts, _NEVER)[subject])
    weight = np.where(epoch < _NEVER, cast["weight"].to_numpy(), 0)
    stands = np.pad(tally["chosen"].to_numpy(), (0, len(cast) - len(tally)))

    # Each vote's `support` for its option, and the `total` for its subject, both by the end of its epoch.
    rows = np.flatnonzero(epoch < _NEVER)
    rows = rows[_order(subject[rows], epoch[rows])]
    subject, option, epoch, weight, stands = (each[rows] for each in (subject, option, epoch, weight, stands))
    total, support = _sums_so_far(weight, _ends(subject), epoch), np.empty_like(weight)
    by_option = _order(subject, option)
    ends_option = _ends(subject[by_option], option[by_option])
    support[by_option] = _sums_so_far(weight[by_option], ends_option, epoch[by_option])

    wins = support > OVERTURNING_SHARE * total
    first = np.flatnonzero(epoch == debuts[subject])
    first = first[np.lexsort((-option[first], support[first], stands[first], subject[first]))]
    wins[first] = _ends(subject[first])
    won = np.flatnonzero(wins)
    won = won[np.roll(_ends(subject[won], option[won]), 1)]
    held = np.empty(len(subjects), option.dtype)
    latest = won[_ends(subject[won])]
    held[subject[latest]] = option[latest]

    def named(rows: np.ndarray, **columns: np.ndarray) -> pl.DataFrame:
        return pl.DataFrame({"subject": subjects[subject[rows]], "option": options[option[rows]]} | columns)

    last = by_option[ends_option]
    totals = named(last, weight=support[last], chosen=option[last] == held[subject[last]])
    return Outcome(named(won, epoch=epoch[won]), totals)


def _order(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """As `np.lexsort`, which is several times slower than one stable sort of a joint key."""
    values = np.unique(minor)
    return np.argsort(major.astype(np.int64) * len(values) + np.searchsorted(values, minor), kind="stable")


def _ends(*keys: np.ndarray) -> np.ndarray:
    """Whether a row is the last of a run with the same keys."""
    ends = np.ones(len(keys[0]), bool)
    ends[:-1] = np.any([key[:-1] != key[1:] for key in keys], axis=0)
    return ends


def _sums_so_far(weights: np.ndarray, ends: np.ndarray, epochs: np.ndarray) -> np.ndarray:
    """For each row, the sum over its run up to the end of its epoch."""
    sums, ends_epoch = np.cumsum(weights), ends | _ends(epochs)
    before = np.append(0, sums[ends])[np.cumsum(ends) - ends]
    return sums[ends_epoch][np.cumsum(ends_epoch) - ends_epoch] - before
