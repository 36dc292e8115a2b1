import numpy as np
import polars as pl
import pytest

import storyweave
from storyweave.cli import main
from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.prepare import prepare
from storyweave.corpus.read import read_documents, read_labels
from storyweave.diagnostics import recovery
from storyweave.sampler import closing
from storyweave.spec.synthetic import Scenario, stream

TINY = {"documents": 60, "epochs": 4, "storylines": 3, "tokens": 40, "seed": 3}
# Short documents and one size of epoch, so that all fits share their kernels.
SMALL = ["--storylines", "4", "--epochs", "16", "--tokens", "40"]


def bags_in(path):
    frame = read_documents(path).frame
    lists = pl.col(CHANNELS).cast(pl.List(pl.String))
    return prepare(frame.with_columns(lists, epoch=pl.col("date").dt.epoch("d").cast(pl.Int64)), Lexicon())[0]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_the_file_holds_the_stream_and_the_truth_lies_beside_it(tmp_path, suffix):
    files = storyweave.simulate(tmp_path / f"news.{suffix}", **TINY)
    assert sorted(tmp_path.iterdir()) == sorted(files)
    _, drawn, truths = zip(*stream(Scenario(**TINY)), strict=True)
    words = len(drawn[-1].word_channels)
    counts = np.vstack([np.pad(b.counts.toarray(), [(0, 0), (0, words - b.counts.shape[1])]) for b in drawn])
    read = bags_in(files.documents)
    assert sorted(zip(read.word_channels, read.counts.toarray().T.tolist(), strict=True)) == sorted(
        zip(drawn[-1].word_channels, counts.T.tolist(), strict=True)
    )
    assert set(read_documents(files.documents).frame.columns) <= {
        "id",
        "date",
        "title",
        "text",
        "embedding",
        *CHANNELS,
    }
    gold = read_labels(files.gold)
    assert gold["id"].equals(read_documents(files.documents).frame["id"])
    assert gold["label"].cast(int).to_list() == np.concatenate([t.storylines for t in truths]).tolist()
    planted = pl.read_csv(files.weights).filter(storyline=0, channel="keywords")
    assert planted.rows() == [(0, f"2024-01-0{day}", "keywords", 1, 200) for day in (2, 3, 4)]


def test_prose_gives_the_text_pipeline_the_same_names(tmp_path):
    lists = bags_in(storyweave.simulate(tmp_path / "lists.jsonl", **TINY).documents)
    prose = bags_in(storyweave.simulate(tmp_path / "prose.jsonl", prose=True, **TINY).documents)
    planted, found = (np.bincount(b.word_channels, (b.counts > 0).sum(axis=0)) for b in (lists, prose))
    assert found[:KEYWORDS] == pytest.approx(planted[:KEYWORDS], rel=0.05)
    assert found[KEYWORDS] >= planted[KEYWORDS]


def test_nothing_is_overwritten_unless_told(tmp_path, capsys):
    (tmp_path / "news.gold.csv").write_text("mine")
    command = ["simulate", "--out", str(tmp_path / "news.jsonl"), "--documents", "20"]
    assert main(command) == 1 and "news.gold.csv would be replaced" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert main([*command, "--overwrite"]) == 0
    assert len(pl.read_csv(tmp_path / "news.gold.csv")) == 20


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("simulate --out news.txt", "must end in one of"),
        ("recover --epochs 7", "under --epochs"),
        ("recover --max-error 12", "--max-error must be"),
    ],
)
def test_bad_options(command, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 1 and cause in capsys.readouterr().err


def test_planted_weights_are_recovered(tmp_path, capsys):
    assert main(["recover", *SMALL, "--out", str(tmp_path)]) == 0
    assert "Recovery passed." in capsys.readouterr().out
    errors = pl.read_csv(tmp_path / "errors.csv")
    assert errors["channel"].to_list() == list(CHANNELS) and errors["events"].to_list() == [4 * 9] * 4
    assert errors["fixed_decay"].to_list() == pytest.approx([0.420] * 4, abs=0.001)
    assert errors["learned"][KEYWORDS] <= 0.12 and errors["learned"].max() < 0.3
    shares = pl.read_csv(tmp_path / "shares.csv").filter(channel="keywords")
    assert (shares["planted"] - shares["learned"]).abs().sum() / 2 / 36 == pytest.approx(
        errors["learned"][KEYWORDS]
    )
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["errors.png", "weights.png"]


def test_recovery_fails_if_the_weights_are_not_learned(monkeypatch, capsys):
    monkeypatch.setattr(closing, "fit_weights", lambda observed, means: means)
    assert main(["recover", *SMALL, "--documents", "2000"]) == 1
    assert "Recovery failed. The keyword error" in capsys.readouterr().out


def test_recovery_fails_if_the_storylines_cannot_be_told_apart():
    found = storyweave.recover(
        storylines=4, epochs=9, tokens=40, documents=400, concentration=1e8, max_error=1
    )
    assert not found.passed and "B-cubed F1" in found.failures[0]


def test_a_switch_is_tracked_within_the_history():
    found = storyweave.recover(storylines=4, epochs=17, tokens=40, profiles=["last:10:weekly"]).comparison
    assert found.errors(KEYWORDS, found.epochs == 9).learned <= 0.12
    assert found.errors(KEYWORDS, found.epochs == 16).learned <= 0.12


def test_pooled_popularity_is_recovered():
    found = storyweave.recover(mode="model", epochs=60, tokens=40)
    assert found.comparison.pooled[0].tolist() == [0.5, 0, 0, 0, 0, 0, 0.5]
    errors = found.comparison.pooled_errors()
    assert errors.learned <= errors.fixed_decay / 2 and "popularity" in found.figures()


def test_a_missing_estimate_has_the_largest_error():
    errors = recovery.total_variation(np.array([0.5, 0.5, 0]), np.array([[0.2, 0.5, 0.3], [0, 0, 0]]))
    assert errors.tolist() == pytest.approx([0.3, 1])
