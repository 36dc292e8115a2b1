from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import EXAMPLE, assert_same_tables, files_in, storyline_of, stream

import storyweave
from storyweave import InputError, Run
from storyweave.sampler import d2sem

NEWS = stream({"strike": [0, 1, 2], "flood": [1, 2]})


@pytest.fixture
def run(tmp_path):
    return storyweave.fit(NEWS, tmp_path)


@pytest.fixture(scope="module")
def batches():
    news = pl.read_csv(EXAMPLE).sort("date").head(30)
    return {
        True: (news, {}, storyweave.fit(news)),
        False: (news.drop("date"), {"batch_size": 7}, storyweave.fit(news.drop("date"), batch_size=7)),
    }


@settings(max_examples=10, deadline=None, derandomize=True)
@given(dated=st.booleans(), cuts=st.lists(st.integers(0, 30), min_size=1, max_size=3).map(sorted))
def test_updates_equal_one_fit_and_closed_epochs_stay(batches, dated, cuts):
    news, options, whole = batches[dated]
    run = storyweave.fit(news[: cuts[0]], **options)
    for start, end in zip(cuts, [*cuts[1:], len(news)], strict=True):
        closed = run.assignments.filter(pl.col("epoch") != pl.col("epoch").last())
        assert closed["first_storyline"].equals(whole.assignments["first_storyline"].head(len(closed)))
        Run(run.folder).update(news[start:end], export=())
    assert_same_tables(run, whole)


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
    assert len(run.assignments.filter(story="comet")) == 7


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
    assert run.assignments.select("epoch", "story", "page")[[0, -1]].rows() == [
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
