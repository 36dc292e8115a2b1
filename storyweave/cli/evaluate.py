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
    "storyline_precision": "Storyline precision",
    "storyline_recall": "Storyline recall",
    "storyline_f1": "Storyline F1",
    "timeline_precision": "Timeline precision",
    "timeline_recall": "Timeline recall",
    "timeline_f1": "Timeline F1",
    "timeline_weighted_recall": "Timeline weighted recall",
    "timeline_weighted_f1": "Timeline weighted F1",
}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--gold", required=True, nargs="+", metavar="FILE", help="ids and their true storylines"
    )
    parser.add_argument("--label-column", metavar="NAME", help="the column of labels (default: story)")
    options.add_granularity(parser, "the level to score (default: the run's)")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the scores as JSON")
    options.add_reading(parser)


def run(folder: str, as_json: bool = False, **arguments: Any) -> None:
    import json
    from math import isnan

    scores = storyweave.Run(folder).evaluate(**arguments)
    if as_json:
        print(json.dumps({key: None if isnan(value) else value for key, value in scores.items()}))
        return
    for key, name in _NAMES.items():
        if key in scores:
            print(f"{name:<25}", "undefined" if isnan(scores[key]) else f"{scores[key]:.3f}")
    if "groups" in scores:
        print("Means over the groups with labels: {groups:,}.".format(**scores))
    print(
        "Documents: {scored:,} scored, {unlabelled:,} unlabelled, {absent:,} not in the run.".format(**scores)
    )
