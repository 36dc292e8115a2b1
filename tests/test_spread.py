"""Two real processes on the loopback address, against one."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from runs import EXAMPLE, assert_same_tables, files_in, stream

import storyweave
from storyweave.cli import main
from storyweave.sampler import placement, sharing

MODELS = "d2sem", "ddcrp"
SMALL_EPOCH = "2024-03-02"
# The workload is the command, so that one pair of processes serves both models.
WORK = "from storyweave.cli import fit; import test_spread; fit.run = test_spread.work"


@pytest.fixture
def coordinator():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


@pytest.fixture
def start(coordinator, tmp_path):
    """Starts one of two processes, in a folder of its own."""
    with ExitStack() as started:

        def start(process, *arguments, prelude="", processes=2):
            (folder := tmp_path / str(process)).mkdir()
            script = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{prelude}\n"
            script += "from storyweave.cli import main; sys.exit(main())"
            team = "--coordinator", coordinator, "--processes", processes, "--process", process
            line = [sys.executable, "-c", script, *map(str, (*arguments, *team))]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            child = started.enter_context(subprocess.Popen(line, cwd=folder, text=True, **pipes))
            started.callback(child.kill)
            return child

        yield start


def ended(child):
    output, errors = child.communicate(timeout=180)
    return child.returncode, output, errors


def work(sources, out, **options):
    """Fit and diagnose with both models. Leaves the traces, and how many blocks this process sampled."""
    sampled, traces = {}, {}
    for model in MODELS:
        with pytest.MonkeyPatch.context() as patch:
            calls, pack = [], placement.pack
            patch.setattr(placement, "pack", lambda *given, c=calls, p=pack: c.append(1) or p(*given))
            run = storyweave.fit(sources, Path(out, model), model=model, sweeps=3, export=())
            sampled[model] = len(calls)
            patch.setattr("storyweave.sampler.chains._LEAST_SWEEPS_TRIED", 3)
            patch.setattr("storyweave.sampler.chains._SHORT_RUNS", 1)  # so one process has none
            for name in ("LagDiagnosis", "LinkDiagnosis"):
                patch.setattr(f"storyweave.diagnosing.{name}", lambda samples, **_: samples)
            (samples,) = run.diagnose(SMALL_EPOCH, chains=3, draws=10).blocks
        for part in ("warmup", "kept", "held", "short"):
            traces |= {f"{model} {part} {name}": each for name, each in getattr(samples, part).items()}
    np.savez(Path(out, "traces.npz"), **traces)
    Path(f"sampled-{sharing.team.process}.json").write_text(json.dumps(sampled))


def test_two_processes_divide_the_work_and_give_the_bits_of_one(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stories = [f"story{letter}" for letter in "abcdefghijklmnopqrst"]
    small, large = stream(dict.fromkeys(stories[:4], [0, 1])), stream(dict.fromkeys(stories, [4]), per_day=28)
    pl.concat([small, large]).write_parquet(source := tmp_path / "news.parquet")
    work(source, "alone")
    children = [start(process, "fit", source, "--out", "run", prelude=WORK) for process in (0, 1)]
    for status, _, errors in map(ended, children):
        assert status == 0, errors

    alone, *shared = (
        json.loads(Path(name).read_text())
        for name in ("sampled-0.json", "0/sampled-0.json", "1/sampled-1.json")
    )
    for model in MODELS:
        assert_same_tables(storyweave.Run(f"alone/{model}"), storyweave.Run(f"0/run/{model}"))
        assert all(0 < sampled[model] < alone[model] for sampled in shared)
    with np.load("alone/traces.npz") as one, np.load("0/run/traces.npz") as two:
        assert one.files == two.files
        for name in one.files:
            np.testing.assert_array_equal(one[name], two[name], name, strict=True)
    assert list(files_in(tmp_path / "1")) == ["sampled-1.json"]


def test_processes_with_other_input_both_say_so(start, tmp_path):
    (shorter := tmp_path / "shorter.csv").write_bytes(b"".join(EXAMPLE.read_bytes().splitlines(True)[:-1]))
    children = [start(0, "fit", EXAMPLE, "--out", "run"), start(1, "fit", shorter, "--out", "run")]
    for status, _, errors in map(ended, children):
        assert status == 1
        assert "disagree about the input or the options" in errors
    assert not (tmp_path / "0/run/run.sqlite").exists()


def test_processes_with_other_counts_both_say_so(start):
    for status, _, errors in map(
        ended, [start(0, "diagnose", "run"), start(1, "diagnose", "run", processes=3)]
    ):
        assert status == 1
        assert "disagree about --processes: 2 or 3" in errors


def test_one_process_passes_its_error_on(start):
    children = [start(0, "fit", EXAMPLE, "--out", "run"), start(1, "fit", "absent.csv", "--out", "run")]
    (first, _, told), (second, _, own) = map(ended, children)
    assert first == second == 1
    assert "absent.csv" in own
    assert "Process 1 stopped" in told and "absent.csv" in told


def test_a_process_that_dies_stops_the_other(start):
    dying = "import os; from storyweave.cli import fit; fit.run = lambda **_: os._exit(9)"
    arguments = "fit", EXAMPLE, "--out", "run"
    first, _ = start(0, *arguments), start(1, *arguments, prelude=dying)
    status, _, errors = ended(first)
    assert status == 1
    assert "Lost contact" in errors


def test_a_process_that_never_comes_is_an_error(start):
    status, _, errors = ended(start(0, "diagnose", "run", "--wait", 1))
    assert status == 1
    assert "did not all reach" in errors


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--processes 2", "together"),
        ("--coordinator {taken} --processes 2 --process 2", "--process must"),
        ("--coordinator {taken} --processes 2 --process 0 --wait 0", "--wait must"),
        ("--coordinator 127.0.0.1 --processes 2 --process 0", "HOST:PORT"),
        ("--coordinator 0.0.0.0:{port} --processes 2 --process 0", "not all of them"),
        ("--coordinator {taken} --processes 2 --process 0", "Cannot use --coordinator"),
    ],
)
def test_bad_options_are_refused_before_anything_listens(options, cause, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["diagnose", "run", *options.format(taken=f"127.0.0.1:{port}", port=port).split()]) == 1
    assert cause in capsys.readouterr().err
