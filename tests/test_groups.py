"""Each value of a column as a stream of its own."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from runs import retweeted, stream

import storyweave
from storyweave import InputError
from storyweave.sampler import d2sem


def feed(name, days, **options):
    return stream(days, **options).with_columns(id=f"{name}-" + pl.col("id"), feed=pl.lit(name, pl.String))


@pytest.mark.parametrize("model", ["d2sem", "ddcrp"])
def test_a_group_is_the_same_whatever_others_there_are(model):
    news = retweeted(16)
    wire = news.filter(feed="wire")
    echo = wire.with_columns(id="echo-" + pl.col("id"), feed=pl.lit("echo"))
    alone = storyweave.fit(wire, model=model, group_by="feed")
    together = storyweave.fit([echo, news], model=model, group_by="Feed")
    for name in ("assignments", "storylines", "events", "dependencies", "links", "timeline", "merges"):
        assert getattr(together, name).filter(group="wire").equals(getattr(alone, name))
    assert set(together.assignments["group"]) == {"", "echo", "wire"}
    assert len({step.config.settings.group for step in together.replay()}) == 3


def test_each_group_has_its_own_clock_and_an_update_leaves_the_others(monkeypatch):
    news = [feed("fast", {"strike": [0, 9]}), feed("slow", {"strike": [0]})]
    run = storyweave.fit(news, group_by="feed")
    sizes, step = [], d2sem.step
    monkeypatch.setattr(d2sem, "step", lambda *given: sizes.append(len(given[2])) or step(*given))
    changes = run.update(feed("slow", {"strike": [1]}, per_day=2))
    assert (changes.late, sizes) == (0, [2])
    assert changes.storylines.select("change", "group").rows() == [("growing", "slow")]

    labels = run.assign([feed(name, {"strike": [10]}, per_day=1) for name in ("slow", "new", "fast")])
    known = dict(run.storylines.select("group", "storyline").rows())
    assert labels.select("group", "storyline").rows() == [(g, known.get(g)) for g in ("slow", "new", "fast")]

    future = pl.col("date") + (datetime.now(UTC) + timedelta(400) - pl.col("date").min())
    assert run.update(feed("simulated", {"comet": [0]}).with_columns(future)).added == 3
    with pytest.raises(InputError, match="in the future"):
        run.update(feed("slow", {"comet": [0]}).with_columns(future))


def test_groups_are_scored_apart():
    big, small = feed("big", {"strike": [0]}, per_day=8), feed("small", {"strike": [0], "flood": [0]})
    run = storyweave.fit([big, small], model="ddcrp", group_by="feed")
    scores = run.evaluate(pl.concat([big, small]).with_columns(story=pl.lit("one")))
    assert (scores["groups"], scores["bcubed_recall"], scores["timeline_precision"]) == (2, 0.75, 0.75)


def test_the_column_must_be_there_and_shows_only_when_grouping():
    news = feed("wire", {"strike": [0]})
    assert "group" not in storyweave.fit(news).storylines.columns
    run = storyweave.fit(news, group_by="feed")
    other = stream({"flood": [1]})
    for job in (run.update, run.assign, lambda rows: storyweave.fit(rows, group_by="feed")):
        with pytest.raises(InputError, match="no column 'feed' for --group-by.*'story'"):
            job(other)


def test_a_file_without_the_column_is_named_although_others_have_it(tmp_path):
    feed("wire", {"strike": [0]}).write_ndjson(tmp_path / "with.jsonl")
    stream({"flood": [0]}).write_ndjson(tmp_path / "without.jsonl")
    with pytest.raises(InputError, match="without.jsonl: no column 'feed' for --group-by"):
        storyweave.fit(tmp_path, group_by="feed", skip_bad_rows=True)
