"""Find the storylines in files, and store them as a run."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import storyweave
from storyweave.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_sources(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="RUN", help="the folder to store the run in")
    add("--overwrite", action="store_true", help="replace the run in that folder")
    add("--model", choices=["d2sem", "ddcrp"], help="for articles, or for timed posts (default: d2sem)")
    options.add_granularity(parser, "what a storyline is (default: story)")
    add("--group-by", metavar="COLUMN", help="treat each of its values as a stream of its own")
    add("--offline", action="store_true", help="infer all of the dd-CRP's links at once; allows no update")
    add("--epoch", metavar="LENGTH", help="such as 6h, 1d, 1w or 1mo (default: 1d)")
    add("--batch-size", type=int, metavar="N", help="for undated documents: how many make an epoch")
    add("--history", type=int, metavar="M", help="how many past epochs a storyline depends on (default: 7)")
    add("--names", metavar="MODEL", help="a spaCy pipeline or Hugging Face model to find names with")
    add(
        "--embeddings",
        metavar="MODEL",
        help="a sentence-transformers model, to replace the default embeddings",
    )
    add("--preset", choices=["paper"], help="the paper's model and fixed values")
    add("--baseline", choices=["rcrp", "fixed-number", "fixed-decay"], help="restrict D²SEM, for comparison")
    add("--storylines", type=int, metavar="K", help="for --baseline fixed-number: how many there may be")
    add("--sweeps", type=int, metavar="N", help="Gibbs sweeps per epoch")
    add("--seed", type=int, metavar="N", help="(default: 0)")
    options.add_device(parser)
    options.add_export(parser)
    options.add_reading(parser)
    options.add_spreading(parser)


def run(out: str, **arguments: Any) -> None:
    from storyweave.report.summary import counted, print_storylines
    from storyweave.report.terminal import printable

    fitted = storyweave.fit(out=out, progress=True, **arguments)
    print_storylines(fitted.storylines)
    if skipped := len(fitted.skipped):
        print(f"Skipped {counted(skipped, 'bad row')}, listed in the table `skipped`.")
    print(f"Ran on the {fitted.device}. The run is in {printable(out)}")
    if (report := Path(out, "report.html")).expanduser().exists():
        print(f"Open {printable(report)} in a browser to explore it.")
