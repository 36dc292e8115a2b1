"""Add documents to a run, and say what changed."""

from argparse import ArgumentParser
from typing import Any

import storyweave
from storyweave.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_sources(parser)
    parser.add_argument("--json", dest="as_json", action="store_true", help="print every change, as JSON")
    options.add_device(parser)
    options.add_export(parser)
    options.add_reading(parser)


def run(folder: str, as_json: bool = False, **arguments: Any) -> None:
    import json

    from storyweave.changes import KINDS
    from storyweave.report.summary import counted, print_changes

    changes = storyweave.Run(folder).update(progress=True, **arguments)
    if as_json:
        skipped = [row._asdict() for row in changes.skipped]
        print(json.dumps(vars(changes) | {"storylines": changes.storylines.to_dicts(), "skipped": skipped}))
        return
    print_changes(changes.storylines, KINDS)
    added = counted(changes.added, "document")
    print(f"Added {added} ({changes.late:,} late); {changes.resent:,} already in the run.")
    if changes.skipped:
        print(f"Skipped {counted(len(changes.skipped), 'bad row')}, listed in the table `skipped`.")
    exports = (
        "Tables and report not exported."
        if arguments.get("export") == ()
        else f"Exports took {changes.export_seconds:.1f} s."
    )
    print(f"Inference took {changes.inference_seconds:.1f} s on the {changes.device}. {exports}")
