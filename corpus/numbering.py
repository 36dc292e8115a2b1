"""Strings to numbers, on which the rest of the work is far quicker."""

import numpy as np
import polars as pl


def numbered(strings: pl.Series, *, sort: bool = False) -> tuple[pl.Series, np.ndarray]:
    """The distinct strings, sorted or in order of first appearance, and each one's row among them."""
    distinct = strings.unique(maintain_order=True)
    distinct = distinct.sort() if sort else distinct
    return distinct, strings.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
