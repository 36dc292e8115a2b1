"""Which documents are copies, and what a run does with them."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from runs import START, assert_levels_nest, assert_same_tables

import storyweave
from storyweave.corpus import copies
from storyweave.corpus.copies import copy_keys, find_originals, share_a_key
from storyweave.corpus.read import read_documents

POST = "Ferry crews in Port Averly walked out at dawn after pay talks with the owners collapsed"
OTHER = "Firefighters are battling a huge blaze at a tyre warehouse on the edge of Dunmarrow"
LATIN, CYRILLIC, HAN = range(97, 123), range(0x430, 0x450), range(0x4E00, 0x5200)


def prose(seed, words=60, letters=LATIN):
    rng = np.random.default_rng(seed)
    spelled = ("".join(map(chr, rng.choice(letters, 2 if letters == HAN else 6))) for _ in range(words))
    return ("" if letters == HAN else " ").join(spelled) + ".\n"


def originals(*rows, epochs=0):
    rows = [{"text": row} if isinstance(row, str) else row for row in rows]
    frame = read_documents(pl.DataFrame(rows)).frame
    keys = copy_keys(frame)
    frame = frame.with_row_index("time").with_columns(keys, epoch=np.resize(epochs, len(frame)), is_new=True)
    suspects = frame.filter(share_a_key(keys, np.ones(len(frame), bool)))
    pairs = zip(suspects["time"], find_originals(suspects, history=2).tolist(), strict=True)
    return {row: suspects["time"][original] for row, original in pairs if original >= 0}


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (POST, f"RT @desk: {POST.upper()}!! https://t.co/a1 via @wire"),
        (POST, f"RT @desk: {POST[:70]}…"),
        (POST, f"{POST[:63]}... http://t.co/a1"),
        (f"{POST} http://t.co/a1", f"RT @desk: {POST} ht…"),
        ("渡轮工人今天罢工。http://t.co/a1港口关闭", "渡轮工人今天罢工，港口关闭"),
        (prose(0, 30, HAN), f"RT @desk: {prose(0, 30, HAN)[:40]}…"),
        ("Паромы не ходят", "ПАРОМЫ не ходят!"),
        ({"title": POST}, {"text": POST}),
    ],
)
def test_short_copies(original, copy):
    assert originals(original, OTHER, copy) == {2: 0}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Peru reports 500 new cases", "Chile reports 500 new cases"),
        (f"{POST}, says Okonedo", f"{POST}, says Penhale"),
        (f"{POST} on day 15", f"{POST} on day 1"),
        (f"{POST} over 1.5 percent", f"{POST} over 15 percent"),
        ("It is -5 in Tarn", "It is 5 in Tarn"),
        ("The index moves (-5) points", "The index moves (5) points"),
        ("Rates are cut by .5 points", "Rates are cut by 5 points"),
        ("Patch 1.2.3 is out", "Patch 1.23 is out"),
        ("Tarn loses 1 5", "Tarn loses 15"),
        ("@ada is elected", "@bo is elected"),
        (f"{prose(0, 90)} Peru", f"{prose(0, 90)} Chile"),
        ("秘鲁报告500例新增病例", "智利报告500例新增病例"),
        (POST, "Ferry crews in…"),
        (f"{POST[:60]}…", POST),
        ("http://t.co/a1", "http://t.co/a1"),
        ({"title": POST, "persons": ["Ada"], "keywords": ["a"]},) * 2,
    ],
)
def test_short_texts_that_are_not_copies(one, other):
    assert originals(one, other) == {}


@pytest.mark.parametrize("letters", [LATIN, CYRILLIC, HAN], ids=["Latin", "Cyrillic", "Han"])
def test_long_copies_and_boilerplate(letters):
    first, second, third, fourth, notice = (prose(seed, 80, letters) for seed in range(5))
    wire = {"title": first[:20], "text": f"By Ada Li, Meridel Wire\n{first}{second}{third}{fourth}"}
    signed = {"title": second[:20], "text": f"Westmarch Tribune staff\n{first}{second}{third}{fourth}"}
    trimmed = wire | {"text": first + third + fourth}
    assert originals(wire, signed, trimmed) == {1: 0, 2: 0}
    assert originals(trimmed, wire) == {1: 0}
    assert originals(wire, wire | {"text": first + second}) == {}
    assert originals(*(prose(seed, 25, letters) + notice + fourth + third for seed in (7, 8))) == {}
    assert originals(*({"title": prose(seed, 6, letters), "text": notice + third} for seed in (7, 8))) == {}


def test_only_a_recent_original_has_copies():
    assert originals(*[POST] * 4, epochs=[0, 2, 3, 5]) == {1: 0, 3: 2}


def test_shared_openings_cost_linear_time(monkeypatch):
    compared = []
    monkeypatch.setattr(copies, "_is_copy", lambda *pair: compared.append(pair))
    originals(*(f"{POST} {number}" for number in range(500)))
    assert 500 < len(compared) < 5 * 500


def posts(*rows):
    rows = [(id_, START + timedelta(day), text) for id_, day, text in rows]
    return pl.DataFrame(rows, ["id", "date", "text"], orient="row")


PLACEMENT = ("incident", "story", "theme", "probability")
NEWS = posts(("a", 0, POST), ("b", 0.1, OTHER), ("c", 0.2, f"RT @desk: {POST}"), ("d", 3, f"{POST[:70]}…"))


@pytest.mark.parametrize("model", ["d2sem", "ddcrp"])
def test_copies_count_as_volume_and_never_reach_the_model(model):
    run, without = storyweave.fit(NEWS, model=model), storyweave.fit(NEWS[:2], model=model)
    assert run.assignments["copy_of"].to_list() == [None, None, "a", "a"]
    assert run.assignments.select(PLACEMENT).equals(without.assignments.select(PLACEMENT)[[0, 1, 0, 0]])
    assert [len(step.bags) for step in run.replay()] == [2]
    top = run.storylines.row(0, named=True)
    assert [top[name] for name in ("documents", "distinct", "epochs", "end")] == [3, 1, 2, "2024-03-04"]
    events = run.events.filter(storyline=top["storyline"])
    assert events.select("documents", "headline", "keywords").rows() == [
        (size, POST, top["keywords"]) for size in (2, 1)
    ]
    changes = without.update(NEWS[2:]).storylines
    assert changes.select("change", "storyline", "added").rows() == [("growing", top["storyline"], 2)]
    assert_same_tables(without, run)


def test_the_papers_model_has_no_copies():
    run = storyweave.fit(NEWS, preset="paper")
    assert run.assignments["copy_of"].count() == run.assign(NEWS)["copy_of"].count() == 0


def test_of_two_with_one_date_the_fuller_is_the_original():
    run = storyweave.fit(posts(("a", 0, f"RT @a_long_name: {POST[:80]}…"), ("b", 0, POST)))
    assert run.assignments["copy_of"].to_list() == ["b", None]


def test_assign_and_late_documents_know_copies():
    run = storyweave.fit(posts(("a", 0, POST), ("z", 30.5, OTHER)))
    comet = "Astronomers name a bright comet"
    late = posts(("e", 1, POST), ("f", 2, comet), ("g", 1, comet), ("h", -9, OTHER))
    labels = run.assign(late)
    assert labels.select("copy_of", "new_storyline").rows() == [
        ("a", False),
        ("g", True),
        (None, True),
        ("z", False),
    ]
    run.update(late)
    run.update(posts(("i", 3, comet)))
    placed = run.assignments
    assert placed["copy_of"].to_list()[2:] == [*labels["copy_of"], "g"]
    assert placed.select(PLACEMENT).equals(placed.select(PLACEMENT)[[0, 1, 0, 4, 4, 1, 4]])
    assert labels.select(PLACEMENT)[[0, 3]].equals(placed.select(PLACEMENT)[:2])

    # The open epoch gains an earlier original, and the late copy moves to it.
    run.update(posts(("x", 30, f"{OTHER}!")))
    placed = run.assignments.filter(pl.col("id").is_in(["z", "h", "x"]))
    assert placed["copy_of"].to_list() == ["x", "x", None] and placed.select(PLACEMENT).n_unique() == 1
    assert_levels_nest(run)


def test_reading_a_few_epochs_at_a_time_finds_the_same_copies(monkeypatch):
    rows, epochs = [POST, OTHER, POST, OTHER, POST, POST, OTHER], [0, 1, 2, 3, 3, 5, 6]
    assert originals(*rows, epochs=epochs) == {2: 0, 3: 1, 5: 4}
    monkeypatch.setattr(copies, "BATCH_ROWS", 1)
    assert originals(*rows, epochs=epochs) == {2: 0, 3: 1, 5: 4}
