"""A stored run, and all that can be done with it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from storyweave import ledger
from storyweave.admission import without_resends, without_strays
from storyweave.changes import Changes, Snapshot
from storyweave.config import Config
from storyweave.corpus.errors import InputError
from storyweave.corpus.read import read_documents, read_labels
from storyweave.database import DATABASE, check_pages, connect, fact, select, set_fact, sole_writer
from storyweave.devices import start_jax
from storyweave.diagnostics.scores import score
from storyweave.documents import add_documents, add_skipped, carried_columns, open_epoch
from storyweave.exports import Formats, check_formats, formats_in_use, staged_exports
from storyweave.fold import Step, fold, label
from storyweave.report.headlines import headline
from storyweave.state import State, load_state
from storyweave.tables import Tables, with_carried

if TYPE_CHECKING:
    from storyweave.diagnosing import Diagnosis


class Run:
    """The run in `folder`. It keeps nothing open, and each table is read when asked for.

    Methods that read input take the fields of ReadOptions. Column names, date order and time zone default
    to those that the run was fitted with.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._fact("config")

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def config(self) -> Config:
        return Config.from_json(self._fact("config"))

    @property
    def device(self) -> str:
        """The device on which the latest inference ran."""
        return self._fact("device")

    @property
    def assignments(self) -> pl.DataFrame:
        """One row per document, in order of arrival."""
        return self._table("assignments")

    @property
    def storylines(self) -> pl.DataFrame:
        """One row per storyline, the largest first."""
        return self._table("storylines")

    @property
    def events(self) -> pl.DataFrame:
        """One row per storyline and epoch in which it had documents."""
        return self._table("events")

    @property
    def dependencies(self) -> pl.DataFrame:
        """The learned weight μ of each event, channel and lag."""
        return self._table("dependencies")

    @property
    def merges(self) -> pl.DataFrame:
        return self._table("merges")

    @property
    def skipped(self) -> pl.DataFrame:
        """The input rows that `skip_bad_rows` left out."""
        return self._table("skipped")

    def update(
        self,
        sources: Any,
        *,
        export: Formats | None = None,
        device: str | None = None,
        progress: bool = False,
        **read_options: Any,
    ) -> Changes:
        """Add documents, all or none of them.

        `export` defaults to CSV and any other format in the folder; with `()` no table is rewritten.
        """
        formats = formats_in_use(self.folder) if export is None else check_formats(export)
        with sole_writer(self.folder), self._connect() as db:
            config = Config.from_json(fact(db, "config")).on(device)
            device = start_jax(config.settings.device)
            documents, resent = without_resends(
                db, read_documents(sources, config.read_options(**read_options))
            )
            documents = without_strays(documents, config.epochs, db)
            started = time.perf_counter()
            before = Snapshot(db, config.settings.history)
            add_skipped(db, documents.skipped)
            late = 0
            if len(documents.frame):
                late = _absorb(db, config, documents.frame, progress)
                set_fact(db, "device", device)
            storylines = before.compare()
            inferred = time.perf_counter()
            if formats:
                check_pages(db)
            with staged_exports(db, self.folder, formats):
                exported = time.perf_counter()
                db.commit()
        exporting = exported - inferred
        inferring = time.perf_counter() - started - exporting
        return Changes(
            storylines, len(documents.frame), late, resent, documents.skipped, device, inferring, exporting
        )

    def assign(self, sources: Any, *, device: str | None = None, **read_options: Any) -> pl.DataFrame:
        """Label documents without changing the run. Where `new_storyline` is true, `storyline` is null.

        With `skip_bad_rows`, each skipped row comes last, and says why in the column `skipped`.
        """
        config = self.config.on(device)
        start_jax(config.settings.device)
        documents = read_documents(sources, config.read_options(**read_options))
        with self._connect() as db:
            state = load_state(db, config.settings)
            ids = ledger.storyline_ids(db, state.memory.storylines.numbers)
        numbers, probabilities = label(documents.frame, config, state)
        table = documents.frame.select(
            "id",
            storyline=pl.Series([ids.get(number) for number in numbers.tolist()], dtype=pl.String),
            new_storyline=pl.Series(numbers < 0),
            probability=pl.Series(probabilities, dtype=pl.Float32),
            date="date",
            headline=headline(),
            **({"skipped": pl.lit(None, pl.String)} if read_options.get("skip_bad_rows") else {}),
        )
        table = with_carried(table, carried_columns(documents.frame))
        if causes := [f"{file}, row {row}: {cause}" for file, row, cause in documents.skipped]:
            return pl.concat([table, pl.DataFrame({"skipped": causes})], how="diagonal")
        return table

    def evaluate(self, gold: Any, *, label_column: str = "story", **read_options: Any) -> dict[str, float]:
        """B-cubed, ARI and NMI over the `scored` documents: those of the run that have a gold label.

        `unlabelled` counts the run's other documents, and `absent` the labelled ids that it lacks.
        """
        labels = read_labels(gold, label_column, self.config.read_options(**read_options))
        with self._connect() as db:
            found = select(db, {"id": pl.String, "storyline": pl.String}, "assignments ORDER BY position")
        both = found.join(labels, on="id", maintain_order="left")
        if both.is_empty():
            raise InputError(f"None of the {len(labels):,} labelled ids is in {self.folder}.")
        scores = score(*(both[column].rank("dense").to_numpy() for column in ("label", "storyline")))
        counts = {
            "scored": len(both),
            "unlabelled": len(found) - len(both),
            "absent": len(labels) - len(both),
        }
        return scores._asdict() | counts

    def diagnose(self, epochs: Any = None, **options: Any) -> "Diagnosis":
        """Run several long chains on these epochs. The options are those of `storyweave.diagnose`."""
        from storyweave.diagnosing import diagnose

        return diagnose(self, epochs, **options)

    def export(self, formats: Formats | None = None) -> None:
        """Rewrite the tables, by default as CSV and in any other format in the folder."""
        formats = formats_in_use(self.folder) if formats is None else check_formats(formats)
        with sole_writer(self.folder), self._connect() as db:
            check_pages(db)
            with staged_exports(db, self.folder, formats):
                pass

    def replay(self, *, device: str | None = None) -> Iterator[Step]:
        """Infer the run again from its first epoch, changing nothing. Updates wait until this is closed."""
        with self._connect() as db:
            config = Config.from_json(fact(db, "config")).on(device)
            start_jax(config.settings.device)
            yield from fold(db, config, State.empty(config.settings))

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return connect(self.folder / DATABASE)

    def _fact(self, name: str) -> str:
        with self._connect() as db:
            return fact(db, name)

    def _table(self, name: str) -> pl.DataFrame:
        with self._connect() as db:
            return getattr(Tables(db), name)


def _absorb(db: sqlite3.Connection, config: Config, documents: pl.DataFrame, progress: bool) -> int:
    """Store and place new documents. Returns how many were late."""
    state, latest = load_state(db, config.settings), open_epoch(db)
    added = add_documents(db, documents, config.epochs)
    ledger.place_late(db, config, state, documents, added)
    followers = []
    if latest is not None and latest in added["epoch"]:
        followers = ledger.reopen(db, latest)
        state = load_state(db, config.settings)
    ledger.advance(db, config, state, commit=False, progress=progress)
    ledger.follow_founders(db, followers)
    return int(added["late"].sum())
