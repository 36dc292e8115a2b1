"""What the dictionaries and word lists say about each distinct token of a language."""

from functools import cache

import polars as pl

from storyweave.corpus import word_lists
from storyweave.corpus.gazetteer import places
from storyweave.corpus.languages import function_words
from storyweave.corpus.lemmas import INFLECTING_NAMES, WITH_DICTIONARY, look_up, strip_korean_endings


def describe(forms: pl.DataFrame, stems: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Facts about each `form`, given its `language`, whether that is `established`, and its first `epoch`."""
    form, word, entry, language = pl.col("form"), pl.col("word"), pl.col("entry"), pl.col("language")
    own_dictionary = pl.col("established") & language.is_in(WITH_DICTIONARY)
    forms = forms.with_row_index().with_columns(
        word=form.str.to_lowercase(),
        dictionary=pl.when(own_dictionary).then(language).otherwise(pl.lit("en")),
    )
    parts = forms.partition_by("language", "dictionary") or [forms]
    forms, stems = _join_stems(pl.concat(map(_look_up, parts)).sort("index"), stems)

    upper = form.str.contains(r"^\p{Lu}[\p{Lu}\p{N}]+$")
    capital = form.str.contains(r"^\p{Ll}?\p{Lu}")
    no_pronoun = upper & word.is_in(word_lists.PRONOUN_ACRONYMS)
    place = word.replace_strict(_places_by_word(), default=None, return_dtype=pl.String)
    is_english = pl.col("dictionary") == "en"
    # Names are told apart without their endings, and shown so unless made of ordinary words.
    declined = (~is_english & capital & ~upper & language.is_in(INFLECTING_NAMES)) | (language == "ko")
    declined &= entry.is_not_null() & place.is_null()
    acronym = no_pronoun | (upper & ~is_english & ~pl.col("common"))
    facts = forms.select(
        written="word",
        form=pl.when(declined & ~pl.col("common")).then(entry).otherwise(form),
        word=pl.when(declined).then(entry.str.to_lowercase()).otherwise(word),
        lemma=pl.coalesce(place, pl.when(~acronym).then(entry.str.to_lowercase()), word),
        length=form.str.len_chars().clip(0, 255).cast(pl.UInt8),
        is_word=form.str.contains(r"[\p{L}\p{N}]"),
        ideograph=form.str.contains(r"^\p{Han}"),
        number=form.str.contains(r"^[\p{N}.,]+$"),
        capital=capital,
        lower=form.str.contains(r"^\p{Ll}") & (form == word),
        upper=upper,
        # Whether a dictionary of its own language and script was asked.
        checked=(pl.col("dictionary") == language) & (~is_english | form.str.contains(r"^\p{Latin}")),
        foreign=language != "en",
        turkish=language == "tr",
        german=pl.col("dictionary") == "de",
        inflected=(is_english & (entry != word)).fill_null(False),
        uncased=form.str.contains(r"^\p{Lo}"),
        place=place.is_not_null(),
        common=pl.col("common") & place.is_null(),
        # German "Not" and French "but" are words of their own.
        function=word.is_in(["rt", "mt"])
        | word.is_in(word_lists.ENGLISH_FUNCTION_WORDS) & ~no_pronoun & (is_english | entry.is_null()),
        foreign_function=pl.col("foreign_function") & ~upper,
    )
    return facts, stems


def _look_up(forms: pl.DataFrame) -> pl.DataFrame:
    """Forms of one language and dictionary, with their entries and which are `foreign_function` words."""
    language, dictionary = (str(forms[column].first() or "en") for column in ("language", "dictionary"))
    forms = forms.hstack(look_up(forms["form"], dictionary))
    if language == "ko":
        forms = forms.with_columns(entry=strip_korean_endings(forms["form"]))
    form, word, entry = pl.col("form"), pl.col("word"), pl.col("entry")
    own = frozenset() if language == "en" else function_words()[language]
    # Hiragana alone spell particles and endings.
    function = (
        word.is_in(own) | (entry.is_in(own) & (form == word)) | form.str.contains(r"^[\p{Hiragana}ー]+$")
    )
    if dictionary == "en":  # too short a text to tell its language, or a quotation
        stray = frozenset().union(*function_words().values())
        stray -= word_lists.ENGLISH_FUNCTION_WORDS | word_lists.FALSE_FRIENDS
        function |= word.is_in(word_lists.FOREIGN_PARTICLES) | (form.is_in(stray) & entry.is_null())
    return forms.with_columns(foreign_function=function.fill_null(False))


def _join_stems(forms: pl.DataFrame, stems: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Forms that share a `stem` get one entry: the shortest of them in the stem's first epoch."""
    word = pl.col("word")
    new = forms.drop_nulls("stem").sort("epoch", word.str.len_chars(), "word", "language")
    stems = pl.concat([stems, new.select(stems.columns)]).unique(
        ["language", "stem"], keep="first", maintain_order=True
    )
    first = forms.join(stems, on=["language", "stem"], how="left", maintain_order="left")["word_right"]
    cased = pl.when(pl.col("form") == word).then(first).otherwise(first.str.to_titlecase())
    return forms.with_columns(pl.col("entry").fill_null(cased)), stems


@cache
def _places_by_word() -> dict[str, str]:
    """The one-word names of places and peoples, each with the keyword that stands for it."""
    known = places().filter("certain", ~pl.col("name").str.contains(" "))
    return dict(known.select("name", pl.col("label").str.to_lowercase()).iter_rows())
