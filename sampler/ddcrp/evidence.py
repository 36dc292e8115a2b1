"""What the posts so far say about α, a and η: log likelihoods on grids, so that their size is fixed."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from storyweave.corpus.bags import CHANNELS

SELF_WEIGHTS = 2.0 ** np.arange(-12, 17)
TIME_SCALES = 2.0 ** np.arange(0, 30)  # seconds
CONCENTRATIONS = 2.0 ** np.arange(-3, 19)
_STEPS = 16  # points that a spline puts between two of a grid
_ROUGH, _NEGLIGIBLE = 8, 20.0

# The medians of the log-normal hyperpriors, and the standard deviation of their logarithms.
_SELF_WEIGHT, _TIME_SCALE, _CONCENTRATION_IN_POSTS, _SPREAD = 1.0, 86_400.0, 10.0, 1.5


@dataclass(frozen=True)
class Values:
    """Among the values that a caller fixes, None leaves one to be learned."""

    self_weight: float | None = None  # α
    time_scale: float | None = None  # a, in seconds
    # η for each channel, or for all: the Dirichlet's sum, which is the slides' η times the number of words
    concentrations: np.ndarray | float | None = None


@dataclass(frozen=True)
class Evidence:
    links: np.ndarray  # [SELF_WEIGHTS, TIME_SCALES]
    words: np.ndarray  # [channels, CONCENTRATIONS]

    @classmethod
    def none(cls) -> "Evidence":
        return cls(
            np.zeros((len(SELF_WEIGHTS), len(TIME_SCALES))), np.zeros((len(CHANNELS), len(CONCENTRATIONS)))
        )

    def plus(self, more: "Evidence", kept: float = 1.0) -> "Evidence":
        return Evidence(kept * self.links + more.links, kept * self.words + more.words)

    def with_hyperprior(self, mean_lengths: np.ndarray) -> "Evidence":
        """The log posterior, as a density of the values' logarithms."""
        concentrations = _CONCENTRATION_IN_POSTS * np.maximum(mean_lengths, 0.5)[:, None]
        links = _log_normal(SELF_WEIGHTS / _SELF_WEIGHT)[:, None] + _log_normal(TIME_SCALES / _TIME_SCALE)
        return self.plus(Evidence(links, _log_normal(CONCENTRATIONS / concentrations)))

    def choose(self, fixed: Values, rng: np.random.Generator | None = None) -> "Choice":
        """The mode or, with `rng`, a draw."""
        weights, across = _options(SELF_WEIGHTS, fixed.self_weight)
        scales, along = _options(TIME_SCALES, fixed.time_scale)
        # A rough look first, so that only the plausible part is refined.
        rough = across[::_ROUGH] @ self.links @ along[::_ROUGH].T
        rows, columns = (
            slice(max(near.min() - 1, 0) * _ROUGH, (near.max() + 1) * _ROUGH + 1)
            for near in np.nonzero(rough > rough.max() - _NEGLIGIBLE)
        )
        weights, scales, links = weights[rows], scales[columns], across[rows] @ self.links @ along[columns].T
        weight, scale = np.unravel_index(_pick(links.ravel(), rng), links.shape)
        concentrations, height = np.zeros(len(CHANNELS)), links[weight, scale]
        for channel, value in enumerate(np.broadcast_to(np.array(fixed.concentrations), len(CHANNELS))):
            options, spline = _options(CONCENTRATIONS, value)
            words = spline @ self.words[channel]
            best = _pick(words, rng)
            concentrations[channel], height = options[best], height + words[best]
        return Choice(float(weights[weight]), float(scales[scale]), concentrations, float(height))


@dataclass(frozen=True)
class Choice:
    self_weight: float
    time_scale: float
    concentrations: np.ndarray  # [channels]
    log_density: float  # of the evidence there


def interpolation(grid: np.ndarray, values: np.ndarray | float) -> np.ndarray:
    """[values, grid] the weights that give a smooth function at these values from its heights on the grid."""
    return _spline(len(grid))(np.log2(np.clip(values, grid[0], grid[-1]) / grid[0]))


@cache
def _spline(points: int) -> CubicSpline:
    return CubicSpline(np.arange(points), np.eye(points))


def _options(grid: np.ndarray, fixed: float | None) -> tuple[np.ndarray, np.ndarray]:
    if fixed is not None:
        return np.array([fixed]), interpolation(grid, np.array([fixed]))
    ratios, weights = _refined(len(grid))
    return grid[0] * ratios, weights


@cache
def _refined(points: int) -> tuple[np.ndarray, np.ndarray]:
    steps = np.arange((points - 1) * _STEPS + 1) / _STEPS
    return 2**steps, _spline(points)(steps)


def _pick(logs: np.ndarray, rng: np.random.Generator | None) -> int:
    if rng is None:
        return int(logs.argmax())
    cumulative = np.exp(logs - logs.max()).cumsum()
    return int(np.searchsorted(cumulative, rng.random() * cumulative[-1]))


def _log_normal(ratios: np.ndarray) -> np.ndarray:
    return -0.5 * (np.log(ratios) / _SPREAD) ** 2
