"""Label documents without changing the run, and print them as CSV."""

import sys
from argparse import ArgumentParser
from typing import Any

import storyweave
from storyweave.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_sources(parser)
    parser.add_argument("--format", dest="file_format", choices=["csv", "json"], help="(default: csv)")
    options.add_device(parser)
    options.add_reading(parser)


def run(folder: str, file_format: str = "csv", **arguments: Any) -> None:
    from io import BytesIO

    from storyweave.exports import write_table
    from storyweave.report.terminal import printable

    write_table(storyweave.Run(folder).assign(**arguments), output := BytesIO(), file_format)
    if sys.stdout.isatty():
        print("\n".join(map(printable, output.getvalue().decode().splitlines())))
    else:
        sys.stdout.buffer.write(output.getvalue())
