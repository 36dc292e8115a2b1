"""Scripted sizes and lifetimes of storylines."""

import numpy as np

from storyweave.spec.scenario import Scenario

_LONGEST_BURST = 4


def scripted_sizes(scenario: Scenario, rng: np.random.Generator) -> np.ndarray:
    """[epochs, storylines] numbers of documents. Every storyline has at least one."""
    count, kinds = scenario.storylines, scenario.kinds
    # Each round starts one kind later, so that kinds and profiles, which both come in turn, meet in all ways.
    lives = [_life(kinds[(j + j // len(kinds)) % len(kinds)], scenario, rng) for j in range(count)]
    rates = np.stack(lives, axis=1) * np.arange(1.0, count + 1) ** -scenario.size_tail
    sizes = rng.multinomial(scenario.documents - count, (rates / rates.sum()).ravel()).reshape(rates.shape)
    sizes[np.argmax(lives, axis=1), np.arange(count)] += 1
    return sizes


def _life(kind: str, scenario: Scenario, rng: np.random.Generator) -> np.ndarray:
    """[epochs] whether the storyline may have documents."""
    epochs = np.arange(scenario.epochs)
    if kind == "long":
        return epochs >= 0
    if kind == "late":
        return epochs >= int(rng.uniform(0.4, 0.8) * len(epochs))
    burst = int(rng.integers(2, _LONGEST_BURST + 1))
    if kind == "short":
        start = rng.integers(len(epochs))
        return (epochs >= start) & (epochs < start + burst)
    # Some silences are longer than the history.
    period = burst + int(rng.integers(1, scenario.history + 4))
    return (epochs - rng.integers(min(period, len(epochs)))) % period < burst
