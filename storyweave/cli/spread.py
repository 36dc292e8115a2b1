"""One command, run by several processes together. Only the first prints, and only its files are kept."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from storyweave.corpus.errors import InputError
from storyweave.network import ContactError
from storyweave.report.terminal import printable
from storyweave.teamwork import teamwork


def run(
    command: Callable[..., int | None],
    coordinator: str | None = None,
    processes: int | None = None,
    process: int | None = None,
    wait: int = 300,
    **arguments: Any,
) -> int | None:
    if coordinator is None or processes is None or process is None:
        raise InputError("Give --coordinator, --processes and --process together.")
    try:
        with teamwork(coordinator, processes, process, wait):
            if process == 0:
                return command(**arguments)
            if "sources" in arguments:  # a fit, whose tables nobody would read
                arguments["export"] = ()
            with TemporaryDirectory(prefix="storyweave-") as scratch, redirect_stdout(io.StringIO()):
                return command(**arguments | {"out": scratch})
    except ContactError as error:
        _leave(printable(error), 1)
    except KeyboardInterrupt:
        _leave("interrupted.", 130)


def _leave(message: str, status: int) -> NoReturn:
    """At an ordinary exit, JAX would wait minutes for the other processes."""
    sys.stdout.flush()
    print(f"storyweave: {message}", file=sys.stderr, flush=True)
    os._exit(status)
