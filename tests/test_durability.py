"""Kills, full disks, second writers and damage."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from runs import assert_same_tables, command, files_in, retweeted, stream

import storyweave
from storyweave import Run, RunError
from storyweave.sampler import d2sem, ddcrp

resource = pytest.importorskip("resource")

OLD, NEW = stream({"strike": [0, 1, 2], "flood": [1, 2]}), stream({"flood": [2, 3]}, hour=5, per_day=40)
KILL = "import os, signal; kill = lambda *_: os.kill(os.getpid(), signal.SIGKILL)\n"


@pytest.fixture(scope="module")
def old():
    return storyweave.fit(OLD)


@pytest.fixture(scope="module")
def whole():
    return storyweave.fit([OLD, NEW])


@pytest.fixture
def run(tmp_path):
    OLD.write_ndjson(tmp_path / "old.jsonl")
    NEW.write_ndjson(tmp_path / "new.jsonl")
    return storyweave.fit(OLD, tmp_path / "run")


def kill_after(epochs):
    """A prelude that kills the process once so many epochs are recorded, each with a checkpoint."""
    return f"""{KILL}
from storyweave import ledger
ledger.CHECKPOINT_SECONDS = 0
records = iter([ledger._record] * {epochs} + [kill])
ledger._record = lambda *given: next(records)(*given)"""


@contextmanager
def file_size_limit(size):
    """Writes beyond it fail, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_kill_inside_the_commit_leaves_the_old_run(run, tmp_path, old, whole):
    before = files_in(run.folder)
    size = len(before["run.sqlite"])
    # The system kills the process as the file grows, by which time old pages have been overwritten.
    prelude = f"""import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"""
    # The report is larger than this database, and would meet the limit first.
    killed = command("update", run.folder, tmp_path / "new.jsonl", "--no-export", prelude=prelude)
    assert killed.returncode == -signal.SIGXFSZ
    after = files_in(run.folder)
    assert [name for name in before if after[name] != before[name]] == ["run.sqlite"]

    replaced = shutil.copytree(run.folder, tmp_path / "replaced")
    assert_same_tables(storyweave.fit([OLD, NEW], replaced, overwrite=True), whole)
    assert_same_tables(run, old)
    run.update(NEW)
    assert_same_tables(run, whole)
    assert files_in(run.folder).keys() == before.keys()


def test_a_kill_after_the_commit_leaves_the_new_run(run, tmp_path, whole):
    prelude = KILL + "import pathlib; pathlib.Path.replace = kill"
    assert (
        command("update", run.folder, tmp_path / "new.jsonl", prelude=prelude).returncode == -signal.SIGKILL
    )
    assert_same_tables(run, whole)
    run.update(NEW)
    assert (run.folder / "assignments.csv").read_text().count("\n") == 1 + len(OLD) + len(NEW)


def test_a_killed_fit_keeps_the_old_run_and_resumes(run, tmp_path, old, whole, monkeypatch):
    files = [tmp_path / "old.jsonl", tmp_path / "new.jsonl"]
    killed = command("fit", *files, "--out", run.folder, "--overwrite", prelude=kill_after(2))
    assert killed.returncode == -signal.SIGKILL
    assert_same_tables(run, old)

    other = shutil.copytree(run.folder, tmp_path / "other")
    assert_same_tables(storyweave.fit(OLD, other, overwrite=True), old)
    epochs, step = [], d2sem.step
    monkeypatch.setattr(d2sem, "step", lambda *given: epochs.append(given[1]) or step(*given))
    assert_same_tables(storyweave.fit(files, run.folder, overwrite=True), whole)
    assert len(epochs) == 2


def test_a_killed_fit_of_posts_resumes_in_its_second_group(tmp_path, monkeypatch):
    posts, choices = retweeted(16), {"model": "ddcrp", "group_by": "feed"}
    posts.write_ndjson(tmp_path / "posts.jsonl")
    whole = storyweave.fit(posts, **choices)
    steps = len(list(whole.replay()))
    arguments = [tmp_path / "posts.jsonl", "--out", tmp_path / "run", "--model=ddcrp", "--group-by=feed"]
    assert command("fit", *arguments, prelude=kill_after(steps - 2)).returncode == -signal.SIGKILL
    epochs, step = [], ddcrp.step
    monkeypatch.setattr(ddcrp, "step", lambda *given: epochs.append(given[1]) or step(*given))
    assert_same_tables(storyweave.fit(tmp_path / "posts.jsonl", tmp_path / "run", **choices), whole)
    assert len(epochs) == 2


@pytest.mark.parametrize("job", ["update", "fit"])
@pytest.mark.parametrize("share", [0.01, 0.2, 1])
def test_a_full_disk_leaves_the_old_run(run, whole, job, share):
    before = files_in(run.folder)
    jobs = {
        "update": lambda: run.update(NEW, export="csv" if share < 1 else ()),  # so that the commit fails
        "fit": lambda: storyweave.fit([OLD, NEW], run.folder, overwrite=True),
    }
    with pytest.raises(RunError, match="Cannot"), file_size_limit(int(share * len(before["run.sqlite"]))):
        jobs[job]()
    assert len(run.assignments) == len(OLD)
    assert before.items() <= files_in(run.folder).items()
    jobs[job]()
    assert_same_tables(run, whole)


def test_a_full_disk_while_exporting_changes_nothing(run):
    before = files_in(run.folder)
    with pytest.raises(RunError, match="Cannot write .*assignments.csv"), file_size_limit(100):
        run.export()
    assert files_in(run.folder) == before


def test_no_room_for_the_report_stops_the_whole_update(run):
    before = files_in(run.folder)
    limit = file_size_limit(len(before["report.html"]) // 2)
    with pytest.raises(RunError, match="Cannot write .*report.html"), limit:
        run.update(NEW)
    assert files_in(run.folder) == before


def test_a_second_writer_is_refused_until_the_first_dies(run, old):
    # The first writer waits for the end of its standard input.
    arguments = [sys.executable, "-m", "storyweave", "update", run.folder, "-"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as first:
        try:
            first.stdin.write(b" " * 2**21)  # more than a pipe holds, so this waits until it reads
            first.stdin.flush()
            for job in (lambda: run.update(NEW), lambda: storyweave.fit(NEW, run.folder, overwrite=True)):
                with pytest.raises(RunError, match="Another process is writing"):
                    job()
            assert_same_tables(run, old)
        finally:
            first.kill()
    assert run.update(NEW).added == len(NEW)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is damaged"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"id,text\n" * 1000, "is damaged"),
        (lambda data: data.replace(b"NUMPY", b"NUMPX"), "is damaged .*checksum"),
        ("DELETE FROM state", "is damaged .*missing"),
        ("DROP TABLE births", "is damaged"),
        ("PRAGMA user_version = 999", "is from a newer version"),
    ],
)
def test_a_damaged_or_newer_run_is_refused_by_name(run, damage, cause):
    path = run.folder / "run.sqlite"
    if callable(damage):
        path.write_bytes(damage(path.read_bytes()))
    else:
        with closing(sqlite3.connect(path)) as db:
            db.executescript(damage)
    before = files_in(run.folder)
    with pytest.raises(RunError, match=f"run.sqlite {cause}"):
        Run(run.folder).update(NEW)
    assert files_in(run.folder) == before


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("stored_runs/format-*")), ids=lambda path: path.name
)
def test_runs_of_earlier_versions_open_and_grow(stored, tmp_path):
    run = Run(shutil.copytree(stored, tmp_path / "run"))
    before = run.assignments
    strike = before.filter(story_="ferry-strike")
    assert before["id"].to_list()[:2] == ["n01", "n02"]
    (tmp_path / "more.csv").write_text(
        f"date,title\n{before['date'].max()},Seafarers Guild strike halts Northsound Ferries in Port Averly\n"
    )
    assert run.assign(tmp_path / "more.csv")["storyline"].item() in strike["storyline"]
    assert run.update(tmp_path / "more.csv").added == 1
    assert run.assignments["first_storyline"][0] == before["first_storyline"][0]
