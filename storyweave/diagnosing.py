"""Several long chains on chosen epochs of a stored run."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from storyweave import ledger
from storyweave.corpus.errors import InputError
from storyweave.database import DATABASE, connect, scalar
from storyweave.devices import start_jax
from storyweave.diagnostics.diagnosis import BlockDiagnosis
from storyweave.diagnostics.intervals import LagDiagnosis
from storyweave.fold import Step, fold
from storyweave.report.chain_plots import plot_chains, plot_weights
from storyweave.report.terminal import progress_bar
from storyweave.run import Run
from storyweave.sampler.chains import sample, total_moves
from storyweave.sampler.d2sem import open_epoch
from storyweave.sampler.posterior import Posterior
from storyweave.sampler.settings import Settings
from storyweave.state import State


@dataclass(frozen=True)
class Diagnosis:
    """`fit` samples each block of an epoch on its own, so each has its own chains, data and verdict."""

    blocks: tuple[BlockDiagnosis, ...]

    @property
    def passed(self) -> bool:
        return all(block.passed for block in self.blocks)

    @property
    def verdict(self) -> str:
        return "\n\n".join(block.verdict for block in self.blocks)

    @property
    def weights(self) -> pl.DataFrame:
        """Intervals of μ. A storyline that lies in several blocks has rows from each one's documents."""
        return pl.concat(block.weights.with_columns(block=block.block) for block in self.blocks)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write each block's netCDF file, plots, tables and verdict, named by its epoch and number."""
        folder = _made(folder)
        for block in self.blocks:
            stem = folder / f"{block.epoch.replace(':', '')}-block-{block.block}"
            block.data.to_netcdf(f"{stem}.nc", engine="h5netcdf")
            plot_chains(block).savefig(f"{stem}-chains.png")
            plot_weights(block).savefig(f"{stem}-weights.png")
            block.checks.write_csv(f"{stem}-checks.csv")
            block.weights.write_csv(f"{stem}-weights.csv")
            Path(f"{stem}-verdict.txt").write_text(block.verdict + "\n", encoding="utf-8")


def diagnose(
    run: Run | str | os.PathLike[str],
    epochs: str | date | int | Iterable[str | date | int] | None = None,
    *,
    blocks: int = 1,
    chains: int = 4,
    draws: int = 500,
    seed: int = 0,
    device: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Diagnosis:
    """Check the sampler on the largest `blocks` of each of `epochs`, and give intervals for μ.

    Epochs go by their starts, as in the run's tables. The default is the busiest one after the first. The run
    is not changed, and files are written only to the folder `out`. docs/diagnostics.md has the rest.
    """
    limits = {"blocks": (blocks, 1), "chains": (chains, 2), "draws": (draws, 10), "seed": (seed, 0)}
    for name, (value, least) in limits.items():
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"--{name} must be a whole number of at least {least}, not {value!r}.")
    run = run if isinstance(run, Run) else Run(run)
    config = run.config.on(device)
    found: list[tuple[Posterior, dict[str, Any]]] = []
    start_jax(config.settings.device)
    with connect(run.folder / DATABASE) as db:
        largest = "SELECT stream FROM documents GROUP BY stream ORDER BY count(*) DESC, stream"
        config = config.of(scalar(db, largest) or "")
        settings, starts = config.settings, _choose_epochs(db, config.stream, epochs)
        if out is not None:
            _made(out)  # now, as the chains take minutes
        for step in fold(db, config, State.empty(config)):
            if step.epoch in starts:
                _check_replay(db, step)
                found.extend(_posteriors(db, step, starts[step.epoch], settings, blocks))
            if step.epoch == max(starts):
                break

    # The database is closed by now, so updates need not wait for the chains.
    diagnosed, moves = [], len(found) * total_moves(chains, draws, settings.sweeps)
    with progress_bar(moves, progress, "Running chains") as on_moves:
        for posterior, names in found:
            rng = np.random.default_rng([seed, names["block"], *names["epoch"].encode()])
            samples = sample(posterior, rng, chains, draws, settings.sweeps, on_moves)
            diagnosed.append(
                LagDiagnosis(**names, sources=posterior.means > 0, sweeps=settings.sweeps, samples=samples)
            )
    diagnosis = Diagnosis(tuple(diagnosed))
    if out is not None:
        diagnosis.save(out)
    return diagnosis


def _choose_epochs(db: sqlite3.Connection, stream: str, epochs: object) -> dict[int, str]:
    """The number and start of each."""
    query = "SELECT start, epoch, count(*) FROM documents JOIN epochs USING (epoch) WHERE late = 0"
    query += " AND stream = ? AND copy_of IS NULL GROUP BY epoch ORDER BY epoch"
    rows = db.execute(query, (stream,)).fetchall()
    if not rows:
        raise InputError("The run has no documents to diagnose.")
    if epochs is None:
        start, number, _ = max(reversed(rows[1:] or rows), key=lambda row: row[2])
        return {number: start}
    numbers = {start: number for start, number, _ in rows}
    wanted = [epochs] if isinstance(epochs, str) or not isinstance(epochs, Iterable) else list(epochs)
    starts = [each.isoformat() if isinstance(each, date) else str(each) for each in wanted]
    if not starts:
        raise InputError("Name at least one epoch, or none for the busiest.")
    for start in starts:
        if start not in numbers:
            raise InputError(
                f"No epoch with documents starts at {start!r}. Write it as in the run's table of events, "
                f"where they run from {rows[0][0]} to {rows[-1][0]}."
            )
    return {numbers[start]: start for start in starts}


def _check_replay(db: sqlite3.Connection, step: Step) -> None:
    """Otherwise the chains would be of another epoch than the run's, under the wrong ids."""
    query = "SELECT position, number FROM documents JOIN placements USING (position)"
    query += " JOIN births ON storyline = story WHERE late = 0 AND documents.epoch = ?"
    query += " AND documents.stream = ? AND copy_of IS NULL"
    replayed = zip(step.documents["position"], step.result.storylines.tolist(), strict=True)
    if dict(db.execute(query, (step.epoch, step.config.stream))) != dict(replayed):
        raise InputError(
            "Inferring the run again gave other storylines, so it was made with another version or on "
            "another device. Give that --device, or fit it again."
        )


def _posteriors(
    db: sqlite3.Connection, step: Step, start: str, settings: Settings, blocks: int
) -> Iterator[tuple[Posterior, dict[str, Any]]]:
    """The largest blocks as `fit` sampled them, each with the fields of BlockDiagnosis that name things."""
    opening = open_epoch(step.before, step.epoch, step.bags, settings)
    plan = opening.plan()
    if not plan.jobs:
        raise InputError(f"The documents of epoch {start} have no words, so nothing in it was sampled.")
    numbers = opening.memory.storylines.numbers[plan.inherited]
    ids = ledger.storyline_ids(db, step.config, numbers)
    for rank, job in enumerate(sorted(plan.jobs, key=lambda job: -len(job.documents))[:blocks]):
        names = {
            "epoch": start,
            "block": rank + 1,
            "blocks": len(plan.jobs),
            "documents": step.documents["id"].gather(job.documents).to_list(),
            "inherited": [ids[number] for number in numbers[job.storylines].tolist()],
        }
        yield Posterior.of(opening, plan, job), names


def _made(folder: str | os.PathLike[str]) -> Path:
    path = Path(folder).expanduser()
    path.mkdir(parents=True, exist_ok=True)
    return path
