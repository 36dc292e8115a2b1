"""Figures as Markdown."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike


def spread(values: ArrayLike) -> str:
    """The mean, and the standard deviation if there are several."""
    return f"{np.mean(values):z.3f}" + (f" ± {np.std(values):.3f}" if np.size(values) > 1 else "")


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|", flush=True)


def row(*cells: object) -> None:
    formats = {float: ",.2f", int: ","}
    print("|", " | ".join(format(cell, formats.get(type(cell), "")) for cell in cells), "|", flush=True)


def print_table(names: list[str], rows: Iterable[list[str]]) -> None:
    """Each row as soon as it is known."""
    header(*names)
    for cells in rows:
        row(*cells)
    print()
