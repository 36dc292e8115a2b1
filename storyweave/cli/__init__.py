"""The command line.

A command is a module with `add_arguments(parser)` and `run(**arguments)`, whose docstring is its help.
It imports what it needs inside `run`, so that `--help` is instant. Options that were not given are not
passed, which leaves their defaults to the Python API.
"""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

from storyweave.corpus.errors import InputError

COMMANDS = (
    "fit",
    "update",
    "assign",
    "evaluate",
    "export",
    "diagnose",
    "simulate",
    "recover",
)


def program() -> int:
    """`main`, in a process of its own."""
    # The libraries bring half a million lasting objects, and searching them for garbage again and again
    # takes a fifth of a small job.
    gc.set_threshold(1_000_000)
    try:
        return main(owns_process=True)
    finally:
        gc.freeze()


def main(argv: Sequence[str] | None = None, *, owns_process: bool = False) -> int:
    arguments = vars(_parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a headline must not fail a job whose log is ASCII
    is_spread = arguments.keys() & {"coordinator", "processes", "process", "wait"}
    try:
        command = import_module("storyweave.cli.spread").run if is_spread else arguments.pop("command")
        with _sampling_apart(command, arguments) if owns_process else nullcontext():
            status = command(**arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        from storyweave.report.terminal import printable

        print(f"storyweave: {printable(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("storyweave: interrupted. Give the same command to go on.", file=sys.stderr)
        return 130
    return status


def _sampling_apart(command: Callable[..., Any], arguments: dict[str, Any]) -> AbstractContextManager[None]:
    """A fit on a CPU samples in a second process, which loads JAX while this one reads."""
    from storyweave.cli import fit
    from storyweave.elsewhere import second_process
    from storyweave.sampler.cores import usable_cores

    if command is not fit.run or arguments.get("device") == "gpu" or usable_cores() == 1:
        return nullcontext()
    return second_process(f"storyweave.sampler.{arguments.get('model', 'd2sem')}")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"storyweave {version('storyweave')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("storyweave", description="Turn dated news into storylines.")
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"storyweave.cli.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, argument_default=argparse.SUPPRESS
        )
        module.add_arguments(command)
        command.set_defaults(command=module.run)
    return parser
