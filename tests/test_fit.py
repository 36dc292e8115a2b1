import csv
import gc
import json
import sqlite3
import string
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from runs import EXAMPLE, assert_same_tables, files_in, retweeted, storyline_of, stream

import storyweave
from storyweave import InputError, Run, RunError, fold, ledger
from storyweave.sampler import d2sem, levels
from storyweave.tables import TABLES

NEWS = stream({"strike": [0, 1, 2, 4], "flood": [1, 2]})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return storyweave.fit(NEWS, tmp_path_factory.mktemp("run"), export=["csv", "parquet", "json"])


def test_tables_describe_the_stories(run):
    strike, flood = storyline_of(run, "strike"), storyline_of(run, "flood")
    assert run.assignments.select("id", "date", story="story_").equals(NEWS.select("id", "date", "story"))
    assert run.storylines.select("storyline", "headline", "start", "end", "documents", "epochs").rows() == [
        (strike, "News of the strike, day 0", "2024-03-01", "2024-03-05", 12, 4),
        (flood, "News of the flood, day 1", "2024-03-02", "2024-03-03", 6, 2),
    ]
    event = run.events.filter(storyline=flood, epoch="2024-03-03").row(0, named=True)
    assert (event["documents"], event["persons"], event["locations"]) == (3, ["Flood Spokesman"], [])
    assert {word[:-1] for word in event["keywords"]} == {"flood"}


def test_dependencies_are_on_the_epochs_in_which_a_storyline_was_active(run):
    last = run.dependencies.filter(storyline=storyline_of(run, "strike"), epoch="2024-03-05")
    for channel in ("popularity", "keywords"):
        lags = last.filter(channel=channel)
        assert lags["lag"].to_list() == list(range(1, 8))
        assert lags.filter(pl.col("weight") > 0)["lag"].to_list() == [2, 3, 4]
        assert lags["share"].to_numpy() == pytest.approx(lags["weight"].to_numpy() / lags["weight"].sum())


def test_exports_and_sql_agree_with_the_frames(run):
    for table in set(TABLES) - {"links", "timeline"}:
        frame = getattr(run, table)
        assert pl.read_parquet(run.folder / f"{table}.parquet").equals(frame)
        assert len(json.loads((run.folder / f"{table}.json").read_text())) == len(frame)
        assert pl.read_csv(run.folder / f"{table}.csv").shape == frame.shape
    with closing(sqlite3.connect(run.folder / "run.sqlite")) as db:
        rows = db.execute("SELECT id, storyline, carried ->> 'story' FROM assignments ORDER BY position")
        assert rows.fetchall() == run.assignments.select("id", "storyline", "story_").rows()


def test_evaluate_scores_the_documents_that_have_labels(run):
    gold = pl.DataFrame({"id": [*NEWS["id"][:6], "elsewhere"], "topic": "one"})
    scores = run.evaluate(gold, label_column="topic")
    assert (scores["bcubed_precision"], scores["bcubed_recall"]) == (1, 0.5)
    assert (scores["scored"], scores["unlabelled"], scores["absent"]) == (6, 12, 1)
    with pytest.raises(InputError, match="None of the 1 labelled ids"):
        run.evaluate(gold[-1], label_column="topic")


def test_evaluate_refuses_the_runs_own_ids_for_gold(run):
    for column in ("story", "story_"):
        with pytest.raises(InputError, match="own ids"):
            run.evaluate(run.folder / "assignments.csv", label_column=column)


def test_memory_is_the_mean_lag_of_the_keyword_weights(run):
    lags = run.dependencies.filter(channel="keywords").group_by("storyline", "epoch")
    means = lags.agg(pl.col("lag").dot("share")).group_by("storyline").agg(pl.col("lag").mean())
    assert dict(run.storylines.select("storyline", "memory").rows()) == pytest.approx(dict(means.rows()))
    assert storyweave.fit(NEWS.head(3)).storylines["memory"].to_list() == [None]


def test_the_timeline_has_each_storylines_headline_in_time_order(run):
    assert run.timeline.select("storyline", "headline", "documents").equals(
        run.storylines.select("storyline", "headline", "documents")
    )
    assert run.timeline.join(run.assignments, on=["storyline", "id", "date"])["date"].is_sorted()
    assert run.links.is_empty() and not (run.folder / "links.csv").exists()


@pytest.mark.parametrize("level", ["incident", "theme"])
def test_granularity_chooses_what_the_tables_describe(level):
    news = retweeted(24)
    stories, run = storyweave.fit(news), storyweave.fit(news, granularity=level)
    placed = run.assignments
    assert placed.drop("storyline", "first_storyline").equals(
        stories.assignments.drop("storyline", "first_storyline")
    )
    assert placed["storyline"].equals(placed[level]) and placed[level].str.starts_with(level[0]).all()
    sizes = placed.group_by("storyline", "epoch").len()
    assert sorted(run.events.select("storyline", "epoch", "documents").rows()) == sorted(sizes.rows())
    assert set(run.storylines["storyline"]) == set(placed[level])
    assert run.evaluate(news) == pytest.approx(stories.evaluate(news, granularity=level), nan_ok=True)
    later = pl.read_csv(EXAMPLE).sort("date")[24:27]
    labels = run.assign(later)
    assert labels["storyline"].equals(labels[level]) and set(labels[level]) <= {None, *placed[level]}
    assert run.update(later).storylines["storyline"].str.starts_with(level[0]).all()


def test_an_event_has_the_weights_of_its_largest_story(monkeypatch):
    news = pl.concat([stream({"strike": [0, 1, 2]}, per_day=2), stream({"flood": [1, 2]}, hour=1)])
    stories, step = storyweave.fit(news), levels.step

    def one_theme(*given):
        after, placed = step(*given)
        return after, placed | {"theme": levels.Level(0 * placed["theme"].numbers, np.zeros((0, 2), int))}

    monkeypatch.setattr(levels, "step", one_theme)
    floods = stories.dependencies.filter(storyline=storyline_of(stories, "flood"))
    themes = storyweave.fit(news, granularity="theme").dependencies
    assert len(floods) and themes.drop("storyline").equals(floods.drop("storyline"))


def test_assign_labels_without_changing_the_run(run):
    before = files_in(run.folder)
    labels = run.assign(stream({"strike": [5], "comet": [6]}, per_day=1).drop("date"))
    assert labels.select("storyline", "new_storyline", "story_").rows() == [
        (storyline_of(run, "strike"), False, "strike"),
        (None, True, "comet"),
    ]
    assert files_in(run.folder) == before


def test_assign_lists_the_rows_that_it_skips(run):
    labels = run.assign(pl.DataFrame({"date": ["soon"], "text": ["a"]}), skip_bad_rows=True)
    assert "row 1: cannot read 'soon'" in labels["skipped"].item()


def test_replay_gives_each_epochs_inputs(run):
    *_, last = run.replay()
    _, result = d2sem.step(last.before, last.epoch, last.bags, run.config.settings)
    stored = last.documents.join(run.assignments, on="id", maintain_order="left")
    assert stored["probability"].to_list() == result.probabilities.astype(np.float32).tolist()
    assert stored["epoch_right"].to_list() == ["2024-03-05"] * 3


def test_neither_chunks_nor_row_order_change_the_result(monkeypatch):
    news = pl.read_csv(EXAMPLE).head(24)
    whole = storyweave.fit(news)
    monkeypatch.setattr(fold, "CHUNK_BYTES", 3000)
    pieces = storyweave.fit(news.reverse())
    assert pieces.assignments.reverse().equals(whole.assignments)
    assert pieces.events.equals(whole.events) and pieces.dependencies.equals(whole.dependencies)


def test_a_merge_keeps_the_older_id_and_each_first_storyline(monkeypatch):
    step = d2sem.step

    def merging(memory, epoch, bags, settings):
        after, result = step(memory, epoch, bags, settings)
        if len(bags) == 1:
            result = replace(result, merges=memory.storylines.numbers[None, ::-1])
        return after, result

    monkeypatch.setattr(d2sem, "step", merging)
    run = storyweave.fit(stream({"strike": [0, 1], "flood": [1]}))
    strike, flood = storyline_of(run, "strike"), storyline_of(run, "flood")
    changes = run.update(stream({"strike": [2]}, per_day=1)).storylines
    assert changes.select("change", "storyline", "merged_into").rows() == [
        ("growing", strike, None),
        ("merged", flood, strike),
    ]
    assert run.merges.rows() == [("2024-03-03", flood, strike)]
    assert run.assignments.filter(story_="flood").select("storyline", "first_storyline").row(0) == (
        strike,
        flood,
    )
    assert run.events.select("storyline", "documents").rows() == [(strike, 3), (strike, 6), (strike, 1)]
    assert not run.dependencies.select("storyline", "epoch", "channel", "lag").is_duplicated().any()


def test_colliding_ids_grow_longer(monkeypatch):
    monkeypatch.setattr(ledger, "ID_DIGITS", 0)
    run = storyweave.fit(NEWS)
    assert (storyline_of(run, "strike"), len(storyline_of(run, "flood"))) == ("s", 2)


def test_text_stays_text_and_taken_names_move_aside(tmp_path):
    odd = {"title": "=1+1", "Storyline": "mine", "*": "star", "^a.*$": "pattern", "=sum": "007", 'a"b': "é"}
    storyweave.fit(pl.DataFrame([NEWS.row(0, named=True) | odd]), tmp_path)
    row = next(csv.DictReader((tmp_path / "assignments.csv").read_text("utf-8").splitlines()))
    shown = [row[name] for name in ("headline", "Storyline_", "*", "^a.*$", "'=sum", 'a"b')]
    assert shown == ["'=1+1", "mine", "star", "pattern", "007", "é"]


@pytest.mark.parametrize(
    "texts", [[], [None], ["The ferry strike goes on."], ["The ferry strike goes on."] * 4]
)
def test_tiny_inputs_keep_every_row(tmp_path, texts):
    news = pl.DataFrame({"date": ["2024-03-05"] * len(texts), "text": pl.Series(texts, dtype=pl.String)})
    run = storyweave.fit(news, tmp_path)
    assert run.assignments["headline"].to_list() == texts
    assert run.storylines["documents"].sum() == len(run.assign(news)) == len(texts)


def test_a_stray_date_in_1970_costs_one_epoch():
    stray = NEWS.head(1).with_columns(id=pl.lit("stray"), date=pl.col("date") - timedelta(19783))
    assert len(list(storyweave.fit([NEWS, stray]).replay())) == 5


def test_fit_replaces_nothing_unless_told(tmp_path, run):
    (tmp_path / "events.json").write_text("mine")
    with pytest.raises(RunError, match="events.json would be replaced"):
        storyweave.fit(NEWS, tmp_path)
    storyweave.fit(NEWS.head(3), tmp_path, overwrite=True)
    with pytest.raises(RunError, match="already holds a run"):
        storyweave.fit(NEWS, tmp_path)
    assert_same_tables(storyweave.fit(NEWS, tmp_path, overwrite=True), run)
    assert not (tmp_path / "events.json").exists()


def test_a_run_without_a_folder_leaves_nothing():
    folder = storyweave.fit(NEWS.head(1)).folder
    gc.collect()
    with pytest.raises(RunError, match="holds no finished run"):
        Run(folder)
    assert not folder.exists()


@pytest.mark.parametrize(
    "option",
    [
        {"history": 0},
        {"seed": -1},
        {"preset": "book"},
        {"device": "abacus"},
        {"export": "xml"},
        {"model": "kernel"},
        {"granularity": "saga"},
    ],
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        storyweave.fit(NEWS, **option)


@pytest.mark.parametrize("shift", [0, 7], ids=["in English", "in a language that nothing knows"])
def test_the_example_falls_into_its_stories(shift):
    letters = string.ascii_lowercase
    shifted = letters[shift:] + letters[:shift]
    cipher = dict(zip(letters + letters.upper(), shifted + shifted.upper(), strict=True))
    news = pl.read_csv(EXAMPLE).with_columns(pl.col("title", "text").str.replace_many(cipher))
    assert storyweave.fit(news).evaluate(news)["bcubed_f1"] > 0.95


def test_gold_needs_only_ids_and_labels_whatever_columns_the_fit_named():
    news = stream({"strike": [0], "flood": [0]}).rename({"date": "when", "title": "line"})
    news = news.with_columns(
        vector=pl.concat_list(pl.col("story") == "flood", pl.col("story") != "flood").cast(pl.List(float)),
        feed=pl.lit("wire"),
    )
    named = {"date_column": "when", "title_column": "line", "embedding_column": "vector", "group_by": "feed"}
    run = storyweave.fit(news, **named)
    assert run.evaluate(news.select("id", "story"))["scored"] == 6
    with pytest.raises(storyweave.InputError, match="no column is named 'when'"):
        run.evaluate(news.select("line", "story"))


def test_a_storylines_words_come_from_all_its_events_and_not_from_a_passing_name():
    news = stream({"strike": range(11)}).with_columns(
        locations=pl.when(pl.col("id").str.starts_with("strike-0-"))
        .then(pl.lit(["Dunmarrow"] * 2))
        .otherwise(pl.lit(["Averly"] * 2))
    )
    run = storyweave.fit(news)
    assert run.events["locations"][0].to_list() == ["Dunmarrow"]
    assert run.storylines["locations"].to_list() == [["Averly"]]


def test_given_lists_reach_the_model_as_they_were_given():
    lists = {"persons": [["Ann Oskin", 'a "b", c'], [], None], "keywords": [["x", "x", "é\n"], None, []]}
    run = storyweave.fit(pl.DataFrame(lists), batch_size=3)
    (step,) = run.replay()
    assert step.lexicon.words["label"].to_list() == ["Ann Oskin", 'a "b", c', "x", "é\n"]
    assert step.bags.counts.toarray().tolist() == [[1, 1, 2, 1], [0] * 4, [0] * 4]
