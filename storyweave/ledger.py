"""What inference found, written into the database under ids that last."""

import json
import sqlite3
import time
from hashlib import blake2b

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.database import scalar
from storyweave.fold import Step, fold, label
from storyweave.report.events import describe_events
from storyweave.report.terminal import progress_bar
from storyweave.sampler.rows import summing_matrix
from storyweave.state import State, save_tree

ID_DIGITS = 8
# An epoch that ends sooner than this after a checkpoint waits for the next one.
CHECKPOINT_SECONDS = 2.0


def advance(db: sqlite3.Connection, config: Config, state: State, *, commit: bool, progress: bool) -> None:
    """Infer and record every epoch after `state`. With `commit`, a later process can go on from there."""
    total = scalar(db, "SELECT count(*) FROM documents WHERE late = 0 AND epoch > ?", state.memory_epoch)
    saved = time.monotonic()
    with progress_bar(total, progress) as count:
        for step in fold(db, config, state):
            _record(db, step)
            if step.ends_chunk:
                save_tree(db, "lexicon", step.epoch, step.lexicon)
            if step.ends_chunk or (commit and time.monotonic() - saved >= CHECKPOINT_SECONDS):
                save_tree(db, "memory", step.epoch, step.after)
                if commit:
                    db.commit()
                saved = time.monotonic()
            count(len(step.bags))


def place_late(
    db: sqlite3.Connection, config: Config, state: State, documents: pl.DataFrame, added: pl.DataFrame
) -> None:
    """Label the late ones among `added`. One that fits no storyline gets its own, unknown to the model."""
    numbers, probabilities = label(documents.filter(added["late"]), config, state)
    ids = storyline_ids(db, numbers)
    late = added.filter("late").select("position", "id", "epoch").rows()
    for (position, id_, epoch), number, probability in zip(late, numbers, probabilities, strict=True):
        storyline = ids.get(number) or _found(db, None, epoch, position, id_)
        db.execute("INSERT INTO placements VALUES (?, ?, ?)", (position, storyline, probability))


def reopen(db: sqlite3.Connection, epoch: int) -> list[tuple[int, int]]:
    """Undo the open epoch. Returns the late documents in storylines born in it, each with their founder."""
    followers = db.execute(
        """SELECT position, founder FROM births JOIN placements ON first_storyline = storyline
        CROSS JOIN documents USING (position) WHERE births.epoch = ? AND late""",
        (epoch,),
    ).fetchall()
    for table in ("births", "events", "merges"):
        db.execute(f"DELETE FROM {table} WHERE epoch = ?", (epoch,))
    db.execute("DELETE FROM state WHERE epoch = ?", (epoch,))
    return followers


def follow_founders(db: sqlite3.Connection, followers: list[tuple[int, int]]) -> None:
    db.executemany(
        """UPDATE placements SET first_storyline =
        (SELECT first_storyline FROM placements WHERE position = :founder) WHERE position = :position""",
        ({"position": position, "founder": founder} for position, founder in followers),
    )


def storyline_ids(db: sqlite3.Connection, numbers: np.ndarray) -> dict[int, str]:
    query = "SELECT number, storyline FROM births WHERE number IN (SELECT value FROM json_each(?))"
    return dict(db.execute(query, (json.dumps(numbers.tolist()),)))


def _record(db: sqlite3.Connection, step: Step) -> None:
    result, epoch = step.result, step.epoch
    positions, numbers = step.documents["position"].to_list(), result.storylines.tolist()
    ids = storyline_ids(db, np.append(result.active, result.merges))
    for number, position, id_ in zip(numbers, positions, step.documents["id"].to_list(), strict=True):
        if number not in ids:
            ids[number] = _found(db, number, epoch, position, id_)
    db.executemany(
        "INSERT OR REPLACE INTO placements VALUES (?, ?, ?)",
        zip(positions, map(ids.get, numbers), result.probabilities.tolist(), strict=True),
    )
    db.executemany(
        "INSERT INTO merges VALUES (?, ?, ?)",
        ((epoch, ids[absorbed], ids[kept]) for absorbed, kept in result.merges.tolist()),
    )
    event_of = np.searchsorted(result.active, result.storylines)
    events = describe_events(
        step.bags,
        event_of,
        summing_matrix(event_of, len(result.active)) @ result.topical,
        step.after.totals.word_counts,
        step.lexicon.words["label"],
        step.documents["titled"].to_numpy(),
    )
    weights = np.hstack([result.popularity_weights[:, None], result.content_weights[..., 1:-1]]).astype("<f4")
    db.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
        (
            (epoch, ids[number], size, positions[best], json.dumps(words, ensure_ascii=False), own.tobytes())
            for number, (size, best, words), own in zip(result.active.tolist(), events, weights, strict=True)
        ),
    )


def _found(db: sqlite3.Connection, number: int | None, epoch: int, position: int, document_id: str) -> str:
    """Record a birth. The id starts with a letter, so no spreadsheet takes it for a number or a date."""
    digits = blake2b(document_id.encode()).hexdigest()
    candidates = (f"s{digits[:length]}" for length in range(ID_DIGITS, len(digits)))
    storyline = next(c for c in candidates if not scalar(db, "SELECT 1 FROM births WHERE storyline = ?", c))
    db.execute("INSERT INTO births VALUES (?, ?, ?, ?)", (storyline, number, epoch, position))
    return storyline
