"""Figures as Markdown."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike


def spread(values: ArrayLike) -> str:
    """The mean, and the standard deviation if there are several."""
    return f"{np.mean(values):z.3f}" + (f" ± {np.std(values):.3f}" if np.size(values) > 1 else "")


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    """Each row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for cells in rows:
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
