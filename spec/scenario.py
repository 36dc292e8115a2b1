"""What a synthetic stream is drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from storyweave.corpus.errors import InputError
from storyweave.spec.profiles import NAMED, Profile, lag_shares

MODES = ("scripted", "model")
ENGINES = ("numpy", "numpyro")
KINDS = ("long", "short", "intermittent", "late")

# In the order of CHANNELS. A channel of names is smaller than that of keywords in every way.
_TOKEN_SHARES = np.array([0.04, 0.04, 0.04, 0.88])
_NAME_SCALES = np.array([0.25, 0.25, 0.25, 1.0])
_STOP_WORDS = 10  # ranks cut from the head of Zipf's law, as text preparation cuts them
_SWITCH_STRENGTH = 1000.0
_DENSE_CELLS = 10**8

_WHOLE_NUMBERS = {
    "documents": (1, 10**9),
    "epochs": (1, 10**5),
    "storylines": (1, 10**6),
    "tokens": (1, 10**5),
    "history": (1, 366),
    "vocabulary": (4, 10**7),
    "seed": (0, 2**31 - 1),
}
_NUMBERS = {
    "concentration": (0.1, 1e9),
    "renewal": (0.001, 1000),
    "background": (0.001, 0.999),
    "size_tail": (0, 10),
    "popularity_strength": (0.001, 1e9),
    "birth_weight": (0.001, 1e9),
    "self_weight": (0.001, 10**4),
    "time_scale": (0.001, 10**5),
}
_ONLY_IN = {
    "storylines": "scripted",
    "kinds": "scripted",
    "size_tail": "scripted",
    "popularity_strength": "model",
    "birth_weight": "model",
}


@dataclass(frozen=True)
class Stream:
    """What the scenarios of both models share."""

    documents: int = 2000
    epochs: int = 20
    tokens: int = 100  # in the mean document, all channels together
    concentration: float = 200.0  # the keywords' sum of μ over the lags, and a new storyline's κ or η
    vocabulary: int = 50_000  # keywords
    seed: int = 0

    def __post_init__(self) -> None:
        for limits, kind, noun in (_WHOLE_NUMBERS, Integral, "whole number"), (_NUMBERS, Real, "number"):
            for name, (least, most) in limits.items():
                value = getattr(self, name, least)
                if not (isinstance(value, kind) and least <= float(value) <= most):
                    raise InputError(
                        f"{_option(name)} must be a {noun} from {least} to {most:,.10g}, not {value!r}."
                    )

    @classmethod
    def chosen(cls, choices: Mapping[str, Any], **defaults: Any) -> Self:
        """From a user's choices, none of which may be one that the model or the mode would ignore."""
        for model, other in SCENARIOS.items():
            for name in sorted(choices.keys() & other.__dataclass_fields__ - cls.__dataclass_fields__.keys()):
                raise InputError(f"{_option(name)} applies only to --model {model}.")
        scenario = cls(**defaults | dict(choices))
        for name, mode in _ONLY_IN.items():
            if name in choices and getattr(scenario, "mode", None) != mode:
                raise InputError(f"{_option(name)} applies only to --mode {mode}.")
        return scenario

    @property
    def mean_lengths(self) -> np.ndarray:
        return self.tokens * _TOKEN_SHARES

    @property
    def concentrations(self) -> np.ndarray:
        return self.concentration * _NAME_SCALES

    def bases(self) -> tuple[np.ndarray, ...]:
        """For each channel, Zipf's law over its words."""
        laws = [1 / (_STOP_WORDS + np.arange(1, int(self.vocabulary * scale) + 1)) for scale in _NAME_SCALES]
        return tuple(law / law.sum() for law in laws)


@dataclass(frozen=True)
class PostScenario(Stream):
    """A stream from the dd-CRP. Its posts come at uniformly random times."""

    documents: int = 3000
    tokens: int = 16
    concentration: float = 20.0
    self_weight: float = 2.0  # α
    time_scale: float = 2.0  # a, in hours


@dataclass(frozen=True)
class Scenario(Stream):
    """A stream from D²SEM."""

    mode: str = "scripted"  # sizes and lifetimes follow a script; in `model` they are drawn, and so is μ
    profiles: Sequence[Profile] = tuple(NAMED)  # storylines take them in turn
    history: int = 7  # M
    renewal: float = 0.1  # the base's μ, as a multiple of the concentration
    background: float = 0.3  # the mean share of keywords that come from the background
    engine: str = "numpy"  # `numpyro` runs the specification itself, which suits only tiny streams

    # Only in the scripted mode
    storylines: int = 12
    kinds: Sequence[str] = KINDS
    size_tail: float = 1.0  # a storyline's documents per epoch fall as this power of its rank

    # Only in the model mode
    popularity_strength: float = 50.0  # the sum of μ over the lags
    birth_weight: float = 5.0  # β

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "profiles", "kinds":
            if isinstance(getattr(self, name), str) or not len(getattr(self, name)):
                raise InputError(f"Give the {name} as a list of at least one.")
        choices = [("mode", self.mode, MODES), ("engine", self.engine, ENGINES)]
        for name, value, known in choices + [("kinds", kind, KINDS) for kind in self.kinds]:
            if value not in known:
                raise InputError(f"--{name} takes {', '.join(known)}, not {value!r}.")
        if self.mode == "scripted" and self.documents < self.storylines:
            raise InputError(f"{self.documents} documents cannot make {self.storylines} storylines.")
        if self.engine == "numpyro" and self.documents * self.tokens * self.vocabulary > _DENSE_CELLS:
            raise InputError(
                f"--engine numpyro needs documents × tokens × vocabulary of at most {_DENSE_CELLS:,}. "
                "--engine numpy draws from the same distribution."
            )
        self.lag_shares(0)

    def lag_shares(self, epoch: int) -> np.ndarray:
        """[profiles, planted channels, lags]"""
        return np.stack([lag_shares(profile, epoch, self.history) for profile in self.profiles])

    @property
    def switch(self) -> np.ndarray:
        """ζ, for the storyline and for the background."""
        return _SWITCH_STRENGTH * np.array([1 - self.background, self.background])


SCENARIOS: dict[str, type[Stream]] = {"d2sem": Scenario, "ddcrp": PostScenario}


def scenario_class(model: str) -> type[Stream]:
    if model not in SCENARIOS:
        raise InputError(f"--model takes {', '.join(SCENARIOS)}, not {model!r}.")
    return SCENARIOS[model]


def _option(name: str) -> str:
    return "--profile" if name == "profiles" else f"--{name.replace('_', '-')}"
