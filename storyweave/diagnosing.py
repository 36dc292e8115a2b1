"""Several long chains on chosen epochs of a stored run."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from storyweave import ledger
from storyweave.config import Config
from storyweave.corpus.errors import InputError
from storyweave.database import DATABASE, connect
from storyweave.devices import start_jax
from storyweave.diagnostics.diagnosis import BlockDiagnosis
from storyweave.diagnostics.intervals import LagDiagnosis, LinkDiagnosis
from storyweave.fold import Step, fold
from storyweave.report.chain_plots import plot_chains, plot_weights
from storyweave.report.terminal import progress_bar
from storyweave.run import Run
from storyweave.sampler.chains import Samples, sample, total_moves
from storyweave.sampler.d2sem import open_epoch
from storyweave.sampler.ddcrp.posterior import LinkPosterior
from storyweave.sampler.ddcrp.window import Window
from storyweave.sampler.partition import Plan
from storyweave.sampler.posterior import Posterior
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
        """Intervals of μ, or of α, a and η. Each block has rows of its own, from its documents."""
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


class _Block(NamedTuple):
    """A block that waits for its chains."""

    names: dict[str, Any]  # the fields of BlockDiagnosis that name things
    sample: Callable[..., Samples]
    diagnosis: Callable[..., BlockDiagnosis]


def diagnose(
    run: Run | str | os.PathLike[str],
    epochs: str | date | int | Iterable[str | date | int] | None = None,
    *,
    group: str | None = None,
    blocks: int = 1,
    chains: int = 4,
    draws: int = 500,
    seed: int = 0,
    device: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Diagnosis:
    """Check the sampler on the largest `blocks` of each of `epochs`, and give intervals for what it learns.

    Epochs go by their starts, as in the run's tables. The default is the busiest one after the first, in the
    largest `group` if the run has groups. The run is not changed, and files are written only to the folder
    `out`. docs/diagnostics.md has the rest.
    """
    limits = {"blocks": (blocks, 1), "chains": (chains, 2), "draws": (draws, 10), "seed": (seed, 0)}
    for name, (value, least) in limits.items():
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"--{name} must be a whole number of at least {least}, not {value!r}.")
    run = run if isinstance(run, Run) else Run(run)
    config = run.config.on(device)
    found: list[_Block] = []
    start_jax(config.settings.device)
    with connect(run.folder / DATABASE) as db:
        config = config.of(_choose_group(db, config, group))
        settings, starts = config.settings, _choose_epochs(db, config, epochs)
        blocks_of = _link_blocks if settings.model == "ddcrp" else partial(_lag_blocks, db)
        if out is not None:
            _made(out)  # now, as the chains take minutes
        for step in fold(db, config, State.empty(config)):
            if step.epoch in starts:
                _check_replay(db, step)
                found.extend(blocks_of(step, starts[step.epoch], blocks))
            if step.epoch == max(starts):
                break

    # The database is closed by now, so updates need not wait for the chains.
    diagnosed, moves = [], len(found) * total_moves(chains, draws, settings.sweeps)
    with progress_bar(moves, progress, "Running chains") as on_moves:
        for block in found:
            rng = np.random.default_rng([seed, block.names["block"], *block.names["epoch"].encode()])
            samples = block.sample(rng, chains, draws, settings.sweeps, on_moves)
            diagnosed.append(block.diagnosis(**block.names, sweeps=settings.sweeps, samples=samples))
    diagnosis = Diagnosis(tuple(diagnosed))
    if out is not None:
        diagnosis.save(out)
    return diagnosis


def _choose_group(db: sqlite3.Connection, config: Config, group: str | None) -> str:
    query = "SELECT stream FROM documents GROUP BY stream ORDER BY count(*) DESC, stream"
    groups = [stream for (stream,) in db.execute(query)]
    if group is None:
        return groups[0] if groups else ""
    if config.group_by is None:
        raise InputError("--group is for runs that were fitted with --group-by, and this one was not.")
    if str(group) not in groups:
        listed = ", ".join(repr(name[:40]) for name in groups[:10])
        raise InputError(f"The run has no group {group!r}. Its largest are {listed}.")
    return str(group)


def _choose_epochs(db: sqlite3.Connection, config: Config, epochs: object) -> dict[int, str]:
    """The number and start of each."""
    query = "SELECT start, epoch, count(*) FROM documents JOIN epochs USING (epoch) WHERE late = 0"
    query += " AND stream = ? AND copy_of IS NULL GROUP BY epoch ORDER BY epoch"
    rows = db.execute(query, (config.stream,)).fetchall()
    if not rows:
        raise InputError("The run has no documents to diagnose.")
    if config.settings.offline:
        if epochs is not None:
            raise InputError("An --offline run samples all its epochs together, so give no --epochs.")
        return {rows[0][1]: rows[0][0]}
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


def _largest(plan: Plan, ids: pl.Series, start: str, blocks: int) -> dict[int, dict[str, Any]]:
    """The numbers of the largest blocks, each with its names."""
    if not plan.jobs:
        raise InputError(f"The documents of epoch {start} have no words, so nothing in it was sampled.")
    numbers = sorted(range(len(plan.jobs)), key=lambda number: -len(plan.jobs[number].documents))
    return {
        number: {
            "epoch": start,
            "block": rank + 1,
            "blocks": len(plan.jobs),
            "documents": ids.gather(plan.jobs[number].documents).to_list(),
        }
        for rank, number in enumerate(numbers[:blocks])
    }


def _lag_blocks(db: sqlite3.Connection, step: Step, start: str, blocks: int) -> Iterator[_Block]:
    """D²SEM's, as `fit` sampled them."""
    opening = open_epoch(step.before, step.epoch, step.bags, step.config.settings)
    plan = opening.plan()
    numbers = opening.memory.storylines.numbers[plan.inherited]
    ids = ledger.storyline_ids(db, step.config, numbers)
    for number, names in _largest(plan, step.documents["id"], start, blocks).items():
        job = plan.jobs[number]
        posterior, inherited = (
            Posterior.of(opening, plan, job),
            [ids[n] for n in numbers[job.storylines].tolist()],
        )
        diagnosis = partial(LagDiagnosis, inherited=inherited, sources=posterior.means > 0)
        yield _Block(names, partial(sample, posterior), diagnosis)


def _link_blocks(step: Step, start: str, blocks: int) -> Iterator[_Block]:
    """The dd-CRP's, of the window that closed this epoch."""
    bags = [step.bags, *(later.bags for later in step.ahead)]
    window = Window.of(step.before, step.epoch, bags, step.config.settings)
    ids = pl.concat([step.documents["id"], *(later.documents["id"] for later in step.ahead)])
    largest = _largest(window.plan, ids, start, blocks)
    for posterior, names in zip(
        LinkPosterior.of_blocks(window, list(largest)), largest.values(), strict=True
    ):
        chains = partial(
            sample, posterior, start=LinkPosterior.dispersed_start, measure=LinkPosterior.measure
        )
        yield _Block(names, chains, LinkDiagnosis)


def _made(folder: str | os.PathLike[str]) -> Path:
    path = Path(folder).expanduser()
    path.mkdir(parents=True, exist_ok=True)
    return path
