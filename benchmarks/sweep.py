"""One sweep of the sampler against a dense Numba loop, at 128 tokens a document.

python -m benchmarks.sweep [--storylines 64 2000] [--documents 8000] [--repeats 3]

Both place an epoch's documents once, under the same priors. Our time includes the priors, candidate search
and packing, on all cores. The loop runs on one, is handed its table ready-made, and has no background words.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial

import numba
import numpy as np

from benchmarks.markdown import header, row
from storyweave.corpus.bags import Bags
from storyweave.diagnostics.scores import score
from storyweave.sampler.d2sem import Memory, open_epoch, step
from storyweave.sampler.kernel import Schedule
from storyweave.sampler.placement import join_blocks, run_blocks
from storyweave.sampler.settings import Settings
from storyweave.spec.synthetic import Scenario, stream

TOKENS = 128
EPOCHS = 3  # two fill the memory, so that the third needs no trial run to learn hyperparameters
_FREE_SLOTS = 256
_TOKENS_PER_LOGARITHM = 32  # a product of so many probabilities fits a double


def blocked_sweep(memory: Memory, epoch: int, bags: Bags, settings: Settings) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    plan = open_epoch(memory, epoch, bags, settings).plan()
    outcomes = run_blocks(plan, Schedule(rounds=1, regroupings=None), settings, epoch)
    return time.perf_counter() - started, join_blocks(plan, outcomes).storylines


def dense_sweep(memory: Memory, epoch: int, bags: Bags, settings: Settings) -> tuple[float, np.ndarray]:
    opening = open_epoch(memory, epoch, bags, settings)
    live = len(opening.memory.storylines)
    priors, counts = opening.priors(np.arange(live)), bags.counts
    newborn = np.tile(priors.newborn, (_FREE_SLOTS, 1))
    table = np.vstack([priors.base_weights, newborn]).T.astype(np.float32, order="C")[priors.word_channels]
    table *= priors.base[:, None]
    inherited = priors.words.tocoo()
    table[inherited.col, inherited.row] += inherited.data
    totals = np.vstack([priors.concentrations, newborn]).T.astype(np.float32, order="C")
    popularity = np.append(priors.popularity, np.zeros(_FREE_SLOTS))
    documents = counts.indptr, counts.indices, counts.data, priors.word_channels
    uniforms = np.random.default_rng(settings.seed).random(len(bags))
    started = time.perf_counter()
    slots = _gibbs(*documents, table, totals, popularity, priors.birth_weight, uniforms)
    return time.perf_counter() - started, slots


@numba.njit(fastmath={"arcp", "contract", "reassoc"}, error_model="numpy")
def _gibbs(
    starts: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    channels: np.ndarray,
    table: np.ndarray,  # [words, slots] prior plus counts, so that the inner loop is contiguous
    totals: np.ndarray,  # [channels, slots]
    popularity: np.ndarray,
    birth_weight: float,
    uniforms: np.ndarray,
) -> np.ndarray:
    slots, free = np.empty(len(uniforms), np.int64), len(popularity) - _FREE_SLOTS
    for document in range(len(slots)):
        used = min(free + 1, len(popularity))
        scores, products = np.log(popularity[:used]), np.ones(used)
        scores[free:] = np.log(birth_weight)
        seen, tokens = np.zeros(len(totals), np.float32), 0
        for entry in range(starts[document], starts[document + 1]):
            channel = channels[words[entry]]
            row, total = table[words[entry]], totals[channel]
            for repeat in range(counts[entry]):
                same, earlier = np.float32(repeat), seen[channel]
                for slot in range(used):
                    products[slot] *= (row[slot] + same) / (total[slot] + earlier)
                seen[channel] += 1
                tokens += 1
                if tokens % _TOKENS_PER_LOGARITHM == 0:
                    scores += np.log(products)
                    products[:] = 1
        scores += np.log(products)
        cumulative = np.cumsum(np.exp(scores - scores.max()))
        chosen = slots[document] = np.searchsorted(cumulative, uniforms[document] * cumulative[-1])
        free += chosen == free
        popularity[chosen] += 1
        totals[:, chosen] += seen
        for entry in range(starts[document], starts[document + 1]):
            table[words[entry], chosen] += counts[entry]
    return slots


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--storylines", type=int, nargs="+", default=[64, 2000])
    parser.add_argument("--documents", type=int, default=8000, help="in an epoch")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(f"Cores: {len(os.sched_getaffinity(0))}. Seconds are medians of {arguments.repeats}.")
    header(
        "Planted storylines", "Live", "Documents", "Sweep", "Dense loop", "Times as fast", "F1", "Dense F1"
    )
    for storylines in arguments.storylines:
        size = EPOCHS * arguments.documents
        *past, (epoch, bags, truth) = stream(
            Scenario(size, EPOCHS, TOKENS, storylines=storylines, kinds=("long",), size_tail=0)
        )
        settings = Settings()
        memory = Memory.empty(settings)
        for earlier, earlier_bags, _ in past:
            memory, _ = step(memory, earlier, earlier_bags, settings)
        (ours, our_f1), (dense, dense_f1) = (
            _measure(partial(sweep, memory, epoch, bags, settings), truth.storylines, arguments.repeats)
            for sweep in (blocked_sweep, dense_sweep)
        )
        figures = (f"{figure:.3f}" for figure in (ours, dense, dense / ours, our_f1, dense_f1))
        row(storylines, len(memory.storylines), len(bags), *figures)


def _measure(
    sweep: Callable[[], tuple[float, np.ndarray]], truth: np.ndarray, repeats: int
) -> tuple[float, float]:
    _, found = sweep()  # compiles
    return float(np.median([sweep()[0] for _ in range(repeats)])), score(truth, found).bcubed_f1


if __name__ == "__main__":
    main()
