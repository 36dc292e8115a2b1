"""The dd-CRP against its targets. Exits with 1 on a miss.

python -m benchmarks.microtexts CORPORA [--only recovery offline corpora clusters length burst]

`length` and `burst` are timings, so run them on an idle machine.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import storyweave
from benchmarks.markdown import header, row, spread
from storyweave.diagnostics.post_recovery import compare_posts, steps
from storyweave.sampler.settings import Settings
from storyweave.spec.posts import PostScenario, stream

SETTINGS = Settings("ddcrp")
PLANTED = (PostScenario(), PostScenario(epochs=100, self_weight=6, time_scale=24))
# These show where α is hard to learn, and have no target: most storylines are cycles, or share few words.
HARD = (
    PostScenario(self_weight=0.2, time_scale=0.2),
    PostScenario(documents=6000, self_weight=40, time_scale=4, concentration=100),
)
CORPORA = ("tweets-2013", "crises", "headlines-2014", "wiki-2021")


def recovery(_: Path) -> bool:
    header("α", "a, hours", "η", "Posts, days", "Fewest self-links", "Error of α", "Of a", "Of η", "F1")
    passed = True
    for scenario in PLANTED + HARD:
        found = [compare_posts(replace(scenario, seed=n), replace(SETTINGS, seed=n)) for n in range(5)]
        errors = np.median([each.errors for each in found], axis=0)
        row(
            *(f"{value:g}" for value in found[0].planted),
            f"{scenario.documents:,}, {scenario.epochs}",
            min(each.self_links for each in found),
            *(f"{error:.0%}" for error in errors),
            f"{np.median([each.scores.bcubed_f1 for each in found]):.3f}",
        )
        passed &= scenario in HARD or bool((errors[:2] <= 0.2).all())
    return passed


def offline(corpora: Path) -> bool:
    header("Stream", "Streaming", "Offline")
    results, hard = {}, PostScenario(epochs=30, tokens=8, self_weight=8, time_scale=12, concentration=50)
    results["Synthetic, 30 days"] = [
        [
            compare_posts(replace(hard, seed=n), replace(SETTINGS, seed=n, offline=mode)).scores.bcubed_f1
            for n in range(3)
        ]
        for mode in (False, True)
    ]
    results["tweets-2013, 59 days"] = [
        [each["bcubed_f1"] for each in scores(corpora, "tweets-2013", offline=mode)] for mode in (False, True)
    ]
    for name, both in results.items():
        row(name, *map(spread, both))
    return all(abs(np.mean(streaming) - np.mean(whole)) <= 0.02 for streaming, whole in results.values())


def scores(corpora: Path, name: str, **options: object) -> list[dict[str, float]]:
    path = corpora / f"{name}.jsonl.gz"
    with tempfile.TemporaryDirectory() as folder:
        return [
            storyweave.fit(path, Path(folder, str(seed)), model="ddcrp", seed=seed, **options).evaluate(path)
            for seed in range(3)
        ]


def scored(corpora: Path, name: str, **options: object) -> float:
    found = scores(corpora, name, **options)
    precision, recall, f1 = (
        [each[f"bcubed_{part}"] for each in found] for part in ("precision", "recall", "f1")
    )
    row(name, f"{np.mean(precision):.3f}", f"{np.mean(recall):.3f}", spread(f1))
    return float(np.mean(f1))


def all_corpora(corpora: Path) -> bool:
    header("Corpus", "Precision", "Recall", "F1")
    return {name: scored(corpora, name) for name in CORPORA}["tweets-2013"] >= 0.86


def clusters(corpora: Path) -> bool:
    header("Incidents, by topic", "Precision", "Recall", "F1")
    return scored(corpora, "tweet-clusters", granularity="incident", group_by="topic") >= 0.78


def seconds(posts: int, days: int) -> float:
    """Of the sampler alone. About one post in thirteen links to itself, at any rate of posts."""
    scenario = PostScenario(documents=posts, epochs=days, self_weight=posts / days / 72)
    epochs = [(epoch, bags) for epoch, bags, _ in stream(scenario)]
    started = time.perf_counter()
    for _ in steps(epochs, SETTINGS):
        pass
    return time.perf_counter() - started


def growth(small: tuple[int, int], large: tuple[int, int]) -> bool:
    header("Posts", "Days", "Seconds")
    seconds(*small)  # compiles
    times = [seconds(*small), seconds(*large)]
    for (posts, days), taken in zip((small, large), times, strict=True):
        row(f"{posts:,}", days, f"{taken:.1f}")
    return times[1] <= 12 * times[0]


def main() -> None:
    parts = {
        "recovery": recovery,
        "offline": offline,
        "corpora": all_corpora,
        "clusters": clusters,
        "length": lambda _: growth((100_000, 10), (1_000_000, 100)),
        "burst": lambda _: growth((5000, 1), (50_000, 1)),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    if missed := [name for name in arguments.only if not parts[name](arguments.corpora)]:
        raise SystemExit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
