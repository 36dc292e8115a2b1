"""Documents that the model does not learn from: those given to `assign`, and late ones."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager

import polars as pl

from storyweave.config import Config
from storyweave.copying import match_copies
from storyweave.database import AMONG, fact, listed, select
from storyweave.documents import count_documents
from storyweave.fold import guess
from storyweave.ledger import follow_merges, found
from storyweave.sampler.levels import LEVELS
from storyweave.state import State, load_state

_IS_COPY = pl.any_horizontal(pl.col("original", "twin").is_not_null())


def assign(
    connect: Callable[[], AbstractContextManager[sqlite3.Connection]], config: Config, documents: pl.DataFrame
) -> pl.DataFrame:
    """Each level's current id, or null for a new one; `probability`; and `copy_of`."""
    while True:
        with connect() as db:
            seen = fact(db, "job"), count_documents(db)
            state, matches = load_state(db, config), match_copies(db, config, documents)
        # The run is closed meanwhile, so that an update need not wait. If one comes, start again.
        guesses = _guesses(documents, matches, config, state)
        with connect() as db:
            if seen == (fact(db, "job"), count_documents(db)):
                labels = _labels(db, config, guesses)
                labels = labels.select(pl.all().gather(pl.coalesce("twin", pl.int_range(pl.len()))))
                ids = {id_: follow_merges(db, id_) for level in LEVELS for id_ in labels[level].unique()}
                return labels.select(
                    pl.col(LEVELS).replace_strict(ids, return_dtype=pl.String),
                    "probability",
                    copy_of=pl.coalesce(documents["id"].gather(matches["twin"]), "copy_of"),
                )


def place_late(db: sqlite3.Connection, config: Config, documents: pl.DataFrame, added: pl.DataFrame) -> None:
    """Place them as `assign` would. Where one is new it gets ids of its own, unknown to the model."""
    state, matches = load_state(db, config), match_copies(db, config, documents)
    labels = _labels(db, config, _guesses(documents, matches, config, state))
    rows = labels.hstack(added.select("position", "id", "epoch")).to_dicts()
    for row in sorted(rows, key=lambda row: row["twin"] is not None):
        if row["twin"] is not None:
            twin = rows[row["twin"]]
            row |= {name: twin[name] for name in (*LEVELS, "probability")}
            row |= {"original": twin["position"], "follows": twin["position"], "follows_from": 0}
        for level in LEVELS:
            row[level] = row[level] or found(
                db, config, level, None, row["epoch"], row["position"], row["id"]
            )
    db.executemany(
        """INSERT INTO placements
        VALUES (:position, :incident, :story, :theme, :probability, NULL, :follows, :follows_from)""",
        rows,
    )
    db.executemany("UPDATE documents SET copy_of = :original WHERE position = :position", rows)


def move_followers(db: sqlite3.Connection, config: Config, first: int) -> None:
    """Late documents stay with those that they follow, when the epochs from `first` are inferred again."""
    query = "SELECT position FROM documents WHERE stream = ? AND late = 0 AND epoch >= ?"
    moved = [position for (position,) in db.execute(query, (config.stream, first))]
    shared = ", ".join(
        f"{level} = iif(placements.follows_from <= {rank}, leader.{level}, placements.{level})"
        for rank, level in enumerate(LEVELS)
    )
    while moved:
        query = f"SELECT position FROM placements WHERE follows_from IS NOT NULL AND follows {AMONG}"
        moved = [position for (position,) in db.execute(query, (listed(moved),))]
        db.execute(
            f"""UPDATE placements SET {shared},
                probability = iif(copy_of IS NULL, placements.probability, leader.probability)
            FROM placements AS leader, documents WHERE leader.position = placements.follows
                AND documents.position = placements.position AND placements.position {AMONG}""",
            (listed(moved),),
        )
        db.execute(  # an original may have become a copy itself
            f"""UPDATE documents SET copy_of = original.copy_of FROM documents AS original
            WHERE original.position = documents.copy_of AND original.copy_of IS NOT NULL
                AND documents.position {AMONG}""",
            (listed(moved),),
        )


def _guesses(documents: pl.DataFrame, matches: pl.DataFrame, config: Config, state: State) -> pl.DataFrame:
    """`matches`, with the model's numbers for those that are not copies."""
    rows = matches.with_row_index()
    asked = rows.filter(~_IS_COPY).select("index")
    guesses = guess(documents[asked["index"]], config, state).hstack(asked)
    return rows.join(guesses, on="index", how="left", maintain_order="left").drop("index")


def _labels(db: sqlite3.Connection, config: Config, guesses: pl.DataFrame) -> pl.DataFrame:
    """A document follows its original, or else the founder of the finest storyline that it joins.

    It takes that one's ids from that level up, so the levels nest however the open epochs turn out.
    """
    leaders = [pl.col("original")]
    for level in LEVELS:
        query = f"SELECT number, founder FROM births WHERE stream = ? AND level = ? AND number {AMONG}"
        founders = dict(db.execute(query, (config.stream, level, listed(guesses[level].unique()))))
        leaders.append(pl.col(level).replace_strict(founders, default=None, return_dtype=pl.Int64))
    ranks = [pl.when(leader.is_not_null()).then(max(rank, 0)) for rank, leader in enumerate(leaders, -1)]
    rows = guesses.select(
        "original", "twin", "probability", follows=pl.coalesce(leaders), follows_from=pl.coalesce(ranks)
    )
    theirs = select(
        db,
        {"position": pl.Int64, "probability": pl.Float64} | dict.fromkeys(["id", *LEVELS], pl.String),
        f"placements JOIN documents USING (position) WHERE position {AMONG}",
        listed(rows["follows"].unique()),
    )
    return (
        rows.join(theirs, left_on="follows", right_on="position", how="left", maintain_order="left")
        .with_columns(
            *(pl.when(pl.col("follows_from") <= rank).then(level) for rank, level in enumerate(LEVELS)),
            probability=pl.coalesce("probability", "probability_right"),
            copy_of=pl.when(pl.col("original").is_not_null()).then("id"),
        )
        .drop("id", "probability_right")
    )
