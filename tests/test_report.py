import numpy as np
import polars as pl
import pytest
from scipy import sparse

from storyweave.corpus.bags import Bags
from storyweave.corpus.read import read_documents
from storyweave.report.events import describe_events, typicality
from storyweave.report.headlines import headline

LABELS = pl.Series(["vote", "ferry", "strike", "ada", "Ada Li"])
COUNTS = np.array([[1, 0, 0, 0, 0], [1, 1, 1, 1, 1], [1, 1, 0, 0, 0], [0, 0, 0, 0, 0]])


def describe(titled, labels=LABELS):
    bags = Bags(sparse.csr_array(COUNTS), np.int8([3, 3, 3, 3, 1]))
    topical = sparse.csr_array(np.array([COUNTS[:3].sum(axis=0), COUNTS[3]]))
    corpus_counts = np.array([1000, 2, 1, 1, 1])
    given = bags, np.array([0, 0, 0, 1]), topical, corpus_counts
    return describe_events(*given, labels, typicality(*given, np.array(titled)))


def test_words_that_are_rare_elsewhere_come_first_and_names_are_not_repeated():
    full, empty = describe([True] * 4)
    assert (full.words["keywords"], full.words["persons"]) == (["ferry", "strike", "vote"], ["Ada Li"])
    assert (full.documents, full.representative, empty.documents, empty.representative) == (3, 1, 1, 3)


def test_fillers_numbers_and_credits_are_not_shown_unless_numbers_are_all_there_is():
    def words(*labels):
        return describe([True] * 4, pl.Series(labels))[0].words

    shown = words("say", "ferry", "1,200", "thereby", "Reuters")
    assert (shown["keywords"], shown["persons"]) == (["ferry"], [])
    assert words("ferry", "ada li", "li", "ada", "Ada Li")["keywords"] == ["ferry"]
    assert set(words("1", "2", "3", "4", "Ada Li")["keywords"]) == {"1", "2", "3", "4"}


def test_the_representative_has_a_title_if_any_has():
    assert describe([True, False, True, True])[0].representative == 2


def test_headlines():
    rows = [
        {"title": "Two\nlines", "text": "a"},
        {"text": "word " * 99},
        {"keywords": ["a", "b"]},
        {"id": "1"},
    ]
    frame = read_documents(pl.DataFrame(rows)).frame
    assert frame.select(headline()).to_series().to_list() == [
        "Two lines",
        "word " * 39 + "word…",
        "a, b",
        None,
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("RT @desk: Ferries  halted - http://example.org/a via @wire", "Ferries halted"),
        ("Pay &amp; hours: @guild walks out https://example.org @a @b", "Pay & hours: @guild walks out"),
        ("A word with @guild", "A word with @guild"),
        ("Ferries halted via @wire: https://example.org", "Ferries halted"),
        ("https://example.org/only", "https://example.org/only"),
        ("渡轮停航http://example.org/a，旅客滞留", "渡轮停航，旅客滞留"),
    ],
)
def test_a_posts_headline_is_without_links_and_addressees(text, shown):
    assert read_documents(pl.DataFrame({"text": [text]})).frame.select(headline()).item() == shown
