"""A model as it goes through one stream. It needs no text library, so a second process starts quickly."""

from dataclasses import dataclass
from typing import Any

from storyweave.corpus.bags import Bags
from storyweave.devices import start_jax
from storyweave.sampler.result import EpochResult
from storyweave.sampler.settings import Settings


@dataclass
class Stepper:
    settings: Settings
    memory: Any  # the model's Memory

    def __call__(self, epoch: int, bags: Bags, *later: list[tuple[int, Bags]]) -> tuple[Any, EpochResult]:
        """The memory after this epoch, and its result."""
        start_jax(self.settings.device)
        self.memory, result = self.settings.module.step(self.memory, epoch, bags, self.settings, *later)
        return self.memory, result
