import random
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from runs import assert_levels_nest, assert_same_tables, files_in, retweeted, storyline_of, stream

import storyweave
from storyweave import InputError, Run, fold
from storyweave.corpus import embeddings
from storyweave.corpus.embeddings import unit_rows
from storyweave.database import connect, scalar
from storyweave.sampler import d2sem

NEWS = stream({"strike": [0, 1, 2], "flood": [1, 2]})


@pytest.fixture
def run(tmp_path):
    return storyweave.fit(NEWS, tmp_path)


@pytest.mark.parametrize("model", ["d2sem", "ddcrp"])
@pytest.mark.parametrize(
    "choices",
    [
        {"granularity": "story", "history": 1},
        {"granularity": "incident", "group_by": "feed"},
        {"granularity": "theme", "group_by": "feed", "batch_size": 7},
    ],
    ids=lambda choices: choices["granularity"],
)
def test_updates_equal_one_fit_and_closed_epochs_stay(model, choices, monkeypatch):
    chance = random.Random(repr((model, choices)))
    news = retweeted(20).drop(["date"] if "batch_size" in choices else [])
    whole = storyweave.fit(news, model=model, **choices)
    monkeypatch.setattr(fold, "SMALL_BYTES", 1500)  # some updates prepare their epochs together, some apart
    cuts = sorted(chance.choices(range(len(news) + 1), k=3))
    run = storyweave.fit(news[: cuts[0]], model=model, **choices)
    for start, end in zip(cuts, [*cuts[1:], len(news)], strict=True):
        age = (
            pl.col("epoch")
            .rank("dense", descending=True)
            .over("group" if "group_by" in choices else pl.lit(0))
        )
        closed = run.assignments.filter(age > 1 + run.config.lag).select("id", "first_storyline")
        assert set(closed.rows()) <= set(whole.assignments.select("id", "first_storyline").rows())
        Run(run.folder).update(news[start:end], export=())
    assert_same_tables(run, whole)
    assert_levels_nest(run)
    assert run.assignments["copy_of"].count() >= 5 and not run.assignments["late"].any()


def test_an_update_says_what_changed():
    run = storyweave.fit(stream({"trial": [0], "flood": [3], "strike": [3, 4]}), history=2)
    changes = run.update(stream({"trial": [5], "strike": [5], "comet": [5]}))
    assert changes.storylines.select("change", "storyline", "added", "headline").rows() == [
        ("new", storyline_of(run, "comet"), 3, "News of the comet, day 5"),
        ("growing", storyline_of(run, "strike"), 3, "News of the strike, day 5"),
        ("revived", storyline_of(run, "trial"), 3, "News of the trial, day 5"),
        ("ended", storyline_of(run, "flood"), 0, "News of the flood, day 3"),
    ]
    again = run.update(stream({"comet": [5]}, hour=1))
    assert again.storylines.select("change", "storyline").rows() == [("growing", storyline_of(run, "comet"))]


def test_an_update_infers_only_the_epochs_that_it_adds_to(run, monkeypatch):
    sizes, step = [], d2sem.step
    monkeypatch.setattr(d2sem, "step", lambda *given: sizes.append(len(given[2])) or step(*given))
    run.update(stream({"strike": [3]}, per_day=2))
    run.update(stream({"strike": [3]}, hour=1, per_day=1))
    assert sizes == [2, 3]


@pytest.mark.parametrize("model", ["d2sem", "ddcrp"])
def test_the_work_and_the_state_of_an_update_do_not_grow_with_age(model, monkeypatch):
    monkeypatch.setattr(fold, "SMALL_BYTES", 1500)
    run, prepared, prepare = storyweave.fit(stream({"strike": range(8)}), model=model), [], fold.prepare
    monkeypatch.setattr(
        fold, "prepare", lambda rows, *a, **k: prepared.append(len(rows)) or prepare(rows, *a, **k)
    )
    for day in range(8, 13):
        run.update(stream({"strike": [day]}), export=())
    with connect(run.folder / "run.sqlite") as db:
        assert max(prepared) <= 9 and scalar(db, "SELECT count(DISTINCT epoch) FROM state") <= 4


def test_an_update_during_assign_neither_waits_nor_confuses_it(run, monkeypatch):
    run.update(stream({"comet": [3]}, hour=9))
    waiting, assign = [stream({"flood": [3], "volcano": [3]})], d2sem.assign

    def interrupted(*given):
        if waiting:
            run.update(waiting.pop())  # the volcano takes the comet's number
        return assign(*given)

    monkeypatch.setattr(d2sem, "assign", interrupted)
    assert run.assign(stream({"comet": [4]}, per_day=1))["storyline"].item() == storyline_of(run, "comet")


def test_a_resend_changes_nothing(run):
    before = files_in(run.folder)
    changes = run.update(NEWS.reverse())
    assert (changes.added, changes.resent, len(changes.storylines)) == (0, len(NEWS), 0)
    assert files_in(run.folder) == before


def test_rows_without_ids_are_known_again():
    run = storyweave.fit(NEWS.drop("id").head(5))
    assert run.update(NEWS.drop("id")).resent == 5
    assert_same_tables(run, storyweave.fit(NEWS.drop("id")))


def test_a_known_id_with_other_text_is_reported(run):
    batch = pl.concat([stream({"strike": [3]}), NEWS.head(1).with_columns(title=pl.lit("Corrected"))])
    with pytest.raises(InputError, match="row 4: the id 'strike-0-0-0' is already in the run"):
        run.update(batch)
    assert len(run.assignments) == len(NEWS)
    for _ in range(2):
        run.update(batch, skip_bad_rows=True)
        assert (len(run.assignments), run.skipped["row"].to_list()) == (len(NEWS) + 3, [4])


def test_late_documents_are_placed_as_assign_would_and_change_nothing_else(run):
    late, later = stream({"strike": [0], "comet": [-3]}, hour=5, per_day=1), stream({"flood": [2, 3]}, hour=6)
    labels = run.assign(late)
    changes = run.update(late)
    placed = run.assignments.filter("late")
    assert (changes.late, changes.storylines["change"].to_list()) == (2, ["new", "growing"])
    assert placed["probability"].equals(labels["probability"])
    assert labels["storyline"].to_list() == [None, placed["storyline"][1]]
    assert run.storylines.row(-1)[1:5] == ("News of the comet, day -3", "2024-02-27", "2024-02-27", 1)
    run.update(later)
    punctual = storyweave.fit([NEWS, later])
    assert run.assignments.filter("late").equals(placed)
    assert run.assignments.filter(late=False).equals(punctual.assignments)
    assert run.dependencies.equals(punctual.dependencies)


def test_a_late_document_follows_a_storyline_whose_id_moves_in_the_open_epoch(run):
    run.update(stream({"comet": [3]}, hour=9))
    run.update(stream({"comet": [1]}, per_day=1))
    first_id = storyline_of(run, "comet")
    run.update(stream({"comet": [3]}, hour=2))
    assert storyline_of(run, "comet") != first_id
    assert len(run.assignments.filter(story_="comet")) == 7


def test_a_date_far_ahead_cannot_close_the_days_before_it(run):
    stray = stream({"strike": [3]}, per_day=1).with_columns(date=datetime.now(UTC) + timedelta(400))
    for job in (lambda: run.update(stray), lambda: storyweave.fit([NEWS, stray])):
        with pytest.raises(InputError, match="row 1: its date, .* is in the future"):
            job()
    simulated = NEWS.with_columns(pl.col("date").dt.offset_by("500y"))
    assert len(storyweave.fit(simulated).assignments) == len(NEWS)


def test_an_update_reads_as_the_fit_did_and_may_bring_columns():
    run = storyweave.fit(NEWS.rename({"date": "when"}), date_column="when", time_zone="America/Lima")
    run.update(stream({"strike": [3]}).rename({"date": "when", "story": "STORY"}).with_columns(page=7))
    assert run.assignments.select("epoch", "story_", "page")[[0, -1]].rows() == [
        ("2024-02-29", "strike", None),
        ("2024-03-03", "strike", "7"),
    ]


def test_dated_and_undated_documents_do_not_mix(run):
    with pytest.raises(InputError, match="have no dates"):
        run.update(stream({"strike": [3]}).drop("date"))


def test_exports_can_wait_and_keep_their_formats(run):
    run.export("parquet")
    run.update(stream({"strike": [3]}), export=())
    assert len(pl.read_csv(run.folder / "assignments.csv")) == len(NEWS)
    run.update(stream({"strike": [4]}))
    assert len(pl.read_csv(run.folder / "assignments.csv")) == len(NEWS) + 6
    assert pl.read_parquet(run.folder / "assignments.parquet").equals(run.assignments)


def test_embeddings_are_stored_and_serve_updates_and_labels():
    def posts(day):
        rows = stream({"strike": [day], "flood": [day]}, per_day=2)
        return rows.with_columns(vector=pl.Series(np.random.default_rng(day).normal(size=(4, 5))))

    run = storyweave.fit(posts(0), embedding_column="vector")
    run.update(posts(1))
    assert_same_tables(run, storyweave.fit([posts(0), posts(1)], embedding_column="vector"))
    *_, last = run.replay()
    given = last.documents.join(posts(1), on="id", maintain_order="left")["vector"].to_numpy()
    assert np.abs(last.bags.embeddings[:, :5]) == pytest.approx(np.abs(unit_rows(given)), abs=1e-6)
    assert "vector" not in run.assignments.columns
    with pytest.raises(InputError, match="2 numbers, but earlier ones have 5"):
        run.assign(posts(2).with_columns(vector=[1.0, 2.0]))


def test_an_embedding_model_is_kept_for_updates(monkeypatch):
    asked = []
    monkeypatch.setattr(
        embeddings,
        "_load",
        lambda model: asked.append(model) or (lambda batches: [np.ones((len(b), 3)) for b in batches]),
    )
    run = storyweave.fit(NEWS, embeddings="mine")
    for job in (run.assign, run.update):
        asked.clear()
        job(stream({"strike": [3]}))
        assert set(asked) == {"mine"}
