"""Recovery of planted weights, with assignments hidden and default settings. Exits with 1 on a miss.

python -m benchmarks.recovery [--seeds 3] [--checks content popularity sparse switch mixed]
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np

import storyweave
from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.recovering import KEYWORD_TOKENS, MAX_KEYWORD_ERROR, Recovery
from storyweave.spec.profiles import NAMED
from storyweave.spec.scenario import KINDS

SWITCH_EPOCH, HISTORY = 20, 7


def report(name: str, **figures: float) -> None:
    print(f"{name:<34}", "  ".join(f"{key} {value:.3f}" for key, value in figures.items()), flush=True)


def channel_errors(name: str, found: Recovery) -> np.ndarray:
    errors = [found.comparison.errors(channel) for channel in range(len(CHANNELS))]
    learned = {channel: error.learned for channel, error in zip(CHANNELS, errors, strict=True)}
    report(name, **learned, fixed=errors[KEYWORDS].fixed_decay, F1=found.bcubed_f1)
    return np.array(list(learned.values()))


def content(seed: int) -> Iterator[str]:
    usual = storyweave.recover(seed=seed)
    yield from usual.failures
    errors = []
    for factor in 0.1, 1, 4:
        documents = round(factor * usual.scenario.documents)
        found = usual if factor == 1 else storyweave.recover(seed=seed, documents=documents)
        errors.append(channel_errors(f"{factor * KEYWORD_TOKENS:,.0f} keyword tokens", found))
    if (np.diff(errors, axis=0)[:, :KEYWORDS] >= 0).any():
        yield "An entity channel's error does not fall as data grows."
    turns = usual.comparison.storylines % len(NAMED)
    by_profile = {
        name: usual.comparison.errors(KEYWORDS, turns == turn).learned for turn, name in enumerate(NAMED)
    }
    report(f"{KEYWORD_TOKENS:,} keyword tokens, by profile", **by_profile)


def popularity(seed: int) -> Iterator[str]:
    for profile in NAMED:
        found = storyweave.recover(mode="model", profiles=[profile], seed=seed)
        _, learned, fixed = found.comparison.pooled_errors()
        report(f"pooled popularity, {profile}", learned=learned, fixed=fixed, F1=found.bcubed_f1)
        yield from found.failures


def sparse(seed: int) -> Iterator[str]:
    """The profile nearest the fixed decay, in a stream that a few giant storylines rule. It has no target."""
    few = {"documents": 12_000, "birth_weight": 2, "popularity_strength": 100}
    found = storyweave.recover(mode="model", profiles=["plateau"], seed=seed, **few)
    _, learned, fixed = found.comparison.pooled_errors()
    report("few storylines, plateau", learned=learned, fixed=fixed, F1=found.bcubed_f1)
    yield from ()


def switch(seed: int) -> Iterator[str]:
    for profile in f"last:{SWITCH_EPOCH}:weekly", f"weekly:{SWITCH_EPOCH}:two":
        found = storyweave.recover(profiles=[profile], epochs=SWITCH_EPOCH + HISTORY, seed=seed).comparison
        errors = [found.errors(KEYWORDS, found.epochs == SWITCH_EPOCH + n).learned for n in range(HISTORY)]
        report(f"{profile}, by epoch", **{f"#{n}": error for n, error in enumerate(errors, 1)})
        if errors[-1] > MAX_KEYWORD_ERROR:
            yield f"{profile} is not tracked within {HISTORY} epochs."


def mixed(seed: int) -> Iterator[str]:
    """Unequal storylines of all four kinds. It has no target."""
    found = storyweave.recover(storylines=40, kinds=KINDS, size_tail=1, documents=6000, seed=seed)
    channel_errors("40 storylines of all kinds", found)
    yield from ()


def main() -> int:
    checks = {check.__name__: check for check in (content, popularity, sparse, switch, mixed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--checks", nargs="+", choices=checks, default=checks)
    arguments, misses = parser.parse_args(), []
    for seed in range(arguments.seeds):
        print(f"Seed {seed}")
        misses += [f"Seed {seed}: {miss}" for name in arguments.checks for miss in checks[name](seed)]
    print("\n".join(misses) or "All targets are met.")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
