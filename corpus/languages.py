"""Which language each word is in, by its script, its document's function words, and the stream so far."""

from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
from scipy import sparse

from storyweave.corpus.word_lists import ENGLISH_FUNCTION_WORDS, FALSE_FRIENDS

# The first of a script's languages is assumed until another shows. "zh" covers Japanese too.
_SCRIPTS = {
    r"\p{Latin}": "en es pt fr it de nl sv da nb fi pl cs ro hu tr id tl vi",
    r"\p{Cyrillic}": "ru uk",
    r"\p{Greek}": "el",
    r"\p{Arabic}": "ar fa",
    r"\p{Hebrew}": "he",
    r"\p{Devanagari}": "hi",
    r"\p{Hangul}": "ko",
    r"[\p{Han}\p{Hiragana}\p{Katakana}]": "zh",
    r"\p{Thai}": "th",
}
LANGUAGES = " ".join(_SCRIPTS.values()).split()
_CLEAR_VOTE = 3  # a tie gives each language 1; so does a lack of function words, to the script's first
_HEAD_START = 1.5  # function words that the stream's main language has in every document
# A dictionary can take seconds to load, so a language gets its own only with these votes, or this share.
_ESTABLISHED_VOTES, _ESTABLISHED_SHARE = 1000 * _CLEAR_VOTE, 0.1


@cache
def function_words() -> dict[str, frozenset[str]]:
    paragraphs = (files(__package__) / "function_words.txt").read_text("utf-8").split("\n\n")
    lists = {code: frozenset(words.split()) for code, words in (part.split(":") for part in paragraphs)}
    return {"en": ENGLISH_FUNCTION_WORDS} | lists


def find_languages(
    spellings: pl.Series, spelling: np.ndarray, document: np.ndarray, epochs: np.ndarray, tally: pl.DataFrame
) -> tuple[np.ndarray, np.ndarray, pl.DataFrame]:
    """For each token, an index into LANGUAGES and whether that language is established; and the new tally.

    Tokens are given by their row of `spellings` and their `document`; `epochs` has one entry per document.
    """
    script = np.zeros(len(spellings), np.int8)  # numbers, marks and other scripts go with Latin
    for number, pattern in enumerate(_SCRIPTS):
        script[spellings.str.contains(f"^{pattern}").to_numpy()] = number
    script = script[spelling]
    members = [np.isin(LANGUAGES, codes.split()).nonzero()[0] for codes in _SCRIPTS.values()]
    written = np.zeros((len(epochs), len(_SCRIPTS)), bool)
    is_letter = spellings.str.contains(r"^\p{L}").to_numpy()[spelling]
    written[document[is_letter], script[is_letter]] = True
    hits = _count_function_words(spellings, spelling, document, len(epochs))

    numbers, epoch = np.unique(epochs, return_inverse=True)
    votes = np.zeros((1 + len(numbers), len(LANGUAGES)), np.int64)
    votes[0, [LANGUAGES.index(code) for code in tally["language"]]] = tally["votes"]
    for number, languages in enumerate(members):
        own = hits[:, languages]
        leads = (own == own.max(axis=1, keepdims=True)) & (own > 0)
        weights = leads * np.where(leads.sum(axis=1, keepdims=True) == 1, _CLEAR_VOTE, 1)
        weights[:, 0] += written[:, number] & ~leads.any(axis=1)
        rows, columns = weights.nonzero()
        np.add.at(votes, (1 + epoch[rows], languages[columns]), weights[rows, columns])
    votes = votes.cumsum(axis=0)
    shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)

    chosen = np.zeros(written.shape, np.int8)
    for number, languages in enumerate(members):
        usual = shares[:, languages]
        is_main = np.arange(len(languages)) == usual.argmax(axis=1, keepdims=True)
        head_start = _HEAD_START * is_main + usual / 4  # the share only breaks ties
        chosen[:, number] = languages[(hits[:, languages] + head_start[1 + epoch]).argmax(axis=1)]
    established = (votes >= _ESTABLISHED_VOTES) | (shares >= _ESTABLISHED_SHARE)
    established = np.take_along_axis(established[1 + epoch], chosen, axis=1)
    tally = pl.DataFrame({"language": LANGUAGES, "votes": votes[-1]}).filter(pl.col("votes") > 0)
    return chosen[document, script], established[document, script], tally


def _count_function_words(
    spellings: pl.Series, spelling: np.ndarray, document: np.ndarray, documents: int
) -> np.ndarray:
    """[documents, LANGUAGES]. Capitalised ones do not count: "Los Angeles" is no sign of Spanish."""
    words, marks = _function_word_marks()
    word = spellings.cast(words, strict=False).to_physical().cast(pl.Int16).fill_null(-1).to_numpy()[spelling]
    telling = word >= 0
    row_starts = np.searchsorted(document[telling], np.arange(documents + 1))
    ones = np.ones(row_starts[-1], np.float32)
    counts = sparse.csr_array((ones, word[telling], row_starts), shape=(documents, len(marks)))
    return counts @ marks


@cache
def _function_word_marks() -> tuple[pl.Enum, np.ndarray]:
    """All function words, and [words, LANGUAGES] ones where a language has one."""
    lists = [function_words()[code] - FALSE_FRIENDS for code in LANGUAGES]
    rows = {word: row for row, word in enumerate(frozenset().union(*lists))}
    marks = np.zeros((len(rows), len(LANGUAGES)), np.float32)
    for language, words in enumerate(lists):
        marks[[rows[word] for word in words], language] = 1
    return pl.Enum(list(rows)), marks
