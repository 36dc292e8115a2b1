"""The distance-dependent Chinese restaurant process, for posts with exact times."""

from storyweave.sampler.ddcrp.evidence import Values
from storyweave.sampler.ddcrp.memory import Memory
from storyweave.sampler.ddcrp.stream import assign, step
from storyweave.sampler.result import EpochResult

__all__ = ["EpochResult", "Memory", "Values", "assign", "step"]
