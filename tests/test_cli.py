import io
import json
import os

import polars as pl
import pytest
from runs import EXAMPLE, command, files_in, stream

from storyweave.cli import COMMANDS, main


@pytest.fixture
def say(capsys):
    def run_command(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    return run_command


def test_a_day_at_the_command_line(say, tmp_path):
    old, new, run = tmp_path / "old.jsonl", tmp_path / "new.jsonl", tmp_path / "run"
    stream({"strike": [0, 1]}).with_columns(title=pl.lit("[red]Strike[/b] \x1b[2J")).write_ndjson(old)
    stream({"strike": [2], "flood": [2]}).write_ndjson(new)
    summary = say("fit", old, "--out", run, "--history", 3, "--no-export")
    assert "[red]Strike[/b]  [2J" in summary and "6 documents in 1 storyline." in summary and "CPU" in summary
    labels = pl.read_csv(io.StringIO(say("assign", run, new)))
    assert labels["new_storyline"].to_list() == [True] * 3 + [False] * 3
    assert not list(run.glob("*.csv"))
    assert "1 new, 1 growing, 0 revived, 0 merged, 0 ended" in say("update", run, new)
    assert json.loads(say("update", run, new, "--json"))["resent"] == 6
    scores = say("evaluate", run, "--gold", old, new)
    assert "B-cubed F1                1.000" in scores and "Timeline" not in scores
    say("export", run, "--format", "parquet,json")
    assert pl.read_parquet(run / "dependencies.parquet")["lag"].max() == 3


def test_posts_by_group_at_the_command_line(say, tmp_path):
    posts, run = tmp_path / "posts.jsonl", tmp_path / "run"
    stream({"strike": [0], "flood": [0]}, per_day=2).write_ndjson(posts)
    choices = ["--model", "ddcrp", "--offline", "--granularity", "theme", "--group-by", "story"]
    assert "[flood] News of the flood" in say("fit", posts, "--out", run, *choices)
    scores = json.loads(say("evaluate", run, "--gold", posts, "--granularity", "story", "--json"))
    assert (scores["groups"], scores["timeline_recall"], scores["storyline_f1"]) == (2, 1, None)
    assert pl.read_csv(run / "timeline.csv")["storyline"].str.starts_with("t").all()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot choose cores here")
def test_a_new_process_on_one_core_writes_the_same_tables(say, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    say("fit", EXAMPLE, "--out", here, "--seed", 5)
    one_core = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert command("fit", EXAMPLE, "--out", there, "--seed", 5, prelude=one_core).returncode == 0
    for folder in (here, there):
        (folder / "run.sqlite").unlink()
    assert files_in(here) == files_in(there)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "absent\x1b.csv", "--out", "run"], "absent .csv: No such file"),
        (["fit", str(EXAMPLE), "--out", "run", "--epoch", "fortnight"], "--epoch 'fortnight'"),
        (["fit", str(EXAMPLE), "--out", str(EXAMPLE)], "news.csv"),
        (["fit", str(EXAMPLE), "--out", "run", "--offline"], "Give --model ddcrp"),
        (["update", "run", str(EXAMPLE)], "holds no finished run"),
    ],
)
def test_errors_are_one_line(arguments, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_help_imports_no_large_library():
    done = command("--help", prelude="sys.modules.update(jax=None, numpy=None, polars=None, rich=None)")
    assert done.returncode == 0 and all(name in done.stdout for name in COMMANDS)
