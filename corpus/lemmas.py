"""The dictionary form of a word, in each language that has a dictionary or a rule."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

import polars as pl

from storyweave.corpus.languages import LANGUAGES, function_words

# Tagalog has a dictionary, but is written mixed with English.
WITH_DICTIONARY = frozenset(LANGUAGES) - {"ko", "th", "tl", "vi", "zh"}

# What inflection adds to a word that the dictionary lacks, which is mostly a name.
_AFFIXES = {
    "de": r"(?<=\w{3}[^s])s$",
    "ru": r"(?<=\w{3})(ого|ому|ами|[иыоае]й|[иыое]м|ая|ую|[аяуюеыиь])$",
    "uk": r"(?<=\w{3})(ого|ому|ові|ами|[иіо]й|[иое]м|[ое]ю|[аяуюеиіь])$",
    "pl": r"(?<=\w{3})(iego|iemu|owi|iej|i?e?m|ie|[aąeęiuy])$",
    "cs": r"(?<=\w{3})(ého|ému|ovi|ým|em|ou|[aáeěéiuyý])$",
    "ar": r"^[وف]?([بك]?ال|لل)(?=\w{3})|(?<=\w{3})(ون|ين|ات|ة)$",
}
INFLECTING_NAMES = frozenset(["de", "ru", "uk", "pl", "cs", "el", "fi", "hu"])
# Conjunctions, prepositions and articles that are written onto the next word, each with what it leaves.
_CLITICS = {
    "ar": dict.fromkeys([*"وفبلك", "وب", "ول"], "") | dict.fromkeys(["لل", "ولل"], "ال"),
    "he": dict.fromkeys([*"והבלמשכ", "וה", "וב", "ול", "ומ", "שה", "שב", "מה"], ""),
}
_KOREAN_ENDINGS = re.compile(
    r"(?<=\w\w)(?:에서|에게|으로|까지|부터|보다|처럼|이라고|라고|이다|들|[은는이가을를의에로와과도]){1,3}$"
    r"|(?<=\w\w)(?:[하되](?:고|는|며|면서|여|어|지|기|겠다고?)|[했됐](?:다고?|다는|으며|습니다|던)|[한된]다고?|[한할된될해])$"
)
_LAST_BACK_VOWEL = re.compile(r"(au|[aou])(?=[^aou]*$)")
_UMLAUTS = {"a": "ä", "o": "ö", "u": "ü", "au": "äu"}
_SHORTEST_HEAD = 5  # of a German compound; shorter ones end names: -berg, -bach, -mann
_SHORTEST_PART, _LONGEST_PART = 4, 30


class Entry(NamedTuple):
    lemma: str | None  # None if the dictionary lacks the word
    common: bool  # an ordinary word, and no name


def look_up(forms: pl.Series, language: str) -> pl.DataFrame:
    """Each form's `entry` or null, whether it is a `common` word, and without an entry perhaps its `stem`."""
    if language == "en":
        entries = pl.Series(list(map(_english, forms.str.to_lowercase().to_list())), dtype=pl.String)
        common = (entries == entries.str.to_lowercase()).fill_null(False)
        return pl.DataFrame({"entry": entries, "common": common}).with_columns(stem=pl.lit(None, pl.String))
    dictionary, rows = _dictionary(language), []
    for form in forms.to_list():
        entry, stem = _find(form, language, dictionary), None
        # "Лаврова" is also an adjective, but with its capital it is the name "Лавров".
        may_be_name = entry.common and form.istitle() and language != "de"
        if (entry.lemma is None or may_be_name) and language in _AFFIXES and form.isalpha():
            stem = re.sub(_AFFIXES[language], "", form.lower())
            if dictionary.get(stem.title()) == stem.title():
                entry = _find(stem.title(), language, dictionary)
        rows.append((*entry, None if entry.lemma else stem))
    return pl.DataFrame(rows, {"entry": pl.String, "common": pl.Boolean, "stem": pl.String}, orient="row")


def split_german_compounds(nouns: pl.Series) -> pl.Series:
    """For each noun, the lemmas of the two words that it is made of, or none."""
    dictionary = _dictionary("de")
    return pl.Series([_german_parts(noun, dictionary) for noun in nouns.to_list()], dtype=pl.List(pl.String))


def strip_korean_endings(forms: pl.Series) -> pl.Series:
    return pl.Series([_KOREAN_ENDINGS.sub("", form) for form in forms.to_list()], dtype=pl.String)


@cache
def _dictionary(language: str) -> Mapping[str, str]:
    """Unpacking one takes up to seconds, so it is done once and kept in the user's cache folder."""
    from simplemma.strategies import TrieDictionaryFactory  # slow, and word lists do without

    return TrieDictionaryFactory().get_dictionary(language)


@lru_cache(2**17)  # most of a chunk's words were in the last one
def _english(word: str) -> str | None:
    return _dictionary("en").get(word)


def _find(form: str, language: str, dictionary: Mapping[str, str]) -> Entry:
    word = form.lower()
    as_word, as_name = dictionary.get(word), dictionary.get(word.title())
    if language in _CLITICS:
        lemma = as_word or _behind_clitic(word, language, dictionary)
        bare = re.sub(r"^ال(?=\w{3})", "", lemma or "")  # some Arabic entries keep their article
        return Entry(bare if bare in dictionary else lemma, False)
    lemma = (as_word or as_name) if form == word else (as_name or as_word)
    if language == "de" and form != word and (noun := _german_noun(word, dictionary)):
        return Entry(noun, True)
    is_name = as_name is not None and as_name[:1].isupper()
    return Entry(lemma, as_word is not None and as_word.islower() and (form == word or not is_name))


def _behind_clitic(word: str, language: str, dictionary: Mapping[str, str]) -> str | None:
    for clitic, left in _CLITICS[language].items():
        if word.startswith(clitic):
            rest = left + word.removeprefix(clitic)
            if rest in function_words()[language]:
                return rest
            # A short rest, or one that is itself inflected, is in the dictionary by chance.
            lemma = dictionary.get(rest)
            if lemma and len(rest) > 2 and (lemma == rest or rest.startswith(("ال", "ה"))):
                return lemma
    return None


def _german_noun(word: str, dictionary: Mapping[str, str]) -> str | None:
    """The lemma of a noun or of a compound that ends in one. Unlike a name, a noun has a plural."""
    is_known = word.title() in dictionary or word in dictionary
    for start in (
        [0] if is_known else range(max(3, len(word) - _LONGEST_PART), len(word) - _SHORTEST_HEAD + 1)
    ):
        head = word[start:].title()
        lemma = dictionary.get(head)
        if lemma and (
            head not in (lemma, f"{lemma}s")
            or any(dictionary.get(plural) == lemma for plural in _german_plurals(lemma))
            or (head.endswith("en") and dictionary.get(head.lower()) == head.lower())  # a verb: "das Leben"
        ):
            modern = lemma.replace("ß", "ss")  # the dictionary prefers "Prozeß", as spelt before 1996
            return (word[:start] + (modern if dictionary.get(modern) == lemma else lemma)).title()
    return None


def _german_parts(noun: str, dictionary: Mapping[str, str]) -> list[str]:
    for cut in range(_SHORTEST_PART, min(len(noun) - _SHORTEST_PART, _LONGEST_PART) + 1):
        first, last = noun[:cut], noun[cut:]
        modifier = dictionary.get(first) or dictionary.get(first.removesuffix("s"))
        # A suffix is no part, and "Bundestag" has a joining s and no "Stag".
        is_head = (
            last.title() in dictionary
            and last != "schaft"
            and not (last[0] == "s" and last[1:].title() in dictionary)
        )
        head = _german_noun(last, dictionary) if modifier and is_head else None
        if modifier and head and first.lower() not in function_words()["de"]:
            return [modifier.lower(), head.lower()]
    return []


def _german_plurals(noun: str) -> list[str]:
    """Those that it might have, but for one in -s, which is also a name's genitive."""
    umlauted = _LAST_BACK_VOWEL.sub(lambda vowel: _UMLAUTS[vowel[0]], noun)
    plurals = [stem + ending for stem in (noun, umlauted) for ending in ("e", "en", "n", "er", "nen", "se")]
    return [*plurals, re.sub(r"(a|um)$", "e", noun) + "n"]
