"""The second process of the `fit` command."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from runs import EXAMPLE, files_in, retweeted

import storyweave
from storyweave.elsewhere import elsewhere, second_process
from storyweave.sampler.cores import usable_cores

FIT = [sys.executable, "-m", "storyweave", "fit"]
watchable = pytest.mark.skipif(sys.platform != "linux" or usable_cores() == 1, reason="needs Linux, 2 cores")


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise TimeoutError


def is_running(pid):
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def test_calls_keep_their_order_and_state_in_another_process():
    large = bytes(2**20)  # more than a pipe holds, in both directions
    with second_process("os"):
        with elsewhere(os.getpid) as start:
            assert start()() != os.getpid()
        with elsewhere([large, b"a", b"b"].pop) as start:
            assert [wait() for wait in [start(), start(0), start()]] == [b"b", large, b"a"]
        with elsewhere(bytes) as start:
            assert [wait() for wait in [start(large) for _ in range(8)]] == [large] * 8
    with elsewhere(os.getpid) as start:
        assert start()() == os.getpid()


def test_a_fault_there_is_shown_and_ends_the_job(capfd):
    with pytest.raises(ChildProcessError), second_process("os"), elsewhere(divmod) as start:
        start(1, 0)()
    assert "ZeroDivisionError" in capfd.readouterr().err


@pytest.mark.parametrize("model", ["d2sem", "ddcrp"])
def test_the_command_writes_the_files_that_python_does(model, tmp_path):
    retweeted(30).write_ndjson(posts := tmp_path / "posts.jsonl")
    subprocess.run([*FIT, posts, "--out", tmp_path / "a", "--model", model, "--group-by", "feed"], check=True)
    storyweave.fit(posts, tmp_path / "b", model=model, group_by="feed")
    one, other = (files_in(tmp_path / name) | {"run.sqlite": None} for name in "ab")
    assert one == other


@watchable
@pytest.mark.parametrize(
    ("victim", "number", "status", "message"),
    [
        ("second", signal.SIGKILL, 1, "process died"),
        ("first", signal.SIGKILL, -signal.SIGKILL, ""),
        ("both", signal.SIGINT, 130, "interrupted"),
    ],
)
def test_either_process_ends_with_the_other(victim, number, status, message, tmp_path):
    command = [*FIT, EXAMPLE, "--out", tmp_path, "--sweeps", "10000"]
    first = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    second = int(until(Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text))
    until(lambda: "jaxlib" in Path(f"/proc/{second}/maps").read_text())
    until((tmp_path / "unfinished.sqlite").exists)
    os.kill({"first": first.pid, "second": second, "both": -first.pid}[victim], number)
    errors = first.communicate()[1]
    assert first.returncode == status
    assert message in errors and errors.count("\n") == bool(message)
    until(lambda: not is_running(second))
    assert not (tmp_path / "run.sqlite").exists()


def test_the_first_process_needs_no_jax():
    script = "import sys, storyweave.fitting; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
