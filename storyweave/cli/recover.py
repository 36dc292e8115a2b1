"""Plant weights in a synthetic stream, fit it, and compare. Exits with 1 if recovery fails."""

from argparse import ArgumentParser
from typing import Any

import storyweave
from storyweave.cli import options, simulate


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="FOLDER", help="where to write tables and plots")
    add("--overwrite", action="store_true", help="replace those in that folder")
    add(
        "--max-error",
        type=float,
        metavar="X",
        help="of the keyword lag shares (default: 0.12); "
        "with --mode model, of the pooled popularity's (default: half the fixed decay's); "
        "with --model ddcrp, of α, a and η, relative to the planted (default: 0.2)",
    )
    add(
        "--min-f1",
        type=float,
        metavar="X",
        help="B-cubed F1 (default: 0.98; with --mode model, 0; with --model ddcrp, 0.95)",
    )
    options.add_device(parser)
    simulate.add_scenario(parser)


def run(out: str | None = None, **arguments: Any) -> int:
    from storyweave.report.terminal import print_table, printable

    recovery = storyweave.recover(out, progress=True, **arguments)
    if arguments.get("model") == "ddcrp":
        print("The values that were learned:")
        header = ["Value", "Planted", "Learned", "Error"]
        rows = [
            (name, f"{x:.4g}", f"{y:.4g}", f"{error:.1%}") for name, x, y, error in recovery.errors.rows()
        ]
    else:
        print("Mean total-variation error of the lag shares:")
        header = ["Channel", "Events", "Learned", "Fixed decay"]
        rows = [(name, events, f"{x:.3f}", f"{y:.3f}") for name, events, x, y in recovery.errors.rows()]
    print_table(header, rows)
    print(f"\nB-cubed F1: {recovery.bcubed_f1:.3f}")
    print("Recovery passed." if recovery.passed else f"Recovery failed. {' '.join(recovery.failures)}")
    print(f"Tables and plots are in {printable(out)}" if out else "Give --out FOLDER for tables and plots.")
    return 0 if recovery.passed else 1
