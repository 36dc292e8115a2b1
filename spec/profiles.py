"""The lag shares that a synthetic stream plants, and the notation for them.

A profile is a name, or weights from lag 1 on: `weekly`, `3,0,1`. `last:20:weekly` switches at epoch 20.
`two/keywords=weekly` gives one channel a profile of its own.
"""

from collections.abc import Sequence

import numpy as np

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.errors import InputError

NAMED = {
    "last": (1,),
    "two": (1, 1),
    "plateau": (2, 1, 1, 1),
    "weekly": (1, 0, 0, 0, 0, 0, 1),
}
PLANTED_CHANNELS = (*CHANNELS, "popularity")

Profile = str | Sequence[float]


def lag_shares(profile: Profile, epoch: int, history: int) -> np.ndarray:
    """[planted channels, lags] in this epoch, each row summing to 1. Unnamed channels follow `last`."""
    text = profile if isinstance(profile, str) else ",".join(map(str, profile))
    schedules = {"": "last"}
    for part in text.split("/"):
        channel, _, schedule = part.rpartition("=")
        if channel not in ("", *PLANTED_CHANNELS):
            raise InputError(f"{channel!r} is no channel. The channels are {', '.join(PLANTED_CHANNELS)}.")
        schedules[channel] = schedule
    shares = {channel: _scheduled(schedule, epoch, history) for channel, schedule in schedules.items()}
    return np.stack([shares.get(channel, shares[""]) for channel in PLANTED_CHANNELS])


def _scheduled(schedule: str, epoch: int, history: int) -> np.ndarray:
    parts = schedule.split(":")
    switches = [int(part) for part in parts[1::2] if part.isdecimal()]
    if len(parts) != 2 * len(switches) + 1 or switches != sorted(set(switches)):
        raise InputError(f"Write a switch as last:20:weekly, with rising epochs, not as {schedule!r}.")
    return [_shares(part, history) for part in parts[::2]][np.searchsorted(switches, epoch, side="right")]


def _shares(text: str, history: int) -> np.ndarray:
    try:
        weights = np.array(NAMED.get(text) or text.split(","), float)
    except ValueError:
        raise InputError(
            f"A profile is one of {', '.join(NAMED)}, or weights such as 3,0,1, not {text!r}."
        ) from None
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"The weights of profile {text!r} must be finite, not negative, and not all 0.")
    if len(weights) > history:
        raise InputError(f"Profile {text!r} has {len(weights)} lags, but --history is {history}.")
    weights /= weights.max()
    return np.pad(weights / weights.sum(), (0, history - len(weights)))
