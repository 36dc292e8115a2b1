"""Run several long chains on epochs of a run, and say whether they mixed."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import storyweave
from storyweave.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    add = parser.add_argument
    add(
        "--epochs", nargs="+", metavar="START", help="as in events.csv (default: the busiest after the first)"
    )
    add("--group", metavar="VALUE", help="of a run with --group-by (default: the largest)")
    add(
        "--blocks",
        type=int,
        metavar="N",
        help="how many blocks of each epoch, the largest first (default: 1)",
    )
    add("--chains", type=int, metavar="N", help="(default: 4)")
    add("--draws", type=int, metavar="N", help="of each chain, after its warm-up (default: 500)")
    add("--seed", type=int, metavar="N", help="(default: 0)")
    add("--out", metavar="FOLDER", help="for the data, plots and tables (default: RUN/diagnosis)")
    options.add_device(parser)
    options.add_spreading(parser)


def run(folder: str, out: str | None = None, **arguments: Any) -> int:
    from storyweave.report.terminal import printable

    out = out or str(Path(folder) / "diagnosis")
    diagnosis = storyweave.diagnose(folder, out=out, progress=True, **arguments)
    print(f"{diagnosis.verdict}\n\nThe ArviZ data, plots and intervals are in {printable(out)}")
    return 0 if diagnosis.passed else 1
