"""What makes a story, an incident and a theme, on raw text with a known answer."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from runs import EXAMPLE

import storyweave
from storyweave.corpus.salience import lead_weights
from storyweave.diagnostics.scores import score
from storyweave.sampler import d2sem, merges, themes

START = datetime(2024, 3, 1, tzinfo=UTC)
COUNTRIES = ["Peru", "Kenya", "Nepal", "Norway", "Canada", "Vietnam", "Poland", "Morocco"]


def words(topic, count, random, choices=12):
    """Invented words that only this topic has."""
    letters = np.random.default_rng(list(topic.encode())).choice(list("bdfgklmnprstvzaeiou"), (choices, 7))
    return " ".join("".join(row) for row in letters[random.permutation(choices)[:count]])


def fit(rows, **options):
    """Rows are (hours, label, text)."""
    frame = pl.DataFrame(
        [(START + timedelta(hours=hours), label, text) for hours, label, text in rows],
        ["date", "label", "text"],
        orient="row",
    )
    return storyweave.fit(frame, **options).assignments


def ids(table, label, level="story"):
    return set(table.filter(label=label)[level])


@pytest.mark.parametrize("model", ["d2sem", "ddcrp"])
def test_only_places_tell_these_reports_apart(model):
    random = np.random.default_rng(0)
    rows = []
    for day in range(20):
        for country in COUNTRIES:
            report = f"{country} reports {random.integers(100, 9000)} new {words('fever', 9, random)}."
            rows.append((24 * day, country, report))
        # Other news, without which the reports' words would pass for the language.
        rows += [(24 * day, None, words(f"other {day} {number}", 10, random)) for number in range(12)]
    table = fit(rows, model=model).drop_nulls("label")
    assert score(table["label"].to_numpy(), table["story"].to_numpy()).bcubed_f1 > 0.95


def test_a_ruling_story_takes_in_its_side_stories_and_nothing_else(monkeypatch):
    random = np.random.default_rng(0)
    rows = [(2 * hour, "main", words("spill", 9, random)) for hour in range(360)]
    for number in range(4):
        side = f"{words('spill', 4, np.random.default_rng(1))} {words('lawsuit', 8, random)}"
        rows += [(250 + number, "side", side), (250 + number, "other", words("football", 10, random))]
    table = fit(rows)
    assert ids(table, "side") == ids(table, "main")
    assert ids(table, "other").isdisjoint(ids(table, "main"))
    monkeypatch.setattr(merges, "RULE", merges.RULE._replace(side_story=0.0))
    table = fit(rows)
    assert ids(table, "side").isdisjoint(ids(table, "main"))


@pytest.mark.parametrize(("hours", "incidents"), [(0.5, 2), (120, 3)])
def test_incidents_part_a_story_by_wording_and_by_time(hours, incidents):
    random = np.random.default_rng(0)
    story = [
        (
            0,
            "vote",
            "Dockers in Hamburg vote to strike over port wages after union talks with employers fail",
        ),
        (
            0.1,
            "vote",
            "Hamburg dockers vote to strike over port wages as union talks with employers collapse",
        ),
        (
            hours,
            "again",
            "Hamburg port strike: dockers meet again, union leader wants better pensions this spring",
        ),
        (3, "ships", "Ships queue outside Hamburg port as strike halts cranes, containers pile up on quays"),
        (
            3.1,
            "ships",
            "Containers pile up and ships queue at Hamburg port while the strike halts all cranes",
        ),
    ]
    table = fit(story + [(hour / 3, None, words(f"other {hour}", 10, random)) for hour in range(400)])
    table = table.drop_nulls("label")
    assert table["story"].n_unique() == 1
    assert table["incident"].n_unique() == incidents
    assert len(ids(table, "vote", "incident")) == len(ids(table, "ships", "incident")) == 1


def test_related_stories_share_a_theme_and_the_levels_nest(monkeypatch):
    random = np.random.default_rng(0)
    rows = [
        (hour, country, f"{words('flood', 2, random, 2)} {words(country, 8, random, 10)}")
        for hour in range(0, 96, 6)
        for country in COUNTRIES[:2]
    ]
    rows += [(hour, "football", words("football", 10, random)) for hour in range(0, 96, 6)]
    rows += [(hour / 3, None, words(f"other {hour}", 10, random)) for hour in range(288)]
    table = fit(rows)
    assert ids(table, "Peru").isdisjoint(ids(table, "Kenya"))
    assert ids(table, "Peru", "theme") == ids(table, "Kenya", "theme") != ids(table, "football", "theme")
    for lower, upper in ("incident", "story"), ("story", "theme"):
        assert table.group_by(lower).agg(pl.col(upper).n_unique())[upper].max() == 1
    monkeypatch.setattr(themes, "THEME_RULE", merges.RULE)
    table = fit(rows)
    assert ids(table, "Peru", "theme") != ids(table, "Kenya", "theme")


def test_earlier_mentions_weigh_more_and_each_document_keeps_its_total():
    documents = np.array([0, 0, 0, 2, 3, 3])
    np.testing.assert_allclose(
        lead_weights(documents, "locations"), [18 / 11, 9 / 11, 6 / 11, 1, 4 / 3, 2 / 3]
    )
    assert 1 < lead_weights(documents, "keywords")[0] < 1.1


@pytest.mark.parametrize("year", [2024, 1962])
def test_a_document_joins_an_incident_only_near_its_own_date(year):
    opening = "Dockers in Hamburg vote to strike over port wages"
    posts = [f"{opening} after union talks fail", f"{opening} as employers walk out"]
    run = storyweave.fit(pl.DataFrame({"date": f"{year}-06-22T10:00Z", "text": posts}))
    text = "Hamburg dockers vote to strike over port wages, leaving cranes idle"
    near, far = (
        run.assign(pl.DataFrame({"date": f"{y}-06-22T11:00Z", "text": text})) for y in (year, year - 3)
    )
    assert near["incident"].item() == run.assignments["incident"].unique().item()
    assert far["incident"].item() is None


def test_assign_applies_the_merge_rule(monkeypatch):
    run = storyweave.fit(EXAMPLE)
    texts = [
        "Northsound Ferries strike: crews in Port Averly reject pay offer",
        words("unheard of", 10, np.random.default_rng(0)),
    ]
    monkeypatch.setattr(d2sem, "assign", lambda *_: (np.array([-1, -1]), np.ones(2)))
    found = run.assign(pl.DataFrame({"date": "2025-03-17", "text": texts}))
    assert found["story"].to_list() == [run.assignments["story"][0], None]
