"""A synthetic stream as a file that `fit` reads, with its truth in two files beside it."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from storyweave import invented
from storyweave.corpus.bags import Bags
from storyweave.corpus.errors import InputError
from storyweave.diagnostics.recovery import lag_weights
from storyweave.spec import posts
from storyweave.spec.profiles import PLANTED_CHANNELS
from storyweave.spec.scenario import PostScenario, Stream, scenario_class
from storyweave.spec.synthetic import Truth, stream

FORMATS = (".jsonl", ".csv", ".parquet")
FIRST_DAY = date(2024, 1, 1)
_ROW_GROUP = 4096  # documents; it bounds the memory that writing takes


class Simulation(NamedTuple):
    """The files that were written."""

    documents: Path
    gold: Path  # `id` and `story`, as `evaluate` takes them
    weights: Path  # each planted μ that is not 0, in the columns of a run's dependencies


class PostSimulation(NamedTuple):
    """The same, for the dd-CRP."""

    documents: Path
    gold: Path
    links: Path  # `id`, and the id of the post that it `follows`


def simulate(
    out: str | os.PathLike[str],
    *,
    model: str = "d2sem",
    prose: bool = False,
    overwrite: bool = False,
    **choices: Any,
) -> Simulation | PostSimulation:
    """Write a stream of one epoch a day to `out`, as token lists or as `prose`.

    `choices` are the fields of Scenario, or of PostScenario for the dd-CRP; docs/recovery.md describes them.
    """
    scenario, out = scenario_class(model).chosen(choices), Path(out).expanduser()
    if out.suffix.lower() not in FORMATS:
        raise InputError(f"--out must end in one of {', '.join(FORMATS)}, and {out.name!r} does not.")
    kind = PostSimulation if model == "ddcrp" else Simulation
    files = kind(out, *(out.with_suffix(f".{name}.csv") for name in kind._fields[1:]))
    check_free(files, overwrite)
    out.parent.mkdir(parents=True, exist_ok=True)
    # The files take their names only when all are whole.
    with tempfile.TemporaryDirectory(prefix=".simulate-", dir=out.parent) as folder:
        staged = [Path(folder, path.name) for path in files]
        for tables in _tables(scenario, prose):
            for table, path in zip(tables, staged, strict=True):
                _append(table, path)
        if parts := sorted(Path(folder).glob("*.part")):
            pl.scan_parquet(parts, glob=False).sink_parquet(staged[0], row_group_size=_ROW_GROUP)
        for whole, path in zip(staged, files, strict=True):
            whole.replace(path)
    return files


def check_free(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Choose another --out.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} would be replaced. Choose another --out, or give --overwrite.")


def _tables(scenario: Stream, prose: bool) -> Iterator[tuple[pl.DataFrame, ...]]:
    """Each epoch's rows of the three files."""
    spellings, written = pl.Series(dtype=pl.String), 0
    for epoch, bags, truth in _drawn(scenario):
        day, known = (FIRST_DAY + timedelta(epoch)).isoformat(), len(spellings)
        new = map(invented.spell, bags.word_channels[known:].tolist(), truth.word_ranks[known:].tolist())
        spellings = pl.concat([spellings, pl.Series(list(new), dtype=pl.String)], rechunk=True)
        content = invented.token_lists(bags, spellings)
        if prose:
            content = invented.prose(content, np.random.default_rng([scenario.seed, epoch]))
        keys = pl.select(id=_ids(written + np.arange(len(bags))), date=pl.lit(day))
        written += len(bags)
        if isinstance(truth, Truth):
            planted = _weights(truth, day)
        else:
            moments = np.datetime64(FIRST_DAY) + np.asarray(bags.times, "timedelta64[s]")
            keys = keys.with_columns(date=np.datetime_as_string(moments, timezone="UTC"))
            planted = keys.select("id", follows=_ids(truth.links))
        yield keys.hstack(content), keys.select("id", story=truth.storylines), planted


def _drawn(scenario: Any) -> Iterator[tuple[int, Bags, Truth | posts.PostTruth]]:
    return posts.stream(scenario) if isinstance(scenario, PostScenario) else stream(scenario)


def _ids(numbers: np.ndarray) -> pl.Series:
    return "d" + pl.Series(numbers).cast(pl.String)


def _weights(truth: Truth, day: str) -> pl.DataFrame:
    weights = lag_weights(truth)
    events, channels, lags = np.nonzero(weights)
    return pl.DataFrame(
        {
            "storyline": truth.active[events],
            "epoch": np.full(len(events), day),
            "channel": np.array(PLANTED_CHANNELS)[channels],
            "lag": lags + 1,
            "weight": weights[events, channels, lags],
        }
    )


def _append(table: pl.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":  # which cannot be appended to, so its epochs are joined at the end
        table.write_parquet(path.with_name(f"{table['date'][0][:10]}.part"), row_group_size=_ROW_GROUP)
        return
    with path.open("ab") as file:
        if path.suffix.lower() == ".jsonl":
            table.write_ndjson(file)
        else:
            flat = table.with_columns(pl.col(pl.List(pl.String)).list.join("; "))
            flat.write_csv(file, include_header=not file.tell())
