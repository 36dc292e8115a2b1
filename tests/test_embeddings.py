"""Embeddings that users bring, as a column or as a model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from text_samples import assert_same_in_two_calls, documents_of

from storyweave.corpus import embeddings
from storyweave.corpus.errors import InputError
from storyweave.corpus.prepare import Lexicon, prepare
from storyweave.corpus.read import ReadOptions, read_documents, row_fingerprints

VECTORS = [[0.1, -0.0, 3.0], None, [1e-05, 2.0, -7.25]]
ROWS = [{"text": text, "embedding": vector} for text, vector in zip("abc", VECTORS, strict=True)]


def embedded(*rows: str | dict, **options) -> np.ndarray:
    vectors = prepare(documents_of(*rows), Lexicon(), **options)[0].embeddings
    assert vectors is not None
    return vectors


def test_every_format_gives_the_same_vectors_and_fingerprints(tmp_path: Path) -> None:
    (tmp_path / "json").write_text(json.dumps(ROWS))
    pd.DataFrame(ROWS).to_csv(tmp_path / "csv", index=False)
    arrays = pd.DataFrame({"text": list("abc"), "Embeddings": [v and np.array(v) for v in VECTORS]})
    arrays.to_csv(tmp_path / "numpy", index=False)
    pl.DataFrame(ROWS).cast({"embedding": pl.Array(pl.Float32, 3)}).write_parquet(tmp_path / "parquet")
    expected = pl.Series(VECTORS, dtype=pl.List(pl.Float32)).to_list()
    frames = [read_documents(source).frame for source in [arrays, *tmp_path.iterdir()]]
    renamed = pl.DataFrame(ROWS).rename({"embedding": "vector"})
    frames.append(read_documents(renamed, ReadOptions(embedding_column="vector")).frame)
    for frame in frames:
        assert frame["embedding"].to_list() == expected
        assert row_fingerprints(frame) == row_fingerprints(frames[0])
    plain = row_fingerprints(read_documents(pl.DataFrame(ROWS).drop("embedding")).frame)
    assert [a == b for a, b in zip(plain, row_fingerprints(frames[0]), strict=True)] == [False, True, False]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([1, 2], "has 2 numbers, and others have 3"),
        ([1, 2, float("nan")], "not a number"),
        ([1, 2, 1e39], "too large"),
        ("[1, inf, 2]", "infinite"),
        *(
            (value, "not a list of numbers")
            for value in (
                [1, None, 2],
                ["1", "2", "3"],
                [[1, 2, 3]],
                [1, [2], 3],
                {"a": 1},
                7,
                "[",
                "[1 ... 3]",
            )
        ),
    ],
)
def test_a_wrong_embedding_makes_a_bad_row(value: object, cause: str, tmp_path: Path) -> None:
    (tmp_path / "json").write_text(json.dumps([{"text": "d", "embedding": value}, *ROWS]))
    with pytest.raises(InputError, match=f"row 1: .*{cause}"):
        read_documents(tmp_path / "json")
    assert read_documents(tmp_path / "json", ReadOptions(skip_bad_rows=True)).frame["text"].len() == 3


@pytest.mark.parametrize(("length", "tolerance"), [(5, 1e-6), (128, 1e-6), (300, 0.09), (1536, 0.09)])
def test_any_length_becomes_unit_vectors_with_like_cosines(length: int, tolerance: float) -> None:
    # All positive, so that folding without signs would inflate the cosines.
    vectors = np.random.default_rng(0).exponential(size=(40, length))
    folded = embedded(*({"text": "rain", "embedding": vector.tolist()} for vector in vectors))
    assert (folded.shape, folded.dtype) == ((40, embeddings.DIMENSIONS), np.float32)
    np.testing.assert_allclose(np.linalg.norm(folded, axis=1), 1, atol=1e-6)
    unit = embeddings.unit_rows(vectors)
    assert np.sqrt(np.mean((folded @ folded.T - unit @ unit.T) ** 2)) < tolerance


@pytest.mark.parametrize("split", range(1, 5))
def test_the_column_serves_text_and_lists_and_other_rows_have_none(split: int) -> None:
    first, second = np.random.default_rng(0).normal(size=(2, 200)).tolist()
    rows = [
        {"keywords": ["snow"]},
        {"text": "rain", "epoch": 1},
        {"text": "rain", "epoch": 1, "embedding": first},
        {"keywords": ["rain"], "embedding": second},
        "hail",
    ]
    assert embedded(*rows).any(axis=1).tolist() == [False, False, True, True, False]
    assert_same_in_two_calls(documents_of(*rows), split)
    assert prepare(documents_of(*rows), Lexicon(), paper=True)[0].embeddings is None


@pytest.mark.parametrize(
    ("early", "late", "cause"),
    [
        (
            {"text": "rain"},
            {"embedding": [1.0]},
            "default embeddings, which cannot be mixed with the embedding",
        ),
        ({"embedding": [1.0]}, {"embedding": [1.0, 2.0]}, "2 numbers, but earlier ones have 1"),
        ({"embedding": [1.0]}, {"embedding": [float("nan")]}, "not a number"),
    ],
)
def test_a_run_has_one_kind_of_embedding_however_it_is_split(early: dict, late: dict, cause: str) -> None:
    documents = documents_of(early, late)
    with pytest.raises(InputError, match=cause):
        prepare(documents, Lexicon())
    lexicon = prepare(documents[:1], Lexicon())[1]
    with pytest.raises(InputError, match=cause):
        prepare(documents[1:], lexicon)


def encode_with_batch_size(batches: list[list[str]]) -> list[np.ndarray]:
    return [np.array([[len(text), len(texts), 1] for text in texts], np.float32) for texts in batches]


def test_a_model_embeds_each_epoch_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(embeddings, "_load", lambda model: encode_with_batch_size)
    rows = [{"title": "Rain", "epoch": 0}, {"text": "snow", "epoch": 0}, "", {"keywords": ["hail"]}, "sleet"]
    vectors = embedded(*rows, embeddings="fake")
    np.testing.assert_allclose(np.abs(vectors[0, :3]), np.array([4, 2, 1]) / 21**0.5, rtol=1e-6)
    assert vectors.any(axis=1).tolist() == [True, True, False, False, True]
    assert_same_in_two_calls(documents_of(*rows), 1, embeddings="fake")
    with pytest.raises(InputError, match="model fake, which cannot be mixed with the embedding column"):
        embedded({"embedding": [1.0, 2.0, 3.0]}, embeddings="fake")
    with pytest.raises(InputError, match="not both"):
        embedded("rain", embeddings="fake", paper=True)


def test_a_missing_extra_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(embeddings, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"storyweave\[embeddings\]"):
        embedded("rain", embeddings="owner/absent")


def test_a_real_model_in_a_folder(tmp_path: Path) -> None:
    library = pytest.importorskip("sentence_transformers")
    counter = pytest.importorskip("sentence_transformers.models").BoW(vocab=["rain", "snow", "bank"])
    library.SentenceTransformer(modules=[counter]).save(str(tmp_path / "model"))
    vectors = embedded("rain snow", "rain", "bank", embeddings=str(tmp_path / "model"))
    np.testing.assert_allclose(vectors @ vectors[0], [1, 0.5**0.5, 0], atol=1e-6)
    with pytest.raises(InputError, match="cannot be loaded"):
        embedded("rain", embeddings=str(tmp_path / "absent"))
