"""Write a run's report and tables again, or the tables in another format."""

from argparse import ArgumentParser
from typing import Any

import storyweave
from storyweave.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--format",
        dest="formats",
        type=options.formats,
        help="any of csv,parquet,json (default: csv, and those in use)",
    )


def run(folder: str, **arguments: Any) -> None:
    from storyweave.report.terminal import printable

    storyweave.Run(folder).export(**arguments)
    print(f"The tables and report.html are in {printable(folder)}")
