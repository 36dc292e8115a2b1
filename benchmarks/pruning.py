"""What candidate search and blocks cost in B-cubed F1, against one block with every storyline a candidate.

python -m benchmarks.pruning CORPORA [--seeds 3]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import storyweave
from benchmarks.markdown import header, row, spread

DOCUMENTS = 2000
# From the middle of each corpus. The first two have epochs of several blocks; wiki-2021 has many storylines.
CORPORA = ("headlines-2014", "tweets-2013", "crises", "wiki-2021")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    header("Corpus", "Largest epoch", "Exact", "Default", "Cost")
    for name in CORPORA:
        corpus = pl.read_ndjson(arguments.corpora / f"{name}.jsonl.gz", infer_schema_length=None)
        sample = corpus.slice((len(corpus) - DOCUMENTS) // 2, DOCUMENTS)
        exact, default = (
            np.array(
                [
                    storyweave.fit(sample, seed=seed, exact=exact).evaluate(sample)["bcubed_f1"]
                    for seed in range(arguments.seeds)
                ]
            )
            for exact in (True, False)
        )
        largest = sample["date"].str.slice(0, 10).unique_counts().max()
        row(name, largest, spread(exact), spread(default), f"{exact.mean() - default.mean():+.3f}")


if __name__ == "__main__":
    main()
