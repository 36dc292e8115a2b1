"""Time storyweave beside its peers on the same cores, and against cores, history and documents.

python -m benchmarks.speed PART... [--corpora CORPORA]

process    whole `storyweave fit` processes, cold and warm, against whole BERTopic processes
inference  the sampler against tomotopy's LDA and DTM, on the same tokens
cores      the sampler on one core and on two
history    the sampler with M from 1 to 7
documents  the sampler's time and peak memory against the size of the stream
files      the same for whole `storyweave fit` processes, from files of word lists and of prose

Linux only. The first two parts need CORPORA and the `benchmarks` extra.
"""

# Everything heavy is imported in a child, since a child's peak memory starts from that of its parent.
import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmarks.markdown import header, row
from benchmarks.quality import SCORED, fit

if TYPE_CHECKING:
    from storyweave.corpus.bags import Bags

PAPER_DOCUMENTS, PAPER_EPOCHS, PAPER_HISTORY = 526_587, 30, 7
DOCUMENTS_PER_STORYLINE = 132  # as in benchmarks/scale.py
TOKENS = 250
ITERATIONS = 200
FORMS = "lists", "prose"


class Timing(NamedTuple):
    seconds: float
    compiling: float  # the part of them that went on shapes which the warm-up did not meet
    megabytes: float  # the process's peak so far


def process(options: argparse.Namespace) -> None:
    corpora = [options.corpora / f"{name}.jsonl.gz" for name in options.only]
    # Untimed, so that BERTopic has downloaded MiniLM and filled Numba's cache.
    _time_bertopic(corpora[0])
    header("Corpus", "Cold", "Warm", "BERTopic", "Times as fast, cold", "Times as fast, warm")
    times = []
    for name, corpus in zip(options.only, corpora, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{folder}/jax"
            os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"  # as in the default cache
            cold, warm = (fit(corpus, Path(folder, run), [])[0] for run in ("cold", "warm"))
            del os.environ["JAX_COMPILATION_CACHE_DIR"]
        times.append((cold, warm, _time_bertopic(corpus)))
        _process_row(name, *times[-1])
    _process_row(f"Sum of {len(times)}", *map(sum, zip(*times, strict=True)))


def _process_row(name: str, cold: float, warm: float, peer: float) -> None:
    row(name, cold, warm, peer, peer / cold, peer / warm)


def _time_bertopic(corpus: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, "-m", "benchmarks.peers.bertopic_minilm", corpus, f"{folder}/labels"]
        subprocess.run(command, check=True)
        return time.perf_counter() - started


def inference(options: argparse.Namespace) -> None:
    in_child(_inference, options.corpora / f"{options.tokens_of}.jsonl.gz", options.dtm_iterations)


def _inference(corpus: Path, dtm_iterations: int) -> None:
    import storyweave
    from benchmarks.peers import topic_models

    # The fit prepares the tokens and compiles.
    run = storyweave.fit(corpus)
    epochs = [(step.epoch, step.bags) for step in run.replay()]
    documents, slices = [], []
    for number, (_, bags) in enumerate(epochs):
        for counts in bags.counts:
            documents.append(counts.indices.repeat(counts.data).astype(str).tolist())
            slices.append(number)
    print(f"{len(documents):,} documents, {sum(map(len, documents)):,} tokens, {len(epochs)} epochs.")
    header("Method", "Iterations", "Seconds", "Seconds an iteration", "Times storyweave's")
    ours = _time_sampler(epochs, PAPER_HISTORY).seconds
    row("storyweave", "", ours, "", 1.0)
    workers = len(os.sched_getaffinity(0))
    for name, model, iterations in (
        ("LDA", topic_models.lda(documents, seed=0), ITERATIONS),
        ("DTM", topic_models.dtm(documents, slices, seed=0), dtm_iterations),
    ):
        started = time.perf_counter()
        model.train(0, workers=workers)
        ready = time.perf_counter()
        model.train(iterations, workers=workers)
        ended = time.perf_counter()
        done = iterations if iterations >= ITERATIONS else f"only {iterations} of {ITERATIONS}"
        row(name, done, ended - started, f"{(ended - ready) / iterations:.3f}", (ended - started) / ours)
    if dtm_iterations < ITERATIONS:
        print(f"\nDTM's seconds and ratio are those of its {dtm_iterations} iterations, not of {ITERATIONS}.")


def cores(options: argparse.Namespace) -> None:
    available = sorted(os.sched_getaffinity(0))
    if len(available) < 2:
        raise SystemExit("This part needs two cores.")
    _describe(options)
    header("Cores", "Seconds", "Of which compiling", "Times as fast as one")
    timings = []
    for count in 1, 2:
        os.sched_setaffinity(0, available[:count])  # the child inherits it before any library counts cores
        timings.append(in_child(_time_stream, options.size, options.epochs))
        row(count, *timings[-1][:2], timings[0].seconds / timings[-1].seconds)
    os.sched_setaffinity(0, available)


def history(options: argparse.Namespace) -> None:
    _describe(options)
    in_child(_history, options.size, options.epochs)


def _history(size: int, epoch_count: int) -> None:
    _warm_up()
    epochs, timings = list(_stream(size, epoch_count)), []
    header("M", "Seconds", "Of which compiling", "Times that of M = 1")
    for lags in range(1, PAPER_HISTORY + 1):
        timings.append(_time_sampler(epochs, lags))
        row(lags, *timings[-1][:2], timings[-1].seconds / timings[0].seconds)


def documents(options: argparse.Namespace) -> None:
    print(f"{TOKENS} tokens a document, in {PAPER_EPOCHS} epochs. Memory includes the generator's.")
    header("Documents", "Seconds", "Of which compiling", "Peak MB", "Times the first row's seconds")
    timings = []
    for size in options.sizes:
        timings.append(timing := in_child(_time_stream, size, PAPER_EPOCHS))
        row(size, *timing[:2], round(timing.megabytes), timing.seconds / timings[0].seconds)


def files(options: argparse.Namespace) -> None:
    header("Input", "Documents", "Seconds", "Peak MB", "Times the first size's seconds", "B-cubed F1")
    for form in options.forms:
        seconds = []
        for size in options.sizes:
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                if not seconds:  # compiles
                    fit(in_child(_simulate, folder / "warm.parquet", 3000, form), folder / "warm", [])
                taken, megabytes = fit(
                    in_child(_simulate, folder / "news.parquet", size, form), folder / "run", []
                )
                seconds.append(taken)
                f1 = in_child(_f1, folder / "run", folder / "news.gold.csv")
            row(form, size, taken, round(megabytes), taken / seconds[0], f"{f1:.3f}")


def _simulate(path: Path, size: int, form: str) -> Path:
    import storyweave

    return storyweave.simulate(path, prose=form == "prose", **_scenario(size, PAPER_EPOCHS)).documents


def _f1(run: Path, gold: Path) -> float:
    import storyweave

    return storyweave.Run(run).evaluate(gold)["bcubed_f1"]


def _scenario(size: int, epochs: int) -> dict[str, int]:
    storylines = max(size // DOCUMENTS_PER_STORYLINE, 1)
    return {"documents": size, "epochs": epochs, "tokens": TOKENS, "storylines": storylines}


def _describe(options: argparse.Namespace) -> None:
    print(f"{options.size:,} documents of {TOKENS} tokens, in {options.epochs} epochs.", flush=True)


def _stream(size: int, epochs: int) -> Iterable[tuple[int, "Bags"]]:
    from storyweave.spec.synthetic import Scenario, stream

    return ((epoch, bags) for epoch, bags, _ in stream(Scenario(**_scenario(size, epochs))))


def _warm_up() -> None:
    _time_sampler(_stream(1500, 2), PAPER_HISTORY)


def _time_stream(size: int, epochs: int) -> Timing:
    _warm_up()
    return _time_sampler(_stream(size, epochs), PAPER_HISTORY)


def _time_sampler(epochs: Iterable[tuple[int, "Bags"]], lags: int) -> Timing:
    """The steps alone, without the time that `epochs` takes to yield."""
    from jax import monitoring

    from storyweave.sampler.d2sem import Memory, step
    from storyweave.sampler.settings import Settings

    def note(event: str, seconds: float, **_: object) -> None:
        if event == "/jax/core/compile/backend_compile_duration":
            compilations.append(seconds)

    settings, seconds, compilations = Settings(history=lags), 0.0, [0.0]
    memory = Memory.empty(settings)
    monitoring.register_event_duration_secs_listener(note)
    for epoch, bags in epochs:
        started = time.perf_counter()
        memory, _ = step(memory, epoch, bags, settings)
        seconds += time.perf_counter() - started
    monitoring.unregister_event_duration_listener(note)
    return Timing(seconds, sum(compilations), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def in_child(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parts = {part.__name__: part for part in (process, inference, cores, history, documents, files)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="+", choices=parts, metavar="PART")
    add("--corpora", type=Path)
    add("--only", nargs="+", default=SCORED, metavar="NAME", help="process: the corpora")
    add("--tokens-of", default="newswire-1987", metavar="NAME", help="inference: the corpus")
    add("--dtm-iterations", type=int, default=ITERATIONS, metavar="N", help="inference")
    add("--size", type=int, default=25_000, metavar="N", help="cores and history: documents")
    add("--epochs", type=int, default=10, metavar="N", help="cores and history")
    sizes = [round(PAPER_DOCUMENTS / 10), PAPER_DOCUMENTS]
    add("--sizes", type=int, nargs="+", default=sizes, metavar="N", help="documents and files")
    add("--forms", nargs="+", choices=FORMS, default=FORMS, help="files")
    options = parser.parse_args()
    if options.corpora is None and {"process", "inference"} & set(options.parts):
        parser.error("process and inference need --corpora")
    if options.dtm_iterations < 1:
        parser.error("--dtm-iterations must be at least 1")
    for name in options.parts:
        print(f"\n## {name} (cores available: {len(os.sched_getaffinity(0))})", flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
