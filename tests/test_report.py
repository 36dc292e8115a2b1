import numpy as np
import polars as pl
import pytest
from scipy import sparse

from storyweave.corpus.bags import Bags
from storyweave.corpus.read import read_documents
from storyweave.report.events import describe_events, tally_words, typicality
from storyweave.report.headlines import headline, naming_events


def describe(*documents, events=None, titled=None, salience=None, common=()):
    """Each document is a list of words. A capital makes one a person, and `@` before it a place."""
    labels = list(dict.fromkeys(word for words in documents for word in words))
    counts = np.array([[words.count(label) for label in labels] for words in documents])
    channels = np.int8([0 if label[0] == "@" else 1 if label[0].isupper() else 3 for label in labels])
    weights = salience and sparse.csr_array(counts * [salience.get(label, 1) for label in labels])
    bags = Bags(sparse.csr_array(counts), channels, salience=weights)
    corpus_counts = counts.sum(axis=0) + [1000 * (label in common) for label in labels]
    tally = tally_words(bags, np.array(events or [0] * len(bags)), corpus_counts)
    typical = typicality(tally, np.array(titled or [True] * len(bags)))
    return describe_events(tally, pl.Series(labels).str.strip_prefix("@"), typical)


def test_words_that_are_rare_elsewhere_or_early_in_the_text_come_first():
    documents = ["vote", "strike"], ["vote", "strike", "ferry"], ["vote"], []
    full, empty = describe(*documents, events=[0, 0, 0, 1], common=["vote"])
    assert full.words["keywords"] == ["strike", "ferry", "vote"]
    assert (full.documents, empty.documents, empty.representative, empty.words["keywords"]) == (3, 1, 3, [])
    (event,) = describe(["zealous", "ferry"], salience={"ferry": 3})
    assert event.words["keywords"] == ["ferry", "zealous"]


def test_fillers_numbers_and_credits_are_not_shown_unless_numbers_are_all_there_is():
    (event,) = describe(["say", "ferry", "1,200", "Reuters", "Ada Li Ada Li", "Bo SandsFerries"])
    assert (event.words["keywords"], event.words["persons"]) == (["ferry"], [])
    assert describe(["1", "2", "Ada Li"])[0].words["keywords"] == ["1", "2"]


def test_nothing_is_shown_twice():
    (event,) = describe(
        ["Ada Sands", "Sands", "@Port Vale", "Port Vale", "ada", "sand", "port vale", "ferry"]
    )
    assert list(event.words.values()) == [["Port Vale"], ["Ada Sands"], [], ["ferry"]]


def test_names_from_chatter_and_from_title_case_are_not_shown():
    plain, titled = ["Ada Li", "ferry", "sink"], ["Ferry Sinks", "ferry", "sink"]
    (event,) = describe(*[plain] * 5, *[titled] * 3, ["Bo Chen", "ferry", "omg"])
    assert (event.words["persons"], event.words["keywords"]) == (["Ada Li"], ["ferry", "sink"])


def test_the_representative_says_once_what_the_others_say_and_has_a_title_if_any_has():
    core = ["ferry", "strike", "port", "crew", "pay"]
    posts = [*core, "win", "free", "prize", "now"], core * 2, core, core[:2]
    assert describe(*posts)[0].representative == 2
    assert describe(*posts, titled=[False, False, False, True])[0].representative == 3


def test_headlines():
    rows = [
        {"title": "Two\nlines", "text": "a"},
        {"text": "word " * 99},
        {"keywords": ["a", "b", "a"], "persons": ["b"]},
        {"id": "1"},
    ]
    frame = read_documents(pl.DataFrame(rows)).frame
    assert frame.select(headline()).to_series().to_list() == [
        "Two lines",
        "word " * 39 + "word…",
        "b, a",
        None,
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("RT @desk: Ferries  halted - http://example.org/a via @wire", "Ferries halted"),
        ("Pay &amp; hours: @guild walks out https://example.org @a @b", "Pay & hours: @guild walks out"),
        ("“@desk: Ferries halted” https://example.org", "“Ferries halted”"),
        ("Ferries halted: https://example.org @wire", "Ferries halted"),
        ("A word with @guild", "A word with @guild"),
        ("Ferries halted via @wire: https://example.org", "Ferries halted"),
        ("https://example.org/only", "https://example.org/only"),
        ("渡轮停航http://example.org/a，旅客滞留", "渡轮停航，旅客滞留"),
    ],
)
def test_a_posts_headline_is_without_links_and_addressees(text, shown):
    assert read_documents(pl.DataFrame({"text": [text]})).frame.select(headline()).item() == shown


def test_a_storyline_goes_by_a_headline_with_its_own_words_though_another_event_is_larger():
    headlines = ["Rocket hits a farm", "Li halts the FERRY", "Li halts the ferry", "Alone"]
    events = pl.DataFrame(
        {
            "storyline": list("aaab"),
            "headline": headlines,
            "originals": [3, 1, 2, 1],
            "representative": range(4),
        }
    )
    lists = {"locations": [], "persons": ["Ada Li"], "organizations": [], "keywords": ["ferry", "farm"]}
    words = pl.DataFrame([{"storyline": "a"} | lists], schema_overrides=dict.fromkeys(lists, pl.List(str)))
    assert naming_events(events, words).to_list() == [2]
