"""Leave-one-corpus-out scores for the constants that say how broad a story is.

Sets of constants are drawn at random, the shipped one not among them. For each corpus, the set that does best
on the other five is scored on it.

python -m benchmarks.constants CORPORA [--draws 12] [--seeds 3]
"""

import argparse
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.experiments.runs import Runs
from benchmarks.markdown import print_table, spread
from benchmarks.peers.files import read_rows
from benchmarks.quality import SCORED
from storyweave.diagnostics.scores import score
from storyweave.sampler import batch, centres, merges, signatures
from storyweave.sampler.settings import Settings

CONSTANTS = {
    batch: ("LEAST_COSINE", "WAKING_COSINE"),
    centres: ("SCATTER", "DRIFT", "POWER"),
    merges: ("_DOMINANT", "_CHANCE_WORDS", "_SIDE_STORY_TOKENS", "_AFTERMATH"),
    signatures: ("LATEST",),
}
REACH = 1.4  # each is multiplied or divided by up to this
# These two nearly cancel, so a like factor on either would leave no stories or one.
CONSTANT_AND_WORDS_REACH = 1.1


def drawn(number: int) -> ExitStack:
    random, stack = np.random.default_rng(number), ExitStack()

    def moved(value: float, reach: float = REACH) -> float:
        return value * reach ** random.uniform(-1, 1)

    rule = {
        name: moved(value, CONSTANT_AND_WORDS_REACH if name in ("constant", "words") else REACH)
        for name, value in merges.RULE._asdict().items()
    }
    stack.enter_context(patch.object(merges, "RULE", merges.Rule(**rule)))
    for module, names in CONSTANTS.items():
        stack.enter_context(patch.multiple(module, **{name: moved(getattr(module, name)) for name in names}))
    return stack


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--draws", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    runs = {name: Runs(arguments.corpora / f"{name}.jsonl.gz") for name in SCORED}

    @cache
    def f1(name: str, draw: int, seed: int) -> float:
        gold = np.array([row.get("story") or "" for row in read_rows(runs[name].path)])
        with drawn(draw):
            found = runs[name].infer(Settings(seed=seed), predicting=False)["story"]
        return score(gold[gold != ""], found[gold != ""]).bcubed_f1

    table = np.array([[f1(name, draw, 0) for name in SCORED] for draw in range(arguments.draws)])
    chosen = (table.sum(axis=1, keepdims=True) - table).argmax(axis=0)
    held_out = np.array(
        [
            [f1(name, draw, seed) for seed in range(arguments.seeds)]
            for name, draw in zip(SCORED, chosen.tolist(), strict=True)
        ]
    )
    rows = zip(
        [*SCORED, "Mean"], [*held_out, held_out.mean(axis=0)], [*table.T, table.mean(axis=1)], strict=True
    )
    print_table(
        ["Corpus", "Held out", "Worst draw", "Median draw", "Best draw"],
        (
            [name, spread(own), *(f"{x:.3f}" for x in np.quantile(draws, [0, 0.5, 1]))]
            for name, own, draws in rows
        ),
    )


if __name__ == "__main__":
    main()
