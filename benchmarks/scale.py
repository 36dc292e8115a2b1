"""Time the sampler on a synthetic stream. Needs only JAX, NumPyro, NumPy and SciPy, and no installing.

python -m benchmarks.scale [--documents N] [--epochs T] [--storylines K] [--devices cpu gpu]

The defaults are the size of the D²SEM paper's largest corpus.
"""

import argparse
import time

import jax
import numpy as np

from storyweave.diagnostics.recovery import final_numbers
from storyweave.diagnostics.scores import score
from storyweave.sampler.d2sem import Memory, step
from storyweave.sampler.settings import Settings
from storyweave.spec.synthetic import Scenario, stream


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=526_587)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--storylines", type=int, default=4000)
    parser.add_argument("--history", type=int, default=7)
    parser.add_argument("--devices", nargs="+", default=["cpu"])
    arguments = parser.parse_args()
    scenario = Scenario(arguments.documents, arguments.epochs, tokens=250, storylines=arguments.storylines)
    epochs = [(epoch, bags, truth.storylines) for epoch, bags, truth in stream(scenario)]

    for device in arguments.devices:
        settings = Settings(history=arguments.history, device=device)
        memory, results, seconds = Memory.empty(settings), [], []
        for epoch, bags, _ in epochs:
            started = time.perf_counter()
            memory, result = step(memory, epoch, bags, settings)
            seconds.append(time.perf_counter() - started)
            results.append((result.storylines, result.merges))
        found, merges = map(np.concatenate, zip(*results, strict=True))
        keepers = final_numbers(memory.births, merges)
        f1 = score(np.concatenate([truth for *_, truth in epochs]), keepers[found]).bcubed_f1
        print(
            f"{jax.devices(device)[0].device_kind}: {sum(seconds):.1f} s with compilation, "
            f"median epoch {np.median(seconds):.2f} s, B-cubed F1 {f1:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
