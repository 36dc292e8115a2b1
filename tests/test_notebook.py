"""A run's summary, figures and volume in Python."""

import shutil

import numpy as np
import polars as pl
import pytest
from runs import EXAMPLE, storyline_of, stream

import storyweave
from storyweave import InputError

TITLE = r"<b>$\frac$ & $5</b>"
NEWS = stream({"strike": [0, 1, 3], "flood": [1, 2]}).with_columns(
    title=pl.lit(TITLE), Outlet=pl.when(pl.col("id").str.ends_with("0")).then(pl.lit("Wire")), documents=1
)


@pytest.fixture(scope="module")
def run():
    return storyweave.fit(NEWS)


def test_a_notebook_shows_headlines_as_text(run):
    html = run._repr_html_()
    assert "15 documents in 2 storylines." in html and "&lt;b&gt;" in html and "<b>" not in html


def test_volume_by_any_column(run):
    assert run.volume("outlet").head(4).rows() == [
        ("2024-03-01", None, 2),
        ("2024-03-01", "Wire", 1),
        ("2024-03-02", None, 4),
        ("2024-03-02", "Wire", 2),
    ]
    assert run.volume([])["documents"].to_list() == [3, 6, 3, 3]
    assert run.volume(["storyline", "documents"]).columns == ["epoch", "storyline", "documents_", "documents"]
    assert sorted(run.volume().rows()) == sorted(run.events.select("epoch", "storyline", "documents").rows())
    with pytest.raises(InputError, match="Cannot count by 'desk'.*'Outlet'"):
        run.volume("desk")


def test_batches_are_in_the_order_of_their_numbers():
    run = storyweave.fit(NEWS.drop("date"), batch_size=1)
    assert run.volume([])["epoch"].to_list() == list(map(str, range(15)))
    assert sorted(bar.get_x() for bar in run.plot_timeline().axes[0].patches) == list(range(15))


def test_the_timeline_has_a_bar_for_each_epoch(run):
    figure = run.plot_timeline([storyline_of(run, "strike")])
    bars = figure.axes[0].patches
    assert [(bar.get_x() - bars[0].get_x(), bar.get_width()) for bar in bars] == [(0, 1), (1, 1), (3, 1)]
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == [TITLE]
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert not storyweave.fit(NEWS.clear()).plot_timeline().axes[0].patches
    with pytest.raises(InputError, match="no storyline 's0'"):
        run.plot_timeline("s0")


def test_the_fixed_decay_covers_the_same_lags_as_the_learned_weights(run):
    strike = storyline_of(run, "strike")
    figure = run.plot_dependencies(strike, "2024-03-04")
    learned, fixed = np.reshape([bar.get_height() for bar in figure.axes[-1].patches], (2, -1))
    shares = run.dependencies.filter(storyline=strike, epoch="2024-03-04", channel="keywords")["share"]
    assert learned == pytest.approx(shares.to_numpy(), abs=1e-6)
    assert fixed == pytest.approx(np.array([0, 1, np.exp(-0.5), 0, 0, 0, 0]) / (1 + np.exp(-0.5)))
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=f"{strike} has no weights in the epoch 2024-03-01"):
        run.plot_dependencies(strike, "2024-03-01")


def test_the_references_example_runs(tmp_path, monkeypatch):
    root = EXAMPLE.parent.parent
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec((root / "docs" / "api.md").read_text("utf-8").split("```python")[1].split("```")[0], {})
    assert (tmp_path / "weights.pdf").read_bytes().startswith(b"%PDF")
