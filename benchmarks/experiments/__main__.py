"""The D²SEM paper's experiments on our corpora, as Markdown. docs/experiments.md has the methods.

python -m benchmarks.experiments CORPORA [PART...] [--seeds 3] [--only NAME...] [--cache FOLDER]
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.experiments.reliability import calibration_error, shares_majority
from benchmarks.experiments.runs import CACHE, Runs, same_as_fit
from benchmarks.markdown import print_table, spread
from benchmarks.peers.files import read_rows
from benchmarks.quality import SCORED
from storyweave.diagnostics.scores import score, score_storylines
from storyweave.sampler.settings import FIXED_DECAY, FIXED_NUMBER, RCRP, Settings

DEFAULTS, DECAY = Settings(), Settings(baseline=FIXED_DECAY)
METHODS = {
    "Defaults": DEFAULTS,
    "`--preset paper`": Settings(paper=True),
    "Fixed decay": DECAY,
    "RCRP": Settings(baseline=RCRP),
    "Fixed number (100)": Settings(baseline=FIXED_NUMBER, storylines=100),
}
MSTREAM, BATCHES = {"mstream-news": 0.834, "mstream-tweets": 0.844}, 16
EDGES = (0, 0.5, 0.9, 0.99, 0.9999, 1)


class Study:
    """A corpus's runs over the seeds, beside its gold labels."""

    def __init__(self, path: Path, seeds: int, cache: Path, batches: int | None = None) -> None:
        stories = [row.get("story") for row in read_rows(path)]
        self.name, self.seeds = path.name.partition(".")[0], seeds
        self.labelled = np.array([story is not None for story in stories])
        self.gold = np.array([story for story in stories if story is not None])
        self.runs = Runs(path, cache, batches and -(-len(stories) // batches))

    def rows(self, settings: Settings = DEFAULTS) -> list[np.ndarray]:
        predicting = settings in (DEFAULTS, DECAY) and self.runs.batch_size is None
        return [self.runs.get(replace(settings, seed=seed), predicting) for seed in range(self.seeds)]

    def labels(self, settings: Settings = DEFAULTS) -> list[np.ndarray]:
        return [rows["story"] for rows in self.rows(settings)]

    def scores(self, labels: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """[seeds] of each score."""
        epochs = self.rows()[0]["epoch"][self.labelled]
        found = [
            score(self.gold, own)._asdict() | score_storylines(self.gold, own, epochs)._asdict()
            for own in (run[self.labelled] for run in labels)
        ]
        return {name: np.array([run[name] for run in found]) for name in found[0]}

    def f1(self, settings: Settings) -> np.ndarray:
        return self.scores(self.labels(settings))["bcubed_f1"]


def baselines(studies: list[Study]) -> None:
    _compare(studies, [{name: own.labels(settings) for name, settings in METHODS.items()} for own in studies])


def peers(studies: list[Study]) -> None:
    from benchmarks.peers.scoring import measure

    found = (measure(own.runs.path, own.seeds) for own in studies)
    _compare(studies, [{name: result.labels for name, result in own.items()} for own in found])


def history(studies: list[Study]) -> None:
    def row(own: Study) -> list[str]:
        span = np.ptp(own.rows()[0]["epoch"])
        lengths = range(1, DEFAULTS.history + 1)
        # A longer history than the corpus adds only masked lags.
        wanted = [*lengths[:span], DEFAULTS.history]
        return [own.name, *(spread(own.f1(Settings(history=m))) if m in wanted else "" for m in lengths)]

    print_table(["B-cubed F1", *(f"M = {m}" for m in range(1, DEFAULTS.history + 1))], map(row, studies))


def weights(studies: list[Study]) -> None:
    def gain(own: Study, field: str = "own", settings: Settings = DEFAULTS) -> np.ndarray:
        return np.array([rows[field].sum() / rows["tokens"].sum() for rows in own.rows(settings)])

    def share(own: Study, field: str) -> list[float]:
        return [rows[field][rows["tokens"] > 0].mean() for rows in own.rows()]

    def agreement(own: Study, others: Sequence[np.ndarray]) -> list[float]:
        return [score(*pair).bcubed_f1 for pair in zip(own.labels(), others, strict=True)]

    measures: dict[str, Callable[[Study], Iterable[float]]] = {
        "B-cubed F1, learned": lambda own: own.f1(DEFAULTS),
        "F1, less that of fixed decay": lambda own: own.f1(DEFAULTS) - own.f1(DECAY),
        "Nats gained per token, learned": gain,
        "Nats, less those of fixed decay": lambda own: gain(own) - gain(own, settings=DECAY),
    }
    reasons: dict[str, Callable[[Study], Iterable[float]]] = {
        "Nats per token over the corpus-wide weights": lambda own: gain(own) - gain(own, "pooled"),
        "… over the shares of fixed decay": lambda own: gain(own) - gain(own, "decay"),
        "… over the latest epoch alone": lambda own: gain(own) - gain(own, "latest"),
        "Documents whose storyline has two lags or more": partial(share, field="has_choice"),
        "Documents that fixed shares send elsewhere": partial(share, field="is_swayed"),
        "Agreement with fixed decay": lambda own: agreement(own, own.labels(DECAY)),
        "Agreement with another seed": lambda own: agreement(own, np.roll(own.labels(), 1, axis=0)),
    }
    for title, rows in ("Learned against fixed", measures), ("Within the default run", reasons):
        print_table(
            [title, *(own.name for own in studies)],
            ([name, *(spread(measure(own)) for own in studies)] for name, measure in rows.items()),
        )


def calibration(studies: list[Study]) -> None:
    def trials(own: Study, storyline: str = "first_story") -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows in own.rows():
            yield rows["probability"][own.labelled], shares_majority(own.gold, rows[storyline][own.labelled])

    def summary(own: Study) -> list[str]:
        columns = [(p.mean(), right.mean(), calibration_error(p, right)) for p, right in trials(own)]
        merged = [calibration_error(*trial) for trial in trials(own, "story")]
        return [own.name, *map(spread, [*np.transpose(columns), merged])]

    def reliability(own: Study) -> list[str]:
        bins, cells = [(np.digitize(p, EDGES[1:-1]), right) for p, right in trials(own)], [own.name]
        for number in range(len(EDGES) - 1):
            outcomes = [right[places == number] for places, right in bins]
            size = np.mean([len(each) for each in outcomes])
            rates = [each.mean() for each in outcomes if len(each)]
            cells.append(f"{spread(rates)} ({size:,.0f})" if rates else "")
        return cells

    print_table(
        ["Corpus", "Mean probability", "Share right", "ECE", "ECE after merges"], map(summary, studies)
    )
    print_table(
        ["Share right (documents)", *(f"{a:g} to {b:g}" for a, b in pairwise(EDGES))],
        map(reliability, studies),
    )


def mstream(studies: Iterable[Study]) -> None:
    def row(own: Study) -> list[str]:
        found = np.mean([len(np.unique(labels)) for labels in own.labels()])
        nmi = own.scores(own.labels())["nmi"]
        return [own.name, f"{len(np.unique(own.gold))}", f"{found:,.0f}", spread(nmi), f"{MSTREAM[own.name]}"]

    print_table(
        ["Corpus", "Gold clusters", "Storylines", "NMI", "MStream's published NMI"], map(row, studies)
    )


def check(studies: list[Study]) -> None:
    for own in studies:
        if not same_as_fit(own.runs, own.rows()[0]):
            raise SystemExit(f"{own.name}: these runs differ from those of `storyweave fit`.")
        print(f"{own.name}: seed 0 has the stories and probabilities of `storyweave fit`.\n", flush=True)


def _compare(studies: list[Study], labels: list[dict]) -> None:
    """`labels` has, for each corpus, each method's labels for each seed."""
    scores = [
        {name: own.scores(runs) for name, runs in methods.items()}
        for own, methods in zip(studies, labels, strict=True)
    ]

    def cells(method: str, name: str) -> list[str]:
        """For each corpus, and then their mean. The precision of no storylines counts as 0."""
        values = [np.nan_to_num(own[method][name]) if method in own else None for own in scores]
        mean = None if any(value is None for value in values) else np.mean(values, axis=0)
        return ["" if value is None else spread(value) for value in (*values, mean)]

    methods = max(scores, key=len)
    for title, name in {
        "B-cubed F1": "bcubed_f1",
        "Storyline precision": "storyline_precision",
        "Storyline recall": "storyline_recall",
        "Storyline F": "storyline_f1",
    }.items():
        header = [title, *(own.name for own in studies), "Mean"]
        print_table(header, ([method, *cells(method, name)] for method in methods))


def main() -> None:
    parts = {
        part.__name__: part for part in (baselines, peers, weights, calibration, mstream, history, check)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=SCORED, metavar="NAME")
    parser.add_argument("--cache", type=Path, default=CACHE, help=f"default: {CACHE}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}")

    def study(name: str, batches: int | None = None) -> Study:
        return Study(arguments.corpora / f"{name}.jsonl.gz", arguments.seeds, arguments.cache, batches)

    studies = [study(name) for name in arguments.only]
    for part in arguments.parts or parts:
        print(f"## {part.capitalize()}\n", flush=True)
        parts[part]([study(name, BATCHES) for name in MSTREAM] if part == "mstream" else studies)


if __name__ == "__main__":
    main()
