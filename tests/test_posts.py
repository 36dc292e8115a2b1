"""Runs of the dd-CRP."""

import numpy as np
import polars as pl
import pytest
from runs import assert_levels_nest, retweeted, storyline_of, stream
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import storyweave
from storyweave import InputError, RunError, admission
from storyweave.sampler import ddcrp

POSTS = stream({"strike": [0, 1, 2, 4, 5], "flood": [1, 2]})


def assert_links_stay_in_stories(run):
    placed = run.assignments.with_row_index()
    assert run.links["id"].equals(placed["id"])
    leaders = run.links.join(placed, left_on="follows", right_on="id", maintain_order="left")
    assert leaders["story"].equals(placed["story"])
    graph = sparse.coo_array((np.ones(len(placed)), (placed["index"], leaders["index"])), (len(placed),) * 2)
    assert connected_components(graph)[0] == placed["first_storyline"].n_unique()


@pytest.mark.parametrize("offline", [False, True])
def test_links_join_each_story_and_copies_follow_their_originals(offline):
    run = storyweave.fit(retweeted(24).reverse(), model="ddcrp", offline=offline)
    assert_links_stay_in_stories(run)
    copies = run.assignments.drop_nulls("copy_of").join(run.links, on="id")
    assert len(copies) and copies["follows"].equals(copies["copy_of"])
    assert run.timeline["date"].is_sorted() and len(run.timeline) == len(run.storylines)
    assert run.storylines["memory"].count() == len(run.dependencies) == 0


@pytest.mark.parametrize(
    ("offline", "expected"),
    [(False, [[1], [2], [], [5], []]), (True, [[1, 2, 4, 5], [2, 4, 5], [4, 5], [5], []])],
)
def test_the_window(offline, expected):
    steps = list(storyweave.fit(POSTS, model="ddcrp", offline=offline).replay())
    assert [[each.epoch - steps[0].epoch for each in step.ahead] for step in steps] == expected
    assert steps[0].bags.times.tolist() == [date.timestamp() for date in POSTS["date"][:3]]


def test_undated_posts_are_a_second_apart():
    steps = storyweave.fit(POSTS[:7].drop("date"), model="ddcrp", batch_size=3).replay()
    assert [step.bags.times.tolist() for step in steps] == [[0, 1, 2], [3, 4, 5], [6]]


def test_two_epochs_are_open(monkeypatch):
    run = storyweave.fit(POSTS, model="ddcrp")
    assert run.assign(stream({"strike": [6]}, per_day=1))["storyline"].item() == storyline_of(run, "strike")
    closed = run.assignments.filter(pl.col("epoch") < "2024-03-05")
    sizes, step = [], ddcrp.step
    monkeypatch.setattr(ddcrp, "step", lambda *given: sizes.append(len(given[2])) or step(*given))
    changes = run.update(stream({"strike": [3, 4], "comet": [0]}, hour=5, per_day=1))
    assert (changes.late, sizes) == (2, [4, 3])
    run.update(stream({"strike": [6]}, per_day=2))
    assert sizes[2:] == [3, 2]
    assert run.assignments.head(len(closed))["first_storyline"].equals(closed["first_storyline"])
    assert_links_stay_in_stories(run)
    assert_levels_nest(run)


def test_offline_runs_are_small_and_final(monkeypatch):
    run = storyweave.fit(POSTS, model="ddcrp", offline=True)
    assert not run.assign(stream({"strike": [6]}))["new_storyline"].any()
    with pytest.raises(RunError, match="--offline, so it cannot be updated"):
        run.update(stream({"strike": [6]}))
    monkeypatch.setattr(admission, "OFFLINE_LIMIT", 14)
    with pytest.raises(InputError, match="group 'strike' has 15 documents.* at most 14"):
        storyweave.fit(POSTS, model="ddcrp", offline=True, group_by="story")


def test_overwriting_removes_the_other_models_tables(tmp_path):
    for model, own in [("d2sem", {"dependencies"}), ("ddcrp", {"links", "timeline"})] * 2:
        storyweave.fit(POSTS[:3], tmp_path, model=model, overwrite=True)
        assert {path.stem for path in tmp_path.glob("*.csv")} & {"dependencies", "links", "timeline"} == own


@pytest.mark.parametrize("texts", [[], [None], ["Ferry strike"], ["Ferry strike"] * 4])
def test_tiny_inputs_keep_every_row(texts):
    posts = pl.DataFrame({"date": ["2024-03-05"] * len(texts), "text": pl.Series(texts, dtype=pl.String)})
    run = storyweave.fit(posts, model="ddcrp")
    assert len(run.links) == len(run.assign(posts)) == run.timeline["documents"].sum() == len(texts)
    assert len(run.timeline) == bool(texts)
