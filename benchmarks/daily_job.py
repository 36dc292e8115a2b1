"""Time updates of a young and an old run, on a stream with steady births and a growing vocabulary.

python -m benchmarks.daily_job [--days 1000] [--model d2sem]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

import storyweave

BIRTHS, LIFETIME, DOCUMENTS, REPEATS = 4, 5, 3, 7
# ru_maxrss would include the peak of the parent, from which the process is forked.
UPDATE = """
import re, sys, pathlib, storyweave
run = storyweave.Run(sys.argv[1])
changes = [run.update(file, export=()) for file in sys.argv[2:]]
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(peak, *(change.inference_seconds for change in changes))
"""


def news(day: int) -> pl.DataFrame:
    """Each storyline has 30 words of its own, and a few documents on each day of its life."""
    random = np.random.default_rng(day)
    stories = np.arange(day * BIRTHS, (day + LIFETIME) * BIRTHS).repeat(DOCUMENTS)
    keywords = [
        [f"{story}-{word}" for word in random.integers(30, size=25)]
        + [f"common-{word}" for word in random.zipf(1.3, 25) % 5000]
        for story in stories
    ]
    return pl.DataFrame({"date": date(2020, 1, 1) + timedelta(day), "keywords": keywords})


def measure(days: int, model: str, folder: Path) -> None:
    run = storyweave.fit(pl.concat(map(news, range(days))), folder / "run", model=model, export=())
    files = [folder / f"{day}.parquet" for day in range(REPEATS + 1)]
    for day, file in enumerate(files, days):
        news(day).write_parquet(file)
    output = subprocess.check_output([sys.executable, "-c", UPDATE, run.folder, *files])
    peak, first, *later = map(float, output.split())
    print(
        f"day {days}: {first:.2f} s in a new process, {median(later):.3f} s in a warm one, "
        f"peak {peak / 1024:.0f} MB, {len(run.storylines):,} storylines"
    )
    shutil.rmtree(run.folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=1000)
    parser.add_argument("--model", default="d2sem")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for age in (30, arguments.days):
            measure(age, arguments.model, Path(temporary))
