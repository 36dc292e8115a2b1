"""Work on all cores. JAX, SciPy's products and NumPy's loops release the GIL, so threads serve."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, items))


def usable_cores() -> int:
    """A container or a batch job may have few of its machine's, and each thread holds a block in memory."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parts(offsets: np.ndarray, size: int) -> list[slice]:
    """Runs of the rows that start at these offsets, of about `size` each, whatever the number of cores."""
    if offsets[-1] <= size:
        return [slice(0, len(offsets) - 1)]
    starts = offsets[:-1].searchsorted(np.arange(0, offsets[-1], size))
    bounds = sorted({*starts.tolist(), len(offsets) - 1})
    return list(map(slice, bounds, bounds[1:]))
