"""Write a synthetic stream with known storylines and weights."""

from argparse import ArgumentParser
from typing import Any

import storyweave


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        required=True,
        metavar="FILE",
        help=".jsonl, .csv or .parquet; the truth is written beside it",
    )
    add("--overwrite", action="store_true", help="replace those files")
    add("--prose", action="store_true", help="write titles and texts instead of lists of words")
    add_scenario(parser)


def add_scenario(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the stream").add_argument
    add("--model", choices=["d2sem", "ddcrp"], help="to draw from (default: d2sem)")
    add("--documents", type=int, metavar="N", help="in all")
    add("--epochs", type=int, metavar="T", help="one a day")
    add("--tokens", type=int, metavar="L", help="in the mean document")
    add(
        "--concentration",
        type=float,
        metavar="X",
        help="the keywords' total lag weight (default: 200), or with ddcrp their η (default: 20)",
    )
    add("--vocabulary", type=int, metavar="V", help="keywords (default: 50000)")
    add("--seed", type=int, metavar="N", help="(default: 0)")
    add = parser.add_argument_group("with --model ddcrp").add_argument
    add(
        "--self-weight", type=float, metavar="X", help="α, the weight of a post's link to itself (default: 2)"
    )
    add("--time-scale", type=float, metavar="HOURS", help="a, over which links fade (default: 2)")
    add = parser.add_argument_group("with --model d2sem").add_argument
    add(
        "--profile",
        dest="profiles",
        action="append",
        metavar="PROFILE",
        help="lag weights, which storylines take in turn if you give several: last, two, plateau, weekly, "
        "your own (3,0,1), a switch at an epoch (last:20:weekly), or by channel (two/keywords=weekly)",
    )
    add("--mode", choices=["scripted", "model"], help="script sizes and lifetimes (default), or draw them")
    add("--history", type=int, metavar="M", help="how many past epochs a storyline depends on (default: 7)")
    add("--renewal", type=float, metavar="X", help="the base's weight, relative to the lags' (default: 0.1)")
    add("--background", type=float, metavar="SHARE", help="of the keywords (default: 0.3)")
    add("--engine", choices=["numpy", "numpyro"], help="numpyro suits only tiny streams (default: numpy)")
    add = parser.add_argument_group("with --mode scripted").add_argument
    add("--storylines", type=int, metavar="K")
    add("--kinds", nargs="+", metavar="KIND", help="any of long, short, intermittent and late")
    add(
        "--size-tail",
        type=float,
        metavar="X",
        help="sizes fall as this power of their rank; 0 for equal ones",
    )
    add = parser.add_argument_group("with --mode model").add_argument
    add("--popularity-strength", type=float, metavar="X", help="popularity's total lag weight (default: 50)")
    add("--birth-weight", type=float, metavar="X", help="the weight of a new storyline (default: 5)")


def run(**arguments: Any) -> None:
    from storyweave.report.terminal import printable

    files = storyweave.simulate(**arguments)
    names = "Documents", "True storylines", f"Planted {files._fields[-1]}"
    for name, path in zip(names, files, strict=True):
        print(f"{name}: {printable(path)}")
