"""The default name finder against dslim/bert-base-NER, and the speed of text preparation.

    python -m benchmarks.names CORPORA [--half 0|1] [--cache FOLDER] [--errors]
    python -m benchmarks.names CORPORA --speed

The first run needs the `transformers` extra and tags a sample for some minutes; later runs read the cache.
docs/text.md defines the scores.
"""

import argparse
import re
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.names import find_names
from storyweave.corpus.prepare import Lexicon, prepare
from storyweave.corpus.text import Text
from storyweave.corpus.tokens import name_key

MODEL = "dslim/bert-base-NER"
MODEL_TYPES = {"LOC": "locations", "PER": "persons", "ORG": "organizations"}
SAMPLE_SIZES = {"politics-2019": 150, "wiki-2021": 2000}  # documents in each half
SPEED_CORPORA = ("politics-2019", "timelines", "newswire-1987", "crises", "wiki-2021")
SEED = 0
RECURRING = 3  # documents of the sample


def read(path: Path) -> pl.DataFrame:
    """A corpus in daily epochs, as `prepare` takes it."""
    documents = pl.read_ndjson(path, schema=dict.fromkeys(("date", "title", "text"), pl.String))
    return documents.with_columns(
        *(pl.lit(None, pl.List(pl.String)).alias(channel) for channel in CHANNELS),
        epoch=pl.col("date").str.head(10).str.to_date().cast(pl.Int64),
    ).sort("epoch", maintain_order=True)


def model_labels(documents: pl.DataFrame, sample: np.ndarray, cache: Path) -> pl.DataFrame:
    """The model's mentions in the sampled documents, tagged sentence by sentence on the untouched text."""
    if not cache.exists():
        from transformers import pipeline

        sentences = [
            (int(document), sentence)
            for document in sample
            for field in documents.select("title", "text").row(document)
            for sentence in re.split(r"\n+|(?<=[a-z]{4}[.!?])\s+", field or "")
            if sentence.strip()
        ]
        sentences.sort(key=lambda row: len(row[1]))  # so that batches need little padding
        classify = pipeline("token-classification", model=MODEL, aggregation_strategy="first", stride=8)
        tagged = classify([sentence for _, sentence in sentences], batch_size=16)
        rows = [
            (document, sentence[name["start"] : name["end"]], name["entity_group"])
            for (document, sentence), names in zip(sentences, tagged, strict=True)
            for name in names
        ]
        cache.parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(rows, schema=["document", "spelling", "type"], orient="row").write_parquet(cache)
    return pl.read_parquet(cache).select(
        pl.col("document").cast(pl.UInt32),
        name=name_key(pl.col("spelling")),
        channel=pl.col("type").replace_strict(MODEL_TYPES, default="other"),
    )


def per_document(mentions: pl.DataFrame) -> pl.DataFrame:
    return (
        mentions.group_by("document", "name").agg(pl.col("channel").mode().min()).filter(pl.col("name") != "")
    )


def compare(reference: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """One row per recurring name of `reference`: is it in `other` for half its documents, and as what."""
    return (
        per_document(reference)
        .join(per_document(other).rename({"channel": "other"}), on=["document", "name"], how="left")
        .group_by("name")
        .agg(
            documents=pl.len(),
            found=pl.col("other").is_not_null().mean() >= 0.5,
            channel=pl.col("channel").mode().min(),
            other=pl.col("other").drop_nulls().mode().min(),
        )
        .filter(pl.col("documents") >= RECURRING, pl.col("channel") != "other")
        .with_columns(alike=pl.col("channel") == pl.col("other"))
        .sort("documents", "name", descending=[True, False])
    )


def token_changes(mentions: pl.DataFrame) -> float:
    """How often a name's commonest token in an epoch is not that of its previous epoch."""
    token = pl.concat_str("channel", "label")
    daily = mentions.group_by("name", "epoch").agg(token=token.mode().min()).sort("epoch")
    return daily.select((pl.col("token") != pl.col("token").shift().over("name")).mean()).item()


def report_agreement(folder: Path, half: int, cache: Path, errors: bool) -> None:
    for corpus, size in SAMPLE_SIZES.items():
        documents = read(folder / f"{corpus}.jsonl.gz")
        sample = np.random.default_rng(SEED).permutation(len(documents))[half * size :][:size]
        reference = model_labels(documents, sample, cache / f"{corpus}-{half}.parquet")
        everywhere, _ = find_names(*Text.of(documents, Lexicon()))
        mentions = everywhere.filter(pl.col("document").is_in(sample))
        names, ours = compare(reference, mentions), compare(mentions, reference)
        found = names.filter("found")
        print(
            f"{corpus}: {len(names)} recurring names, {len(found) / len(names):.1%} found,"
            f" {len(found.filter('alike')) / len(found):.1%} of those typed alike;"
            f" the model has {len(ours.filter('found')) / len(ours):.1%} of our {len(ours)};"
            f" {token_changes(everywhere):.1%} of returning names change token"
        )
        if errors:
            print("  missed:", "; ".join(names.filter(~pl.col("found"))["name"]))
            unlike = found.filter(~pl.col("alike")).select(
                pl.format("{} ({}, not {})", "name", "channel", "other")
            )
            print("  typed otherwise:", "; ".join(unlike.to_series()))
            print("  ours only:", "; ".join(ours.filter(~pl.col("found"))["name"]))


def measure_speed(path: Path) -> str:
    """One call on a whole corpus, loading of the dictionary, gazetteer and vectors included."""
    documents = read(path)
    words = documents.select(
        pl.sum_horizontal(pl.col("title", "text").str.count_matches(r"\S+").sum())
    ).item()
    started = time.perf_counter()
    prepare(documents, Lexicon())
    seconds = time.perf_counter() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"{words:,} words in {seconds:.1f} s, {words / seconds:,.0f} a second, peak {megabytes} MB"


def report_speed(folder: Path) -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh_process:
        for corpus in SPEED_CORPORA:
            print(f"{corpus}: {fresh_process.submit(measure_speed, folder / f'{corpus}.jsonl.gz').result()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--speed", action="store_true", help="measure words a second instead")
    parser.add_argument(
        "--half", type=int, choices=(0, 1), default=1, help="0 is for developing, 1 for reporting"
    )
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "storyweave-names")
    parser.add_argument("--errors", action="store_true", help="list the disagreements")
    arguments = parser.parse_args()
    if arguments.speed:
        report_speed(arguments.corpora)
    else:
        report_agreement(arguments.corpora, arguments.half, arguments.cache, arguments.errors)


if __name__ == "__main__":
    main()
