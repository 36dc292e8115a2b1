"""The choices that a run is fitted with, and keeps for its updates."""

import json
import zlib
from dataclasses import asdict, dataclass, replace
from typing import Any

from storyweave.corpus.epochs import Epochs
from storyweave.corpus.errors import InputError
from storyweave.corpus.options import ReadOptions
from storyweave.sampler.levels import LEVELS
from storyweave.sampler.memory import Memory
from storyweave.sampler.settings import BASELINES, FIXED_NUMBER, Settings

MAX_HISTORY = 366
# How many later epochs each model looks at before it closes one.
_LAGS = {"d2sem": 0, "ddcrp": 1}
_ENDLESS = 2**40
# These describe a feed. The others describe one file, and could misread the next in silence.
_LASTING = (
    *("id_column", "date_column", "title_column", "text_column", "embedding_column"),
    *("words", "date_order", "time_zone"),
)


@dataclass(frozen=True)
class Config:
    settings: Settings
    epochs: Epochs
    names: str | None
    reading: dict[str, Any]  # fields of ReadOptions
    granularity: str = "story"
    group_by: str | None = None
    embeddings: str | None = None
    stream: str = ""  # the group at hand: see `of`

    def __post_init__(self) -> None:
        limits = {"history": (1, MAX_HISTORY), "seed": (0, 2**31 - 1), "sweeps": (1, 10_000)}
        for name, (least, most) in limits.items():
            value = getattr(self.settings, name)
            if not least <= value <= most:
                raise InputError(f"--{name} must be a whole number from {least} to {most:,}, not {value!r}.")
        check_choice("--model", self.settings.model, tuple(_LAGS))
        check_choice("--granularity", self.granularity, LEVELS)
        if self.settings.offline and self.settings.model != "ddcrp":
            raise InputError("--offline is a mode of the dd-CRP. Give --model ddcrp with it.")
        _check_baseline(self.settings)

    def empty_memory(self) -> Any:
        """D²SEM's comes without JAX, which takes longer to import than a small file to read."""
        settings = self.settings
        return (Memory if settings.model == "d2sem" else settings.module.Memory).empty(settings)

    @property
    def lag(self) -> int:
        """The latest epoch is open, and so are this many before it."""
        return _ENDLESS if self.settings.offline else _LAGS[self.settings.model]

    def of(self, stream: str) -> "Config":
        """For one group's documents, which have random numbers of their own."""
        settings = replace(self.settings, group=zlib.crc32(stream.encode()) >> 1)
        return replace(self, stream=stream, settings=settings)

    def read_options(self, **overrides: Any) -> ReadOptions:
        return ReadOptions(**self.reading | overrides, group_by=self.group_by)

    def on(self, device: str | None) -> "Config":
        return replace(self, settings=replace(self.settings, device=device or self.settings.device))

    def to_json(self) -> str:
        reading = {name: value for name, value in self.reading.items() if name in _LASTING}
        return json.dumps(asdict(replace(self, reading=reading)), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> "Config":
        saved = json.loads(text)
        return cls(**saved | {"settings": Settings(**saved["settings"]), "epochs": Epochs(**saved["epochs"])})


def _check_baseline(settings: Settings) -> None:
    if settings.baseline is not None:
        check_choice("--baseline", settings.baseline, BASELINES)
        if settings.model != "d2sem":
            raise InputError(f"--baseline restricts D²SEM, so it cannot go with --model {settings.model}.")
    if settings.storylines is None:
        if settings.baseline == FIXED_NUMBER:
            raise InputError("--baseline fixed-number needs that number. Give --storylines with it.")
    elif settings.baseline != FIXED_NUMBER:
        raise InputError(
            "--storylines is for --baseline fixed-number. Other models find the number themselves."
        )
    elif settings.storylines < 1:
        raise InputError(f"--storylines must be 1 or more, not {settings.storylines}.")


def check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not {value!r}.")
