"""The choices that a run is fitted with, and keeps for its updates."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from storyweave.corpus.epochs import Epochs
from storyweave.corpus.errors import InputError
from storyweave.corpus.options import ReadOptions
from storyweave.sampler.settings import Settings

MAX_HISTORY = 366
# These describe a feed. The others describe one file, and could misread the next in silence.
_LASTING = ("id_column", "date_column", "title_column", "text_column", "words", "date_order", "time_zone")


@dataclass(frozen=True)
class Config:
    settings: Settings
    epochs: Epochs
    names: str | None
    reading: dict[str, Any]  # fields of ReadOptions

    def __post_init__(self) -> None:
        limits = {"history": (1, MAX_HISTORY), "seed": (0, 2**31 - 1), "sweeps": (1, 10_000)}
        for name, (least, most) in limits.items():
            value = getattr(self.settings, name)
            if not least <= value <= most:
                raise InputError(f"--{name} must be a whole number from {least} to {most:,}, not {value!r}.")

    def read_options(self, **overrides: Any) -> ReadOptions:
        return ReadOptions(**self.reading | overrides)

    def on(self, device: str | None) -> "Config":
        return replace(self, settings=replace(self.settings, device=device or self.settings.device))

    def to_json(self) -> str:
        reading = {name: value for name, value in self.reading.items() if name in _LASTING}
        return json.dumps(asdict(replace(self, reading=reading)), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> "Config":
        saved = json.loads(text)
        return cls(Settings(**saved["settings"]), Epochs(**saved["epochs"]), saved["names"], saved["reading"])
