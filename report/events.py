"""The words that tell an event apart, and the document that represents it best."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from storyweave.corpus.bags import CHANNELS, KEYWORDS, Bags
from storyweave.sampler.rows import row_numbers

NAMES_SHOWN, KEYWORDS_SHOWN = 5, 10
# By channel. The spare words replace those that are not worth showing.
_CANDIDATES = np.array([NAMES_SHOWN + 2] * KEYWORDS + [KEYWORDS_SHOWN + 15])
# A post gains nothing by having fewer words than this: "Achebe died" says less than a headline should.
_HEADLINE_WORDS = 8
# English words of any news, and wire services' credits. They can be rare in one corpus and still tell a
# reader nothing. The model uses them like any other.
_FILLERS = frozenset(
    """
    according also announce ago amid become begin big bring call come could day due first get give go good
    hour however include just know last late like lol look make many may month much need new news next now
    one past people please really report say see still take tell thereby thing think three time today two
    use via video want watch way week well would year yesterday
    monday tuesday wednesday thursday friday saturday sunday breaking update rt ap afp reuters
    january february april june july august september october november december
    mr mrs ms dr sen rep gov advertisement click getty newsletter photo subscribe
    """.split()  # noqa: SIM905
)
# Names that run into a credit, as in a photograph's caption, or into the next word, as in a page's tooltip.
_RUN_ON = re.compile(r"\b(?:Reuters|Associated Press|Getty|AP Photo)\b|\b([A-Z]\w+) .+ \1| \w*[a-z]{4}[A-Z]")


class Event(NamedTuple):
    documents: int
    representative: int  # its row in the epoch's bags
    words: dict[str, list[str]]  # by channel, the most telling first


class Tally(NamedTuple):
    """From `owners` to `rarities`, one entry for each event and word of it, in that order."""

    bags: Bags
    events: np.ndarray  # of each document
    owners: np.ndarray  # the entry's event
    words: np.ndarray
    documents: np.ndarray  # how many of the event's have the word
    weights: np.ndarray  # of its mentions in them
    rarities: np.ndarray
    entries: np.ndarray  # the entry of each stored value of the bags


def tally_words(bags: Bags, events: np.ndarray, corpus_counts: np.ndarray) -> Tally:
    """Of one epoch. `events` numbers each document's event, from 0 and without gaps."""
    owners = np.repeat(events.astype(np.int64) << 32, np.diff(bags.counts.indptr))
    keys, entries, documents = np.unique(
        owners | bags.counts.indices, return_inverse=True, return_counts=True
    )
    words = keys & 0xFFFFFFFF
    # Against the epoch's commonest word, since the corpus's length would take a pass over its vocabulary.
    counts = corpus_counts[words]
    rarities = np.log1p(counts.max(initial=0) / (counts + 2))
    return Tally(
        bags, events, keys >> 32, words, documents, np.bincount(entries, _mentions(bags)), rarities, entries
    )


def typicality(tally: Tally, titled: np.ndarray) -> np.ndarray:
    """[documents] how much it shares with the rest of its event, for its length. The untitled rank last."""
    bags, own = tally.bags, _mentions(tally.bags)
    # A post that says it all twice is only longer.
    shared = np.minimum(own, 1) * tally.rarities[tally.entries] * (tally.weights[tally.entries] - own)
    holders = row_numbers(bags.counts)
    lengths = np.maximum(np.bincount(holders, own, len(bags)), _HEADLINE_WORDS)
    fits = np.bincount(holders, shared, len(bags)) / np.sqrt(lengths)
    return np.where(titled, fits, -1 / (1 + fits))


def describe_events(tally: Tally, labels: pl.Series, typicalities: np.ndarray) -> list[Event]:
    sizes = np.bincount(tally.events)
    best = np.lexsort((-typicalities, tally.events))[np.cumsum(sizes) - sizes]
    # What one or two of many documents say is not the event's: chatter, or a name that was misread.
    backed = np.flatnonzero(4 * tally.documents**2 >= sizes[tally.owners])
    groups = tally.owners[backed] * len(CHANNELS) + tally.bags.word_channels[tally.words[backed]]
    scores = (tally.weights * tally.rarities)[backed].astype(np.float32)
    # One key sorts several times as fast as two. The bits of a positive float are in the order of its value.
    order = np.argsort((groups << 32) - scores.view(np.int32), kind="stable")
    groups = groups[order]
    is_top = np.arange(len(groups)) - np.searchsorted(groups, groups) < _CANDIDATES[groups % len(CHANNELS)]
    top = backed[order[is_top]]
    found = zip(labels.gather(tally.words[top]).to_list(), tally.documents[top].tolist(), strict=True)
    lengths = np.bincount(groups[is_top], minlength=len(sizes) * len(CHANNELS)).reshape(-1, len(CHANNELS))
    words = [_worth_showing(*[dict(islice(found, length)) for length in own]) for own in lengths.tolist()]
    return list(map(Event, sizes.tolist(), best.tolist(), words))


def _mentions(bags: Bags) -> np.ndarray:
    """For each stored value. In raw text, the early ones weigh more."""
    return np.asarray(bags.counts.data if bags.salience is None else bags.salience.data**2, float)


def _worth_showing(*channels: dict[str, int]) -> dict[str, list[str]]:
    """From each channel's labels and their documents: no fillers, no bare numbers, and nothing twice."""
    keywords, shown = channels[KEYWORDS], {}
    most, named = max(keywords.values(), default=0), dict[str, int]()
    for channel, candidates in zip(CHANNELS[:KEYWORDS], channels, strict=False):
        listed, line = [], " "
        for name, documents in candidates.items():
            # One name in two channels, or "Strip" after "Gaza Strip".
            if name in named or f" {name} " in line or not (forms := _forms(name)):
                continue
            if 2 * documents > most or not _is_a_phrase(name, documents, keywords):
                listed.append(name)
                for form in forms:
                    named.setdefault(form, documents)
                line += name + " "
                if len(listed) == NAMES_SHOWN:
                    break
        shown[channel] = listed
    fresh = [
        word for word, count in keywords.items() if count >= 2 * named.get(word, 0) and word not in _FILLERS
    ]
    # A user's own lists may hold nothing but numbers.
    telling = [word for word in fresh if word.strip("0123456789.,")]
    return shown | {"keywords": (telling or fresh)[:KEYWORDS_SHOWN]}


@lru_cache(2**16)
def _forms(name: str) -> tuple[str, ...]:
    """The name, and the keywords that only repeat it. Nothing, if it is no subject of the news."""
    plain = name.lower()
    if plain in _FILLERS or _RUN_ON.search(name):
        return ()
    words = plain.replace("-", " ").split()
    return name, plain, *words, *(word[:-1] for word in words if word.endswith(("s", "ed")))


def _is_a_phrase(name: str, documents: int, keywords: dict[str, int]) -> bool:
    """A piece of a headline in Title Case can pass for a name, but its words mostly come without it."""
    counts = (keywords.get(word) or keywords.get(word[:-1], 0) for word in name.lower().split())
    return min(counts, default=0) >= 2 * documents
