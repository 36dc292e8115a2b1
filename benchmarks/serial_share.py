"""The share of inference that several processes divide, in CPU time, and the speed-up that it bounds.

python -m benchmarks.serial_share [--documents N] [--epochs T] [--storylines K]
"""

import argparse
import time
from typing import Any
from unittest.mock import patch

from storyweave.sampler import d2sem
from storyweave.sampler.placement import Outcome, run_blocks
from storyweave.sampler.settings import Settings
from storyweave.spec.synthetic import Scenario, stream


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=20_000)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--storylines", type=int, default=1000)
    scenario, settings = Scenario(**vars(parser.parse_args()), tokens=250), Settings()
    epochs, in_blocks, blocks = list(stream(scenario)), [], []

    def timed(*arguments: Any) -> list[Outcome]:
        started = time.process_time()
        outcomes = run_blocks(*arguments)
        in_blocks.append(time.process_time() - started)
        blocks.append(len(outcomes))
        return outcomes

    for _ in ("compiling", "measured"):
        in_blocks.clear()
        memory, started = d2sem.Memory.empty(settings), time.process_time()
        with patch.object(d2sem, "run_blocks", timed):
            for epoch, bags, _truth in epochs:
                memory, _result = d2sem.step(memory, epoch, bags, settings)
        share = sum(in_blocks) / (time.process_time() - started)
    print(f"{min(blocks)} to {max(blocks)} blocks an epoch take {share:.0%} of inference's CPU time.")
    print(f"No number of cores makes it more than {1 / (1 - share):.1f} times as fast as one.")


if __name__ == "__main__":
    main()
