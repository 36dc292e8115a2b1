"""B-cubed F1 of each granularity, against labels of three breadths.

python benchmarks/levels.py CORPORA
"""

import sys
from pathlib import Path

import numpy as np

import storyweave
from storyweave.sampler.levels import LEVELS

CASES = {  # the corpus, its labels, and the options of fit
    "tweet-clusters, each topic apart": ("tweet-clusters", "story", {"group_by": "topic"}),
    "tweets-2013": ("tweets-2013", "story", {}),
    "tweet-clusters, against its topics": ("tweet-clusters", "topic", {}),
    "crises": ("crises", "story", {}),
}

if __name__ == "__main__":
    print(f"| Corpus | {' | '.join(LEVELS)} |\n" + "|---" * 4 + "|")
    for name, (corpus, labels, options) in CASES.items():
        path = Path(sys.argv[1], f"{corpus}.jsonl.gz")
        runs = [storyweave.fit(path, seed=seed, **options) for seed in range(3)]
        f1 = [
            [run.evaluate(path, label_column=labels, granularity=level)["bcubed_f1"] for run in runs]
            for level in LEVELS
        ]
        print(
            f"| {name} | {' | '.join(f'{np.mean(own):.3f} ± {np.std(own):.3f}' for own in f1)} |", flush=True
        )
