"""What inference found, written into the database under ids that last."""

import json
import sqlite3
import time
from hashlib import blake2b
from itertools import chain, islice

import numpy as np

from storyweave.config import Config
from storyweave.database import AMONG, listed, scalar
from storyweave.documents import latest_epoch
from storyweave.fold import Step, fold
from storyweave.report.events import describe_events, tally_words, typicality
from storyweave.report.terminal import progress_bar
from storyweave.sampler.levels import LEVELS
from storyweave.state import load_state, save_tree

# Groups get twice the digits, so that no id has to give way to another group's.
ID_DIGITS = 8
# An epoch that ends sooner than this after a checkpoint waits for the next one.
CHECKPOINT_SECONDS = 2.0
_json = json.JSONEncoder(ensure_ascii=False).encode


def advance(db: sqlite3.Connection, streams: list[Config], *, commit: bool, progress: bool) -> None:
    """Infer and record what these streams have waiting. With `commit`, a later process can go on."""
    query = "SELECT count(*) FROM documents WHERE stream = ? AND late = 0 AND epoch > ? AND copy_of IS NULL"
    total = sum(scalar(db, query, own.stream, latest_epoch(db, own.stream)) for own in streams)
    saved = time.monotonic()
    with progress_bar(total, progress) as count:
        for config in streams:
            for step in fold(db, config, load_state(db, config)):
                _record(db, step)
                is_due = commit and time.monotonic() - saved >= CHECKPOINT_SECONDS
                if step.ends_chunk:
                    save_tree(db, config, "lexicon", step.epoch, step.lexicon)
                if step.ends_chunk or step.is_kept or is_due:
                    save_tree(db, config, "memory", step.epoch, step.after)
                    save_tree(db, config, "levels", step.epoch, step.levels)
                if is_due:
                    db.commit()
                    saved = time.monotonic()
                count(len(step.bags))


def reopen(db: sqlite3.Connection, config: Config, first: int) -> None:
    """Undo the stream's epochs from `first` on, all of which are open."""
    for table in ("births", "events", "merges", "ordinals", "state"):
        db.execute(f"DELETE FROM {table} WHERE stream = ? AND epoch >= ?", (config.stream, first))


def storyline_ids(
    db: sqlite3.Connection, config: Config, numbers: np.ndarray, level: str = "story"
) -> dict[int, str]:
    query = f"SELECT number, storyline FROM births WHERE stream = ? AND level = ? AND number {AMONG}"
    return dict(db.execute(query, (config.stream, level, listed(np.unique(numbers)))))


def follow_merges(db: sqlite3.Connection, storyline: str) -> str:
    while kept := scalar(db, "SELECT kept FROM merges WHERE absorbed = ?", storyline):
        storyline = kept
    return storyline


def found(
    db: sqlite3.Connection, config: Config, level: str, number: int | None, epoch: int, founder: int, id_: str
) -> str:
    """Record a birth. The id starts with a letter, so no spreadsheet takes it for a number or a date."""
    digits, length = blake2b(id_.encode()).hexdigest(), ID_DIGITS * (1 if config.group_by is None else 2)
    insert = "INSERT INTO births VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (storyline) DO NOTHING"
    candidates = (level[0] + digits[:end] for end in range(length, len(digits)))
    return next(
        storyline
        for storyline in candidates
        if db.execute(insert, (storyline, config.stream, level, number, epoch, founder)).rowcount
    )


def _record(db: sqlite3.Connection, step: Step) -> None:
    result, positions = step.result, step.documents["position"].to_list()
    ids = {level: _record_level(db, step, level) for level in LEVELS}
    titled, corpus_counts = step.documents["titled"].to_numpy(), step.after.totals.word_counts
    stories = np.searchsorted(result.active, result.storylines)
    tally = tally_words(step.bags, stories, corpus_counts)
    typical = typicality(tally, titled)
    db.executemany(
        "INSERT OR REPLACE INTO placements VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
        zip(
            positions,
            *(map(ids[level].get, step.placed[level].numbers.tolist()) for level in LEVELS),
            result.probabilities.tolist(),
            typical.tolist(),
            _record_links(db, step),
            strict=True,
        ),
    )
    level = step.config.granularity
    numbers, event_of = np.unique(step.placed[level].numbers, return_inverse=True)
    if level != "story":
        tally = tally_words(step.bags, event_of, corpus_counts)
    events = describe_events(tally, step.lexicon.words["label"], typical)
    db.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, 0, ?, ?, ?)",
        (
            (step.config.stream, step.epoch, ids[level][number], size, positions[best], _json(words), weights)
            for number, (size, best, words), weights in zip(
                numbers.tolist(), events, _weights(step, event_of, stories), strict=True
            )
        ),
    )


def _record_level(db: sqlite3.Connection, step: Step, level: str) -> dict[int, str]:
    """Record its births and merges. Returns the id of each number in them."""
    numbers, merges = step.placed[level]
    ids = storyline_ids(db, step.config, np.append(numbers, merges), level)
    oldest = np.sort(np.unique(numbers, return_index=True)[1])
    positions, names = (step.documents[name].to_list() for name in ("position", "id"))
    for number, row in zip(numbers[oldest].tolist(), oldest.tolist(), strict=True):
        if number not in ids:
            ids[number] = found(db, step.config, level, number, step.epoch, positions[row], names[row])
    db.executemany(
        "INSERT INTO merges VALUES (?, ?, ?, ?, ?)",
        (
            (step.config.stream, level, step.epoch, ids[absorbed], ids[kept])
            for absorbed, kept in merges.tolist()
        ),
    )
    return ids


def _record_links(db: sqlite3.Connection, step: Step) -> list[int | None]:
    """The position that each post follows. It may be a later one's, whose ordinal is not yet settled."""
    if (links := step.result.links) is None:
        return [None] * len(step.bags)
    stream = step.config.stream
    first = scalar(db, "SELECT coalesce(max(ordinal) + 1, 0) FROM ordinals WHERE stream = ?", stream)
    epochs = [step.documents, *(each.documents for each in step.ahead)]
    positions = chain.from_iterable(documents["position"].to_list() for documents in epochs)
    window = list(islice(positions, max(len(links), links.max() + 1 - first)))
    db.executemany(
        "INSERT INTO ordinals VALUES (?, ?, ?, ?)",
        ((stream, ordinal, step.epoch, at) for ordinal, at in enumerate(window[: len(links)], first)),
    )
    query = f"SELECT ordinal, position FROM ordinals WHERE stream = ? AND ordinal {AMONG}"
    earlier = dict(db.execute(query, (stream, listed(links[links < first]))))
    return [earlier[link] if link < first else window[link - first] for link in links.tolist()]


def _weights(step: Step, events: np.ndarray, stories: np.ndarray) -> list[bytes | None]:
    """Each event's μ: that of the story with most of its documents, or the oldest of several."""
    result, count = step.result, len(step.result.active)
    if result.links is not None:
        return [None] * (events.max() + 1)
    pairs, sizes = np.unique(events * count + stories, return_counts=True)
    pairs = pairs[np.argsort(-sizes, kind="stable")]
    largest = pairs[np.unique(pairs // count, return_index=True)[1]] % count
    weights = np.hstack([result.popularity_weights[:, None], result.content_weights[..., 1:-1]])
    return [own.tobytes() for own in weights[largest].astype("<f4")]
