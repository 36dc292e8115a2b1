"""Copies among a run's documents. They never reach the model, and take their originals' placements."""

import sqlite3

import numpy as np
import polars as pl

from storyweave.config import Config
from storyweave.corpus.copies import copy_keys, find_originals, share_a_key
from storyweave.database import AMONG, listed, select
from storyweave.documents import DATE, latest_epoch

_KEYS = {"position": pl.Int64, "epoch": pl.Int64, "copy_keys": pl.Binary}


def mark_copies(db: sqlite3.Connection, config: Config, first: int) -> None:
    """Decide which of the stream's documents are copies, from the epoch `first` on."""
    punctual, history = "stream = ? AND late = 0 AND epoch >= ?", config.settings.history
    db.execute(
        f"UPDATE documents SET copy_of = NULL WHERE {punctual} AND copy_of IS NOT NULL",
        (config.stream, first),
    )
    source = f"documents WHERE {punctual} AND copy_of IS NULL AND copy_keys IS NOT NULL"
    keyed = select(db, _KEYS, source, config.stream, first - history)
    is_new = keyed["epoch"].to_numpy() >= first
    if not (is_suspect := share_a_key(keyed["copy_keys"], is_new)).any():
        return
    suspects = keyed.with_columns(is_new=is_new).filter(is_suspect)
    time = "date" if config.epochs.batch_size is None else "position"
    originals = find_originals(suspects, history, lambda part: _with_texts(db, part).with_columns(time=time))
    positions = suspects["position"].to_numpy()
    pairs = np.stack([positions[originals], positions], axis=1)[originals >= 0]
    db.executemany("UPDATE documents SET copy_of = ? WHERE position = ?", pairs.tolist())


def place_copies(db: sqlite3.Connection, config: Config, first: int) -> None:
    """Give those copies their placements, and count them in events."""
    copies = "copy.stream = ? AND copy.late = 0 AND copy.epoch >= ? AND copy.copy_of IS NOT NULL"
    db.execute(
        f"""INSERT OR REPLACE INTO placements (position, incident, story, theme, probability)
        SELECT copy.position, incident, story, theme, probability
        FROM documents AS copy CROSS JOIN placements ON placements.position = copy_of WHERE {copies}""",
        (config.stream, first),
    )
    # An event of copies alone is told by one original. SQLite takes bare columns from the row of the min().
    db.execute(
        f"""INSERT INTO events SELECT stream, epoch, first_storyline, 0, copies, position, words, NULL FROM (
            SELECT copy.stream, copy.epoch, first_storyline, count(*) AS copies, original.position, words,
                min(original.id)
            FROM documents AS copy CROSS JOIN documents AS original ON original.position = copy.copy_of
            CROSS JOIN placements ON placements.position = original.position
            CROSS JOIN events ON (events.stream, events.epoch, first_storyline)
                = (original.stream, original.epoch, {config.granularity})
            WHERE {copies} GROUP BY copy.epoch, first_storyline
        ) WHERE true ON CONFLICT DO UPDATE SET copies = excluded.copies""",
        (config.stream, first),
    )


def match_copies(db: sqlite3.Connection, config: Config, documents: pl.DataFrame) -> pl.DataFrame:
    """For documents outside the model's order: the position of a stored `original`, or the row of a `twin`.

    Stored ones count if they are recent now, or were on any of these documents' dates.
    """
    own = documents.select("id", "title", "text", time="date").with_columns(
        copy_keys(documents) if not config.settings.paper else pl.lit(None, pl.Binary).alias("copy_keys"),
        row=pl.int_range(pl.len()),
    )
    dated = documents.select("date").drop_nulls()
    ends = [] if config.epochs.batch_size else config.epochs.number(dated).unique().to_list()
    ends.append(latest_epoch(db, config.stream))
    epochs = np.unique(np.subtract.outer(ends, np.arange(config.settings.history + 1)))
    source = f"""documents JOIN placements USING (position) WHERE stream = ? AND late IN (0, 1)
        AND epoch {AMONG} AND copy_of IS NULL AND copy_keys IS NOT NULL"""
    stored = select(db, _KEYS, source, config.stream, listed(epochs))
    is_new = np.arange(len(stored) + len(own)) >= len(stored)
    is_suspect = share_a_key(pl.concat([stored["copy_keys"], own["copy_keys"]]), is_new)
    suspects = pl.concat(
        [_with_texts(db, stored.filter(is_suspect[~is_new])), own.filter(is_suspect[is_new])], how="diagonal"
    ).with_columns(epoch=0, time=pl.coalesce("time", DATE), is_new=pl.col("row").is_not_null())
    originals = find_originals(suspects, 0)
    found = suspects[originals[originals >= 0]].select(original="position", twin="row")
    found = found.with_columns(suspects["row"].filter(originals >= 0))
    return own.select("row").join(found, on="row", how="left", maintain_order="left").drop("row")


def _with_texts(db: sqlite3.Connection, keyed: pl.DataFrame) -> pl.DataFrame:
    schema = {"position": pl.Int64} | dict.fromkeys(["id", "date", "title", "text"], pl.String)
    source = f"documents JOIN contents USING (position) WHERE position {AMONG}"
    return keyed.join(select(db, schema, source, listed(keyed["position"])), on="position")
