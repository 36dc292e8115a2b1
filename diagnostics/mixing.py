"""Whether chains agree with each other, and whether short runs reach what long chains visit."""

import warnings
from types import ModuleType
from typing import NamedTuple

import numpy as np

MOST_RHAT, LEAST_ESS = 1.05, 100
_RANGE = 0.005, 0.995
_RUNS_IN_RANGE = 0.75


class Mixing(NamedTuple):
    rhat: float  # rank-normalised and split; NaN where every chain is constant
    ess: float  # bulk effective sample size, likewise
    passed: bool


class Reach(NamedTuple):
    low: float  # the central 99% of the long chains
    high: float
    at_fit: float  # the median of the short runs after `fit`'s sweeps
    runs_inside: int  # how many of them are then in range
    reached: bool  # three quarters are
    sweeps_needed: int | None  # the first number, from `fit`'s on, for which that holds


def arviz() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.0, which Python 3.11 cannot have
        import arviz
    return arviz


def check_mixing(values: np.ndarray) -> Mixing:
    """Of one quantity's [chains, draws]. If no chain ever moves, it passes just when they are all equal."""
    if (values == values[:, :1]).all():
        return Mixing(np.nan, np.nan, bool((values == values[0, 0]).all()))
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat, ess = float(arviz().rhat(values.astype(float))), float(arviz().ess(values.astype(float)))
    return Mixing(rhat, ess, rhat <= MOST_RHAT and ess >= LEAST_ESS)


def check_reach(short: np.ndarray, long: np.ndarray, sweeps: int) -> Reach:
    """`short` is [runs, sweeps tried], and `long` is [chains, draws] of the same quantity."""
    low, high = np.quantile(long, _RANGE, method="nearest")
    inside = ((low <= short) & (short <= high)).sum(axis=0)[sweeps - 1 :]
    enough = inside >= _RUNS_IN_RANGE * len(short)
    needed = sweeps + int(enough.argmax()) if enough.any() else None
    at_fit = float(np.median(short[:, sweeps - 1]))
    return Reach(float(low), float(high), at_fit, int(inside[0]), bool(enough[0]), needed)
