"""B-cubed F1 of the peers on the scored corpora, as Markdown.

python -m benchmarks.peers CORPORA [--seeds 3] [--only NAME...] [--cache FOLDER]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table, spread
from benchmarks.peers.planted import f1_by_method
from benchmarks.peers.scoring import CACHE, measure, measure_by_topic
from benchmarks.quality import SCORED

BY_TOPIC = "tweet-clusters"
NAMES = (*SCORED, BY_TOPIC)


def print_tables(corpora: Path, seeds: int = 3, only: Sequence[str] = NAMES, cache: Path = CACHE) -> None:
    if names := [name for name in only if name != BY_TOPIC]:
        by_corpus = [measure(corpora / f"{name}.jsonl.gz", seeds, cache) for name in names]
        scores, settings = [], []
        for peer in max(by_corpus, key=len):
            results = [peers.get(peer) for peers in by_corpus]
            mean = spread(np.mean([result.f1 for result in results], axis=0)) if all(results) else ""
            scores.append([peer, *(spread(result.f1) if result else "" for result in results), mean])
            if all(result and result.setting for result in results):
                settings.append([peer, *(f"{result.setting:g}" for result in results)])
        best = [max(result.f1.mean() for result in peers.values()) for peers in by_corpus]
        scores.append(["Best of these", *(f"{f1:.3f}" for f1 in [*best, np.mean(best)])])
        print_table(["Peer", *names, "Mean"], scores)
        print_table(["Setting chosen", *names], settings)
    if BY_TOPIC in only:
        rows = [
            [peer + (f" ({result.setting:g})" if result.setting else ""), spread(result.f1)]
            for peer, result in measure_by_topic(corpora / f"{BY_TOPIC}.jsonl.gz").items()
        ]
        print_table(["Peer", f"{BY_TOPIC}, by topic"], rows)
    _print_planted(seeds)


def _print_planted(seeds: int) -> None:
    lengths = 8, 60
    runs = [[f1_by_method(tokens, seed) for seed in range(seeds)] for tokens in lengths]
    rows = [[name, *(spread([run[name] for run in column]) for column in runs)] for name in runs[0][0]]
    print_table(["On planted topics", *(f"{tokens} tokens a document" for tokens in lengths)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=NAMES, metavar="NAME")
    parser.add_argument("--cache", type=Path, default=CACHE, help=f"default: {CACHE}")
    print_tables(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
