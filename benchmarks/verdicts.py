"""What `diagnose` says of default fits of the synthetic stream and of the scored corpora.

python -m benchmarks.verdicts CORPORA [--draws 200] [--only NAME...] [--out FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

import storyweave
from benchmarks.markdown import print_table
from benchmarks.quality import SCORED
from storyweave.diagnostics.diagnosis import BlockDiagnosis

HEADER = [
    "Corpus",
    "Documents, blocks",
    "Verdict",
    "Largest R-hat: scalars",
    "Pairs that fail",
    "Weights that fail",
    "Storylines: fit, long chains",
    "Sweeps needed",
]


def row(name: str, block: BlockDiagnosis) -> list[str]:
    def failing(variable: str) -> str:
        passed = block.checks.filter(variable=variable)["passed"]
        return f"{(~passed).sum()} of {len(passed)}"

    scalars = block.checks.filter(pl.col("variable").is_in(block.reach["variable"].to_list()))
    needed = block.reach["sweeps_needed"]
    return [
        name,
        f"{len(block.documents)}, 1 of {block.blocks}",
        "passed" if block.passed else "failed",
        f"{scalars['rhat'].max():.2f}",
        failing("together"),
        failing("weights"),
        "{at_fit:g}, {low:g} to {high:g}".format(
            **block.reach.filter(variable="storylines").row(0, named=True)
        ),
        f"over {block.samples.short['log_joint'].shape[1]}" if needed.has_nulls() else str(needed.max()),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--only", nargs="+", default=("synthetic", *SCORED))
    parser.add_argument("--out", type=Path, help="keep each corpus's data and plots in this folder")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            path = arguments.corpora / f"{name}.jsonl.gz"
            if name == "synthetic":
                path = storyweave.simulate(Path(folder, "synthetic.jsonl")).documents
            out = arguments.out and arguments.out / name
            (block,) = storyweave.fit(path).diagnose(draws=arguments.draws, out=out).blocks
            print(f"{name}: {block.verdict}\n", flush=True)
            rows.append(row(name, block))
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
