"""`prepare`: counting, given tokens, embeddings, and that no epoch depends on a later one."""

import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from text_samples import assert_same_in_two_calls, documents_of, tokens_of

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.embeddings import DIMENSIONS
from storyweave.corpus.prepare import Lexicon, prepare

PHRASES = [
    *("Mara Quill", "Tom Quill", "Quill", "Quill said", "in Quill", "Dr. Vexley", "in Vexley", "vexley"),
    *("the Harbor Works Council", "HWC", "Tunisian", "New Zealand", "new zealand", "Apple", "apple"),
    *(
        "FLOODS HIT VEXLEY",
        "Apple Sues Mara Quill",
        "fires spread",
        "and",
        ".",
        ",",
        "\n",
        "地震",
        "東京",
        "de la",
        "von der Bahn und mit dem Rat",
        "Rat",
        "Vexleys",
        "#MaraQuill",
    ),
]
texts = st.none() | st.lists(st.sampled_from(PHRASES) | st.text(max_size=3), max_size=12).map(" ".join)
lists = st.none() | st.lists(st.sampled_from(["Quill", "Tunisia", "fire", ""]), max_size=3)
raw_rows = st.fixed_dictionaries({"epoch": st.integers(-1, 3), "title": texts, "text": texts})
given_rows = st.fixed_dictionaries({"epoch": st.integers(-1, 3), **dict.fromkeys(CHANNELS, lists)})


@settings(max_examples=20, deadline=None)
@given(st.lists(raw_rows | raw_rows | given_rows, min_size=6, max_size=20), st.integers(0, 3), st.booleans())
def test_any_split_between_epochs_gives_the_same_bits(rows: list[dict], split: int, paper: bool) -> None:
    assert_same_in_two_calls(documents_of(*rows).sort("epoch", maintain_order=True), split, paper=paper)


def test_the_number_of_cores_changes_nothing(tmp_path: Path) -> None:
    random = np.random.default_rng(0)
    rows = [{"epoch": row // 40, "text": " ".join(random.choice(PHRASES, 12))} for row in range(400)]
    documents = documents_of(*rows)
    documents.write_parquet(tmp_path / "documents")
    program = (
        "import numpy, polars; from storyweave.corpus.prepare import Lexicon, prepare;"
        "bags, _ = prepare(polars.read_parquet('documents'), Lexicon());"
        "numpy.savez('bags', counts=bags.counts.toarray(), embeddings=bags.embeddings)"
    )
    threads = str(pl.thread_pool_size() + 3)
    subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=os.environ | {"POLARS_MAX_THREADS": threads},
        check=True,
    )
    there, (here, _) = np.load(tmp_path / "bags.npz"), prepare(documents, Lexicon())
    np.testing.assert_array_equal(there["counts"], here.counts.toarray())
    np.testing.assert_array_equal(there["embeddings"], here.embeddings)


def test_given_tokens_are_counted_as_they_are_and_numbered_by_first_appearance() -> None:
    documents = documents_of(
        {"keywords": ["the", "Fires", "the"], "persons": ["ann"], "text": "ignored"},
        {"keywords": ["fires", "ann"], "locations": ["Oz"]},
        {"keywords": []},
    )
    bags, lexicon = prepare(documents, Lexicon())
    assert lexicon.words.rows() == [
        ("persons", "ann"),
        ("keywords", "the"),
        ("keywords", "Fires"),
        ("locations", "Oz"),
        ("keywords", "fires"),
        ("keywords", "ann"),
    ]
    assert bags.counts.toarray().tolist() == [[1, 2, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [0] * 6]
    assert bags.word_channels.tolist() == [1, 3, 3, 0, 3, 3]
    assert (bags.counts.dtype, bags.word_channels.dtype) == (np.int32, np.int8)
    assert bags.counts.has_sorted_indices
    assert bags.embeddings is None


def test_a_word_counts_once_unless_as_in_the_paper() -> None:
    documents = documents_of({"title": "Floods in Peru", "text": "The flood in Peru flooded roads."})
    once, lexicon = prepare(documents, Lexicon())
    repeated, _ = prepare(documents, Lexicon(), paper=True)
    assert lexicon.words["label"].to_list() == ["Peru", "flood", "peru", "road"]
    assert once.counts.toarray().tolist() == [[1, 1, 1, 1]]
    assert repeated.counts.toarray().tolist() == [[2, 3, 2, 1]]
    assert repeated.embeddings is None


def test_embeddings_are_unit_rows_that_follow_meaning_and_zero_without_raw_words() -> None:
    documents = documents_of(
        "A storm brings heavy rain",
        "Hurricane winds and floods",
        "Bank shares lose value",
        {"keywords": ["rain"]},
        "",
    )
    embeddings = prepare(documents, Lexicon())[0].embeddings
    assert embeddings is not None
    assert (embeddings.shape, embeddings.dtype) == ((5, DIMENSIONS), np.float32)
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), [1, 1, 1, 0, 0], atol=1e-6)
    assert embeddings[0] @ embeddings[1] > embeddings[0] @ embeddings[2] + 0.3


def test_empty_text_gives_an_empty_row() -> None:
    assert tokens_of("", {"text": None}, " ... !", "the") == [{}] * 4
    assert tokens_of("") == [{}]
    assert len(prepare(documents_of(), Lexicon())[0]) == 0


def test_a_lexicon_is_only_frames() -> None:
    lexicon = prepare(documents_of("Dr. Mara Quill left Peru."), Lexicon())[1]
    for field in fields(lexicon):
        assert getattr(lexicon, field.name).schema == getattr(Lexicon(), field.name).schema
