"""Run every peer on a labelled corpus, and score it. Gold labels go no further than this file."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from benchmarks.peers import ranking, single_pass, topic_models
from benchmarks.peers.cache import Cache
from benchmarks.peers.files import Corpus, read_rows
from benchmarks.peers.minilm import embed
from storyweave.diagnostics.scores import score

CACHE = user_cache_path("storyweave") / "peers"
DEFAULT_TOPIC_SIZE = 10
TOPIC_SIZES = (2, 3, 5, 10, 20, 40, 80, 160, 320)
THRESHOLDS = {
    "tfidf": (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6),
    "minilm": (0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8),
}


class Result(NamedTuple):
    labels: np.ndarray  # [seeds, rows of the corpus] an outlier has a negative label of its own
    f1: np.ndarray  # [seeds] B-cubed. A method that draws no random numbers has one seed
    setting: float | None = None  # what tuning chose


def measure(path: Path, seeds: int = 3, cache: Path = CACHE) -> dict[str, Result]:
    """By name, each peer that applies to this corpus."""
    rows = read_rows(path)
    corpus = Corpus.of(rows)
    peers = _Peers(corpus, Cache(cache, path))

    def seeded(labels: Callable[[int], np.ndarray]) -> Result:
        return _scored(rows, [labels(seed) for seed in range(seeds)])

    results = {
        "All singletons": _scored(rows, [np.arange(len(rows))]),
        "LDA": seeded(lambda seed: peers.topics("lda", seed)),
        "DTM": seeded(lambda seed: peers.topics("dtm", seed)),
    }
    if ranking.applies_to(corpus):
        results["Title-body ranking"] = seeded(peers.ranking)
    sized = {size: seeded(lambda seed, size=size: peers.bertopic(size, seed)) for size in TOPIC_SIZES}
    results |= _fixed_and_tuned(sized, DEFAULT_TOPIC_SIZE, "BERTopic", "default")
    for vectors, name in ("tfidf", "TF-IDF"), ("minilm", "MiniLM"):
        grid = {cut: _scored(rows, [peers.single_pass(vectors, cut)]) for cut in THRESHOLDS[vectors]}
        fixed = single_pass.THRESHOLDS[vectors]
        results |= _fixed_and_tuned(grid, fixed, name, f"at {fixed:.2f}")
    return results


def measure_by_topic(path: Path) -> dict[str, Result]:
    """Single-pass TF-IDF on each `topic` apart, with one threshold for all. F1 is the mean over topics."""
    rows = read_rows(path)
    topics = np.array([row["topic"] for row in rows])
    labels, f1 = np.zeros((len(THRESHOLDS["tfidf"]), 1, len(rows)), np.int64), []
    for topic in np.unique(topics):
        members = np.flatnonzero(topics == topic)
        own = [rows[member] for member in members]
        corpus = Corpus.of(own)
        vectors = single_pass.tfidf(corpus.texts)
        found = np.stack([single_pass.cluster(vectors, corpus.days, cut) for cut in THRESHOLDS["tfidf"]])
        labels[:, 0, members] = members[found]  # no two topics share a label
        f1.append(_scored(own, found).f1)
    grid = dict(zip(THRESHOLDS["tfidf"], map(Result, labels, np.mean(f1, axis=0)[:, None]), strict=True))
    fixed = single_pass.THRESHOLDS["tfidf"]
    return _fixed_and_tuned(grid, fixed, "TF-IDF", f"at {fixed:.2f}")


def _scored(rows: list[dict], runs: Iterable[np.ndarray]) -> Result:
    labels = np.stack([np.where(run < 0, -1 - np.arange(len(rows)), run) for run in runs])
    labelled = [number for number, row in enumerate(rows) if row.get("story") is not None]
    gold = [rows[number]["story"] for number in labelled]
    return Result(labels, np.array([score(gold, run[labelled]).bcubed_f1 for run in labels]))


def _fixed_and_tuned(grid: dict, fixed: float, name: str, fixed_name: str) -> dict[str, Result]:
    best = max(grid, key=lambda setting: grid[setting].f1.mean())
    return {f"{name} {fixed_name}": grid[fixed], f"{name} tuned": grid[best]._replace(setting=best)}


class _Peers:
    """Each peer's labels for one corpus, from the cache or else made and put there."""

    def __init__(self, corpus: Corpus, cache: Cache) -> None:
        self.corpus, self.cache = corpus, cache

    @cached_property
    def minilm(self) -> np.ndarray:
        return self.cache.get("minilm", lambda: embed(self.corpus.texts))

    @cached_property
    def tfidf(self) -> single_pass.Vectors:
        return single_pass.tfidf(self.corpus.texts)

    def topics(self, model: str, seed: int) -> np.ndarray:
        return self.cache.get(model, lambda seed: topic_models.cluster(self.corpus, model, seed), seed)

    def ranking(self, seed: int) -> np.ndarray:
        titles = self.cache.get("minilm-titles", lambda: embed(self.corpus.titles))
        bodies = self.cache.get("minilm-bodies", lambda: embed(self.corpus.bodies))
        return self.cache.get(
            "ranking", lambda seed: ranking.cluster(titles, bodies, self.corpus.days, seed), seed
        )

    def bertopic(self, size: int, seed: int) -> np.ndarray:
        def make(size: int, seed: int) -> np.ndarray:
            from benchmarks.peers.bertopic_minilm import (
                cluster,
                reduce,
            )  # importing UMAP compiles for seconds

            return cluster(self.cache.get("umap", lambda seed: reduce(self.minilm, seed), seed), size)

        return self.cache.get("bertopic", make, size, seed)

    def single_pass(self, vectors: str, threshold: float) -> np.ndarray:
        return self.cache.get(
            f"single-pass-{vectors}",
            lambda threshold: single_pass.cluster(getattr(self, vectors), self.corpus.days, threshold),
            threshold,
        )
