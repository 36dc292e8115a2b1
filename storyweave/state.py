"""Trees of frozen dataclasses to rows of the database and back, bit for bit and without pickle."""

import io
import json
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from storyweave.config import Config
from storyweave.corpus.lexicon import Lexicon
from storyweave.database import scalar
from storyweave.documents import BEGINNING
from storyweave.sampler.levels import Levels


class State(NamedTuple):
    """All that a stream's later epochs need from earlier ones.

    Text is prepared several epochs at a time, so the lexicon can lag the memory.
    """

    memory: Any  # the model's Memory
    levels: Levels
    memory_epoch: int
    lexicon: Lexicon
    lexicon_epoch: int

    @classmethod
    def empty(cls, config: Config) -> "State":
        return cls(config.empty_memory(), Levels.empty(), BEGINNING, Lexicon(), BEGINNING)


def load_state(db: sqlite3.Connection, config: Config) -> State:
    """The stream's state after the latest epoch that the model has seen."""
    empty = State.empty(config)
    memory, memory_epoch = load_tree(db, config, "memory", empty.memory)
    levels, levels_epoch = load_tree(db, config, "levels", empty.levels)
    query = "SELECT epoch FROM events WHERE stream = ? AND originals ORDER BY epoch DESC LIMIT 1"
    (latest,) = db.execute(query, (config.stream,)).fetchone() or (BEGINNING,)
    if not memory_epoch == levels_epoch == latest:
        raise sqlite3.DatabaseError("the model's state is missing")
    return State(memory, levels, memory_epoch, *load_tree(db, config, "lexicon", empty.lexicon))


def save_tree(db: sqlite3.Connection, config: Config, part: str, epoch: int, tree: Any) -> None:
    """Those of open epochs are kept too, and the one before, from which they are inferred again."""
    first_open = epoch if config.settings.offline else epoch - config.lag
    db.execute(
        """DELETE FROM state WHERE stream = :stream AND part = :part AND epoch <
        (SELECT max(epoch) FROM state WHERE stream = :stream AND part = :part AND epoch < :first_open)""",
        {"stream": config.stream, "part": part, "first_open": first_open},
    )
    db.executemany(
        "INSERT INTO state VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            (config.stream, part, epoch, name, kind, zlib.crc32(value), value)
            for name, kind, value in _leaves(tree, part)
        ),
    )


def load_tree(db: sqlite3.Connection, config: Config, part: str, empty: Any) -> tuple[Any, int]:
    """The latest tree saved as `part`, and its epoch. `empty` gives the classes, so the file names none."""
    epoch = scalar(db, "SELECT max(epoch) FROM state WHERE stream = ? AND part = ?", config.stream, part)
    query = """SELECT kind, checksum, CAST(value AS BLOB) FROM state
        WHERE (stream, part, epoch, name) = (?, ?, ?, ?)"""

    def load(template: Any, name: str) -> Any:
        if is_dataclass(template) and not isinstance(template, type):
            names = [field.name for field in fields(template)]
            return type(template)(**{key: load(getattr(template, key), f"{name}.{key}") for key in names})
        row = db.execute(query, (config.stream, part, epoch, name)).fetchone()
        kind, checksum, value = row or ("", None, b"")
        if zlib.crc32(value) != checksum:
            raise sqlite3.DatabaseError(f"{name} is missing or fails its checksum")
        return _decode(kind, io.BytesIO(value))

    return (empty, BEGINNING) if epoch is None else (load(empty, part), epoch)


def _leaves(tree: Any, name: str) -> Iterator[tuple[str, str, bytes]]:
    if is_dataclass(tree):
        for field in fields(tree):
            yield from _leaves(getattr(tree, field.name), f"{name}.{field.name}")
    else:
        stream = io.BytesIO()
        yield name, _encode(tree, stream), stream.getvalue()


def _encode(leaf: Any, stream: io.BytesIO) -> str:
    if isinstance(leaf, pl.DataFrame):
        leaf.write_ipc(stream, compression="lz4")
        return "frame"
    if isinstance(leaf, sparse.csr_array):
        for array in (leaf.data, leaf.indices, leaf.indptr, leaf.shape):
            np.save(stream, array, allow_pickle=False)
        return "sparse"
    if isinstance(leaf, np.ndarray | np.generic):
        np.save(stream, leaf, allow_pickle=False)
        return "array" if isinstance(leaf, np.ndarray) else "scalar"
    stream.write(json.dumps(leaf).encode())
    return "json"


def _decode(kind: str, stream: io.BytesIO) -> Any:
    if kind == "frame":
        return pl.read_ipc(stream)
    if kind == "sparse":
        data, indices, row_starts, shape = (np.load(stream) for _ in range(4))
        return sparse.csr_array((data, indices, row_starts), shape=tuple(shape))
    if kind == "json":
        return json.load(stream)
    return np.load(stream)[()] if kind == "scalar" else np.load(stream)
