"""Calls that run on another core: in a thread, or in the command line's second process.

A small epoch is thousands of short NumPy calls, for which two threads would only take turns.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Any, cast

# For the second process, which runs nothing but the sampler. glibc would hand each epoch's arrays back to the
# system, and OpenBLAS's idle threads would spin.
_TUNING = {
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "67108864",
    "OPENBLAS_NUM_THREADS": "1",
}

Start = Callable[..., Callable[[], Any]]


class _Line:
    """Pickles between two processes. Sending never waits, so neither can block the other."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing, self._sender = incoming, outgoing, ThreadPoolExecutor(1)

    def send(self, message: Any) -> None:
        self._sender.submit(self._write, pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def receive(self) -> Any:
        try:
            return pickle.load(self._incoming)
        except (EOFError, pickle.UnpicklingError):
            raise ChildProcessError(
                "The sampler's process died, perhaps for lack of memory. Give the same command to go on."
            ) from None

    def _write(self, data: bytes) -> None:
        self._outgoing.write(data)
        self._outgoing.flush()


_line: _Line | None = None


@contextmanager
def second_process(module: str) -> Iterator[None]:
    """Meanwhile `elsewhere` uses a process, which starts by importing `module`."""
    global _line
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_TUNING | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    _line = _Line(cast(IO[bytes], process.stdout), cast(IO[bytes], process.stdin))
    try:
        yield
    finally:
        _line = None
        process.kill()
        process.communicate()


@contextmanager
def elsewhere(function: Callable[..., Any]) -> Iterator[Start]:
    """Yields what starts a call of `function`, and returns what waits for its result.

    Calls run one after another, so `function` may keep a state. Take all their results, and in order.
    """
    if (line := _line) is None:
        pool = ThreadPoolExecutor(1)
        try:
            yield lambda *arguments: pool.submit(function, *arguments).result
        finally:
            pool.shutdown(cancel_futures=True)
        return

    def start(*arguments: Any) -> Callable[[], Any]:
        line.send(arguments)
        return line.receive

    line.send(function)
    yield start
    line.send(None)  # frees its state


def _serve(module: str) -> None:
    """The second process. It keeps listening while it works, so that it ends as soon as the first does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    line, pool = _Line(sys.stdin.buffer, os.fdopen(os.dup(1), "wb")), ThreadPoolExecutor(1)
    os.dup2(2, 1)  # a library that prints must not spoil the pickles
    gc.set_threshold(1_000_000)  # see `cli.program`
    import_module(module)

    def answer(function: Callable[..., Any], arguments: tuple) -> None:
        try:
            line.send(function(*arguments))
        except Exception:
            traceback.print_exc()
            os._exit(1)

    function: Any = None
    try:
        while True:
            if isinstance(message := line.receive(), tuple):
                pool.submit(answer, function, message)
            else:
                function = message
    except ChildProcessError:
        os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
