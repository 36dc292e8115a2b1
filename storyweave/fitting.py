"""Making a run. It grows under another name, and takes its own only when whole."""

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version
from operator import index
from pathlib import Path
from typing import Any

from storyweave.admission import check_offline_size, without_strays
from storyweave.config import Config
from storyweave.copying import mark_copies, place_copies
from storyweave.corpus.epochs import Epochs
from storyweave.corpus.errors import InputError
from storyweave.corpus.read import read_documents, row_fingerprints
from storyweave.database import DATABASE, RunError, connect, fact, move_into_place, set_fact, sole_writer
from storyweave.devices import describe_device
from storyweave.documents import BEGINNING, add_documents, add_skipped, stored_streams
from storyweave.exports import Formats, check_formats, existing_exports, staged_exports
from storyweave.ledger import advance
from storyweave.run import Run
from storyweave.sampler import sharing
from storyweave.sampler.settings import Settings

UNFINISHED = "unfinished.sqlite"


def fit(
    sources: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    model: str = Settings.model,
    granularity: str = Config.granularity,
    group_by: str | None = None,
    offline: bool = False,
    epoch: str = "1d",
    history: int = Settings.history,
    seed: int = Settings.seed,
    preset: str | None = None,
    baseline: str | None = None,
    storylines: int | None = None,
    device: str = Settings.device,
    names: str | None = None,
    embeddings: str | os.PathLike[str] | None = None,
    batch_size: int | None = None,
    sweeps: int = Settings.sweeps,
    exact: bool = False,
    overwrite: bool = False,
    export: Formats = "csv",
    progress: bool = False,
    **read_options: Any,
) -> Run:
    """Find the storylines in files, folders, or pandas or Polars frames.

    The run is stored in the folder `out`, with its tables in the formats `export`. Without `out` it lasts as
    long as the returned object. The same call goes on from where an interrupted one stopped.
    `read_options` are the fields of ReadOptions; docs/runs.md describes the rest.
    """
    if preset not in (None, "paper"):
        raise InputError(f"The only --preset is paper, not {preset!r}.")
    config = Config(
        Settings(
            model=model,
            offline=bool(offline),
            history=index(history),
            seed=index(seed),
            paper=bool(preset),
            baseline=baseline,
            storylines=None if storylines is None else index(storylines),
            sweeps=index(sweeps),
            exact=exact,
            device=device,
        ),
        Epochs(epoch, read_options.get("time_zone", "UTC"), batch_size and index(batch_size)),
        names,
        read_options,
        granularity,
        group_by,
        None if embeddings is None else os.fspath(embeddings),
    )
    formats = check_formats(export)
    if out is not None:
        return _fit(sources, Path(out).expanduser(), config, formats, overwrite, progress)
    folder = Path(tempfile.mkdtemp(prefix="storyweave-"))
    try:
        run = _fit(sources, folder, config, [], overwrite, progress)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
    return run


def _fit(
    sources: Any, folder: Path, config: Config, formats: list[str], overwrite: bool, progress: bool
) -> Run:
    device = describe_device(config.settings.device)
    folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder):
        old_exports = existing_exports(folder)
        if not overwrite and (folder / DATABASE).exists():
            raise RunError(f"{folder} already holds a run. Add to it with update, or give --overwrite.")
        if not overwrite and old_exports:
            raise RunError(f"{old_exports[0]} would be replaced. Choose another folder, or give --overwrite.")
        store_documents(sources, folder / UNFINISHED, config)
        with connect(folder / UNFINISHED) as db:
            streams = stored_streams(db, config)
            advance(db, streams, commit=True, progress=progress)
            for own in streams:
                place_copies(db, own, BEGINNING)
            set_fact(db, "device", device)
            db.commit()
            with staged_exports(db, folder, formats) as exports:
                db.close()
                move_into_place(folder / UNFINISHED, folder / DATABASE)
                for path in set(old_exports).difference(exports):
                    path.unlink()
    return Run(folder)


def store_documents(sources: Any, path: Path, config: Config) -> None:
    """Store the documents, unless an interrupted fit of the same ones, with the same choices, already has."""
    documents = without_strays(read_documents(sources, config.read_options()), config)
    check_offline_size(documents.rows, config)
    job = blake2b(repr((version("storyweave"), config.to_json(), documents.skipped)).encode())
    fingerprints = row_fingerprints(documents.rows)
    for id_, fingerprint in zip(documents.rows["id"].to_list(), fingerprints, strict=True):
        job.update(fingerprint + id_.encode())
    sharing.team.agree("the input or the options", job.hexdigest())
    with suppress(RunError), connect(path) as db:
        # The other processes of a team have no checkpoint to go on from.
        if fact(db, "job") == job.hexdigest() and sharing.team.processes == 1:
            return
    path.unlink(missing_ok=True)
    with connect(path, create=True) as db:
        set_fact(db, "job", job.hexdigest())
        set_fact(db, "config", config.to_json())
        set_fact(db, "carried columns", "[]")
        add_documents(db, documents.rows, config, fingerprints)
        add_skipped(db, documents.skipped)
        del documents  # as large as the input, and the search for copies needs room too
        for own in stored_streams(db, config):
            mark_copies(db, own, BEGINNING)
        db.commit()
