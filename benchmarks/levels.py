"""B-cubed F1 of each granularity, against labels of three breadths.

python -m benchmarks.levels CORPORA
"""

import sys
from pathlib import Path

import storyweave
from benchmarks.markdown import print_table, spread
from storyweave.sampler.levels import LEVELS

CASES = {  # the corpus, its labels, and the options of fit
    "tweet-clusters, each topic apart": ("tweet-clusters", "story", {"group_by": "topic"}),
    "tweets-2013": ("tweets-2013", "story", {}),
    "tweet-clusters, against its topics": ("tweet-clusters", "topic", {}),
}


def scores(corpus: str, labels: str, options: dict) -> list[str]:
    path = Path(sys.argv[1], f"{corpus}.jsonl.gz")
    runs = [storyweave.fit(path, seed=seed, **options) for seed in range(3)]
    return [
        spread([run.evaluate(path, label_column=labels, granularity=level)["bcubed_f1"] for run in runs])
        for level in LEVELS
    ]


if __name__ == "__main__":
    print_table(["Corpus", *LEVELS], ([name, *scores(*case)] for name, case in CASES.items()))
