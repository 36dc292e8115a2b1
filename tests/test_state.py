from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from storyweave.config import Config
from storyweave.corpus.epochs import Epochs
from storyweave.database import connect
from storyweave.sampler.settings import Settings
from storyweave.state import load_tree, save_tree


@dataclass(frozen=True)
class Node:
    child: Any = None


def anatomy(leaf):
    if isinstance(leaf, sparse.csr_array):
        return leaf.shape, *map(anatomy, (leaf.data, leaf.indices, leaf.indptr))
    if isinstance(leaf, np.ndarray):
        return leaf.dtype, leaf.shape, leaf.flags.c_contiguous, leaf.tobytes()
    return (leaf.schema, leaf.rows()) if isinstance(leaf, pl.DataFrame) else (type(leaf), repr(leaf))


@pytest.mark.parametrize(
    "leaf",
    [
        7,
        0.1 + 0.2,
        -np.inf,
        np.float64(0.1),
        np.float32(0.1),
        np.array(0.1),
        np.zeros((0, 4), np.int8),
        np.arange(6.0).reshape(2, 3).T,
        sparse.csr_array((np.float32([0, 1]), np.int64([4, 2]), np.int64([0, 2, 2])), shape=(2, 9)),
        sparse.csr_array((0, 0)),
        pl.DataFrame({"label": ["é", None], "votes": pl.Series([1, 2], dtype=pl.UInt32)}),
    ],
    ids=lambda leaf: type(leaf).__name__,
)
def test_leaves_come_back_bit_for_bit(tmp_path, leaf):
    config = Config(Settings(), Epochs(), None, {})
    with connect(tmp_path / "run.sqlite", create=True) as db:
        for epoch in range(4):
            save_tree(db, config, "tree", epoch, Node(Node(leaf if epoch == 3 else epoch)))
        tree, epoch = load_tree(db, config, "tree", Node(Node()))
        assert db.execute("SELECT epoch FROM state").fetchall() == [(2,), (3,)]
    assert (epoch, anatomy(tree.child.child)) == (3, anatomy(leaf))
