"""What a caller chooses about inference. Everything else is learned."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

BASELINES = RCRP, FIXED_NUMBER, FIXED_DECAY = "rcrp", "fixed-number", "fixed-decay"


@dataclass(frozen=True)
class Settings:
    model: str = "d2sem"  # or "ddcrp"
    offline: bool = False  # the dd-CRP over all links at once, and not window by window
    history: int = 7  # M, the number of past epochs that a storyline's priors mix
    seed: int = 0
    paper: bool = False  # the paper's model and fixed values: uniform base, β = 1, no merges or waking
    baseline: str | None = None  # one of BASELINES, which restrict D²SEM
    storylines: int | None = None  # the fixed number
    sweeps: int = 4  # the first and the last take each document's best storyline; those between draw one
    horizon: int = 365  # epochs of silence after which a storyline may be forgotten
    exact: bool = False  # one block, with every storyline a candidate; for small epochs only
    device: str = "cpu"
    group: int = 0  # tells apart the random numbers of streams that share a seed

    @property
    def module(self) -> ModuleType:
        """The model's, with its `Memory`, `step` and `assign`."""
        return import_module(f"storyweave.sampler.{self.model}")
