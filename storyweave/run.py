"""A stored run, and all that can be done with it."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from storyweave import labels, ledger
from storyweave.admission import without_resends, without_strays
from storyweave.changes import Changes, Snapshot, changes_since
from storyweave.config import Config, check_choice
from storyweave.copying import mark_copies, place_copies
from storyweave.corpus.read import read_documents, read_labels
from storyweave.database import DATABASE, RunError, check_pages, connect, fact, set_fact, sole_writer
from storyweave.devices import start_jax
from storyweave.documents import add_documents, add_skipped, carried_columns, stored_streams
from storyweave.evaluating import evaluate
from storyweave.exports import Formats, check_formats, formats_in_use, staged_exports
from storyweave.fold import Step, fold
from storyweave.groups import split, streams_of
from storyweave.report.headlines import headline
from storyweave.report.summary import storylines_html
from storyweave.sampler.levels import LEVELS
from storyweave.state import State
from storyweave.tables import Tables, with_carried

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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

    def _repr_html_(self) -> str:
        return storylines_html(self.storylines)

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
        """The learned weight μ of each event, channel and lag. Empty for the dd-CRP."""
        return self._table("dependencies")

    @property
    def links(self) -> pl.DataFrame:
        """The post that each post follows. Empty for D²SEM."""
        return self._table("links")

    @property
    def timeline(self) -> pl.DataFrame:
        """One representative document per storyline, in time order."""
        return self._table("timeline")

    @property
    def merges(self) -> pl.DataFrame:
        return self._table("merges")

    @property
    def skipped(self) -> pl.DataFrame:
        """The input rows that `skip_bad_rows` left out."""
        return self._table("skipped")

    def volume(self, by: str | Sequence[str] = "storyline") -> pl.DataFrame:
        """The `documents` in each `epoch` for each value of `by`: any columns of `assignments`, or none."""
        with self._connect() as db:
            return Tables(db).volume([by] if isinstance(by, str) else list(by))

    def plot_timeline(self, storylines: int | str | Sequence[str] = 12) -> "Figure":
        """Lanes of volume over time: for that many of the largest storylines, or for those ids."""
        from storyweave.plotting import plot_timeline

        with self._connect() as db:
            return plot_timeline(Tables(db), storylines)

    def plot_dependencies(self, storyline: str | None = None, epoch: str | int | None = None) -> "Figure":
        """A storyline's learned weights beside the fixed decay, in one epoch or averaged over all.

        The default is the largest storyline that has weights.
        """
        from storyweave.plotting import plot_dependencies

        with self._connect() as db:
            return plot_dependencies(Tables(db), storyline, epoch)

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

        `export` defaults to CSV and any other format in the folder; with `()` no file is rewritten.
        """
        formats = formats_in_use(self.folder) if export is None else check_formats(export)
        with sole_writer(self.folder), self._connect() as db:
            config = Config.from_json(fact(db, "config")).on(device)
            if config.settings.offline:
                raise RunError(
                    f"{self.folder} was fitted with --offline, so it cannot be updated. Fit all the "
                    "documents again, and leave out --offline if more will come."
                )
            device = start_jax(config.settings.device)
            documents, resent = without_resends(
                db, read_documents(sources, config.read_options(**read_options))
            )
            documents = without_strays(documents, config, db)
            started = time.perf_counter()
            add_skipped(db, documents.skipped)
            storylines, late = _absorb(db, config, documents.frame, progress)
            if len(documents.frame):
                set_fact(db, "device", device)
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
        streams = streams_of(documents.frame, config)
        parts = list(split(streams, config)) or [(config, np.zeros(0, int))]
        found = pl.concat(
            labels.assign(self._connect, own, documents.frame[rows]).with_columns(row=rows)
            for own, rows in parts
        ).sort("row")
        table = documents.frame.select(
            "id",
            **({} if config.group_by is None else {"group": streams}),
            storyline=found[config.granularity],
            new_storyline=found[config.granularity].is_null(),
            probability=found["probability"].cast(pl.Float32),
            **{name: found[name] for name in (*LEVELS, "copy_of")},
            date="date",
            headline=headline(),
            **({"skipped": pl.lit(None, pl.String)} if read_options.get("skip_bad_rows") else {}),
        )
        table = with_carried(table, carried_columns(documents.frame))
        if causes := [f"{file}, row {row}: {cause}" for file, row, cause in documents.skipped]:
            return pl.concat([table, pl.DataFrame({"skipped": causes})], how="diagonal")
        return table

    def evaluate(
        self, gold: Any, *, label_column: str = "story", granularity: str | None = None, **read_options: Any
    ) -> dict[str, float]:
        """Scores over the `scored` documents: those of the run that have a gold label.

        `unlabelled` counts the run's other documents, and `absent` the labelled ids that it lacks. Groups are
        scored apart, and averaged. `granularity` scores another level than the run's own.
        """
        config = self.config
        check_choice("--granularity", level := granularity or config.granularity, LEVELS)
        truth = read_labels(gold, label_column, config.read_options(**read_options))
        with self._connect() as db:
            return evaluate(Tables(db), truth, level)

    def diagnose(self, epochs: Any = None, **options: Any) -> "Diagnosis":
        """Run several long chains on these epochs. The options are those of `storyweave.diagnose`."""
        from storyweave.diagnosing import diagnose

        return diagnose(self, epochs, **options)

    def export(self, formats: Formats | None = None) -> None:
        """Rewrite report.html and the tables, by default as CSV and in any other format in the folder."""
        formats = formats_in_use(self.folder) if formats is None else check_formats(formats)
        with sole_writer(self.folder), self._connect() as db:
            check_pages(db)
            with staged_exports(db, self.folder, formats):
                pass

    def replay(self, *, device: str | None = None) -> Iterator[Step]:
        """Infer the run again, group by group, changing nothing. Updates wait until this is closed."""
        with self._connect() as db:
            config = Config.from_json(fact(db, "config")).on(device)
            start_jax(config.settings.device)
            for own in stored_streams(db, config):
                yield from fold(db, own, State.empty(own))

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return connect(self.folder / DATABASE)

    def _fact(self, name: str) -> str:
        with self._connect() as db:
            return fact(db, name)

    def _table(self, name: str) -> pl.DataFrame:
        with self._connect() as db:
            return getattr(Tables(db), name)


def _absorb(
    db: sqlite3.Connection, config: Config, documents: pl.DataFrame, progress: bool
) -> tuple[pl.DataFrame, int]:
    """Store and place new documents. Returns the changes to storylines, and how many documents were late."""
    if documents.is_empty():
        return changes_since([], config), 0
    added = add_documents(db, documents, config)
    snapshots, reopened = [], []
    for own, rows in split(added["stream"], config):
        snapshots.append(before := Snapshot(db, own, added["position"][rows]))
        is_late = added["late"][rows].to_numpy()
        if is_late.any():
            labels.place_late(db, own, documents[rows[is_late]], added[rows[is_late]])
        if not is_late.all():
            # Every open epoch that would have seen one of these documents.
            first = max(int(added["epoch"][rows[~is_late]].to_numpy().min()), before.latest) - config.lag
            ledger.reopen(db, own, first)
            mark_copies(db, own, first)
            reopened.append((own, first))
    ledger.advance(db, [own for own, _ in reopened], commit=False, progress=progress)
    for own, first in reopened:
        place_copies(db, own, first)
        labels.move_followers(db, own, first)
    return changes_since(snapshots, config), int(added["late"].sum())
