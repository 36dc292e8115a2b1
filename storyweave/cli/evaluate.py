"""Score a run against gold labels."""

from argparse import ArgumentParser
from typing import Any

import storyweave
from storyweave.cli import options

_NAMES = {
    "bcubed_precision": "B-cubed precision",
    "bcubed_recall": "B-cubed recall",
    "bcubed_f1": "B-cubed F1",
    "ari": "ARI",
    "nmi": "NMI",
}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--gold", required=True, nargs="+", metavar="FILE", help="ids and their true storylines"
    )
    parser.add_argument("--label-column", metavar="NAME", help="the column of labels (default: story)")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the scores as JSON")
    options.add_reading(parser)


def run(folder: str, as_json: bool = False, **arguments: Any) -> None:
    import json

    scores = storyweave.Run(folder).evaluate(**arguments)
    if as_json:
        print(json.dumps(scores))
        return
    for key, name in _NAMES.items():
        print(f"{name:<18} {scores[key]:.3f}")
    print(
        "Documents: {scored:,} scored, {unlabelled:,} unlabelled, {absent:,} not in the run.".format(**scores)
    )
