"""All that links need to know of closed posts. The decay has no memory, so their weights simply add up."""

from dataclasses import dataclass

import numpy as np

from storyweave.sampler.ddcrp.evidence import TIME_SCALES, interpolation
from storyweave.sampler.rows import summing_matrix

_WORDLESS_MASS = 1e-30  # no post can follow such a one, but masses must have a logarithm


@dataclass(frozen=True)
class Trails:
    """A row for each storyline."""

    posts: np.ndarray  # its last, counted from the stream's first
    times: np.ndarray  # that post's
    masses: np.ndarray  # [storylines, TIME_SCALES] Σ exp(-gap / a) over its posts, at that time

    @classmethod
    def of_posts(cls, first: int, times: np.ndarray, worded: np.ndarray | bool = True) -> "Trails":
        masses = np.ones((len(times), len(TIME_SCALES)), np.float32)
        masses[np.logical_not(worded)] = _WORDLESS_MASS
        return cls(first + np.arange(len(times)), times, masses)

    def __getitem__(self, rows: np.ndarray) -> "Trails":
        return Trails(self.posts[rows], self.times[rows], self.masses[rows])

    def joined(self, more: "Trails", groups: np.ndarray) -> "Trails":
        """One row for each group (0, 1, ...) of these rows and then those of `more`."""
        posts, times = np.append(self.posts, more.posts), np.append(self.times, more.times)
        count = int(groups.max()) + 1
        last_posts, last_times = np.full(count, -1), np.full(count, -np.inf)
        np.maximum.at(last_posts, groups, posts)
        np.maximum.at(last_times, groups, times)
        masses, earlier = np.vstack([self.masses, more.masses]), times < last_times[groups]
        masses[earlier] *= np.exp((times - last_times[groups])[earlier, None] / TIME_SCALES)
        return Trails(last_posts, last_times, summing_matrix(groups, count) @ masses)

    def log_masses(self, time_scale: float) -> np.ndarray:
        return (np.log(self.masses) * interpolation(TIME_SCALES, time_scale)).sum(axis=1)

    def log_masses_at(self, times: np.ndarray | float) -> np.ndarray:
        """[storylines, TIME_SCALES] as a later post finds them."""
        return np.log(self.masses) - np.abs(times - self.times)[:, None] / TIME_SCALES


def link_masses(closed: Trails, times: np.ndarray) -> np.ndarray:
    """[posts, TIME_SCALES] each post's normaliser without α: the mass of all the others, in linear time."""
    scaled = (times - times[0])[:, None] / TIME_SCALES
    masses = np.exp(-scaled) * np.exp(closed.log_masses_at(times[0])).sum(axis=0)
    masses[1:] += np.exp(np.logaddexp.accumulate(scaled[:-1]) - scaled[1:])
    masses[:-1] += np.exp(np.logaddexp.accumulate(-scaled[:0:-1])[::-1] + scaled[:-1])
    return masses
