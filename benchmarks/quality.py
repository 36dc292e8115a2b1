"""B-cubed F1 of the default `storyweave fit` on the scored corpora, and its cost on all dated ones.

python -m benchmarks.quality CORPORA [--seeds 3] [--only NAME...] [-- OPTIONS FOR FIT]
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

import storyweave
from benchmarks.markdown import header, row, spread

SCORED = ("wiki-2021", "tweets-2013", "crises", "headlines-2014", "timelines", "articles-2025")
UNSCORED = ("newswire-1987", "politics-2019", "tweet-clusters")


def fit(corpus: Path, out: Path, options: list[str]) -> tuple[float, float]:
    """Seconds and peak megabytes of the whole command: the sum of its processes' peaks. Linux only."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "storyweave", "fit", str(corpus), "--out", str(out), *options]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    with ThreadPoolExecutor(1) as pool:
        megabytes = pool.submit(_peak_megabytes, process)
        if process.wait():
            raise SystemExit(f"fit failed on {corpus}")
        return time.perf_counter() - started, megabytes.result()


def _peak_megabytes(process: subprocess.Popen) -> float:
    peaks = {}
    while process.returncode is None:
        with suppress(OSError, IndexError):  # one has just ended
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            for pid in process.pid, *children:
                peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        time.sleep(0.1)
    return sum(peaks.values()) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=SCORED + UNSCORED)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]

    with tempfile.TemporaryDirectory() as folder:
        corpora = {name: arguments.corpora / f"{name}.jsonl.gz" for name in arguments.only}
        seeds = {name: range(arguments.seeds if name in SCORED else 1) for name in corpora}
        costs = {
            name: [
                fit(path, Path(folder, f"{name}-{seed}"), [f"--seed={seed}", *options])
                for seed in seeds[name]
            ]
            for name, path in corpora.items()
        }
        header("Corpus", "Documents", "Storylines", "Precision", "Recall", "F1", "Seconds", "Peak MB")
        all_f1 = []
        for name, path in corpora.items():
            runs = [storyweave.Run(Path(folder, f"{name}-{seed}")) for seed in seeds[name]]
            with gzip.open(path) as lines:
                rows = sum(1 for _ in lines)
            if any(len(run.assignments) != rows for run in runs):
                raise SystemExit(f"{name}: not one output row for each input row")
            scores = "", "", ""
            if name in SCORED:
                results = [run.evaluate(path) for run in runs]
                precision, recall, f1 = (
                    np.array([r[f"bcubed_{x}"] for r in results]) for x in ("precision", "recall", "f1")
                )
                scores = f"{precision.mean():.3f}", f"{recall.mean():.3f}", spread(f1)
                all_f1.append(f1)
            seconds, megabytes = np.transpose(costs[name])
            storylines = np.mean([len(run.storylines) for run in runs])
            row(name, rows, round(storylines), *scores, f"{np.median(seconds):.1f}", round(megabytes.max()))
        if all_f1:
            row(f"Mean of {len(all_f1)}", "", "", "", "", spread(np.mean(all_f1, axis=0)), "", "")


if __name__ == "__main__":
    main()
