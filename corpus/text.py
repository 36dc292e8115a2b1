"""Documents as one long array of tokens, with what the dictionary and word lists say about each."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl
from simplemma.strategies import DefaultDictionaryFactory

from storyweave.corpus import word_lists
from storyweave.corpus.gazetteer import places
from storyweave.corpus.tokens import UNSPACED, split_sentences, split_tokens


@dataclass(frozen=True)
class Text:
    """Facts are worked out once per distinct spelling (a form) and spread over the tokens by index."""

    forms: pl.DataFrame  # one row per distinct token: see `_describe`
    sentences: pl.Series
    form: np.ndarray  # [tokens] row of `forms`
    sentence: np.ndarray  # [tokens] row of `sentences`
    document: np.ndarray  # [tokens]
    epochs: np.ndarray  # [documents]

    @classmethod
    def of(cls, documents: pl.DataFrame) -> "Text":
        sentences = split_sentences(documents)
        tokens = sentences.select(split_tokens(pl.col("sentence"))).to_series()
        lengths = tokens.list.len().to_numpy()
        tokens = tokens.explode().drop_nulls()
        forms = tokens.unique(maintain_order=True)
        return cls(
            forms=_describe(forms),
            sentences=sentences["sentence"],
            form=tokens.cast(pl.Enum(forms)).to_physical().to_numpy().astype(np.int32),
            sentence=np.repeat(np.arange(len(sentences), dtype=np.int32), lengths),
            document=np.repeat(sentences["document"].to_numpy(), lengths),
            epochs=documents["epoch"].to_numpy(),
        )

    def __len__(self) -> int:
        return len(self.form)

    def __getitem__(self, fact: str) -> np.ndarray:
        """A numeric column of `forms`, for every token."""
        return self.forms[fact].to_numpy()[self.form]

    def among(self, words: Collection[str]) -> np.ndarray:
        """Whether each token, in lower case, is one of `words`."""
        return self.forms["word"].is_in(list(words)).to_numpy()[self.form]

    def strings(self, column: str, positions: np.ndarray) -> pl.Series:
        return self.forms[column].gather(self.form[positions])

    def epoch_at(self, positions: np.ndarray) -> np.ndarray:
        return self.epochs[self.document[positions]]

    def before(self, flags: np.ndarray) -> np.ndarray:
        """Whether the previous token of the same sentence is flagged."""
        return np.roll(flags, 1) & ~self._opens_sentence

    def after(self, flags: np.ndarray) -> np.ndarray:
        """Whether the next token of the same sentence is flagged."""
        return np.roll(flags & ~self._opens_sentence, -1)

    def count_in_sentence(self, flags: np.ndarray) -> np.ndarray:
        """[sentences] the number of flagged tokens."""
        return np.bincount(self.sentence[flags], minlength=len(self.sentences))

    @cached_property
    def _opens_sentence(self) -> np.ndarray:
        return np.diff(self.sentence, prepend=-1) != 0

    @cached_property
    def foreign(self) -> np.ndarray:
        """Whether each token's document has more function words of other languages than of English."""
        foreign, english = (
            np.bincount(self.document[flags], minlength=len(self.epochs))
            for flags in (self["foreign_function"] & ~self["capital"], self["function"])
        )
        return (foreign > english)[self.document]


def _describe(forms: pl.Series) -> pl.DataFrame:
    dictionary = DefaultDictionaryFactory().get_dictionary("en")
    words = forms.str.to_lowercase()
    entries = pl.Series([dictionary.get(word) for word in words.to_list()], dtype=pl.String)
    form, word, entry = pl.col("form"), pl.col("word"), pl.col("entry")
    upper = form.str.contains(r"^\p{Lu}[\p{Lu}\p{N}]+$")
    acronym = upper & word.is_in(word_lists.PRONOUN_ACRONYMS)
    place = word.replace_strict(_places_by_word(), default=None, return_dtype=pl.String)
    return pl.DataFrame({"form": forms, "word": words, "entry": entries}).select(
        "form",
        "word",
        lemma=pl.coalesce(place, pl.when(~acronym).then(entry.str.to_lowercase()), word),
        length=form.str.len_chars(),
        is_word=form.str.contains(r"[\p{L}\p{N}]") | form.str.contains(UNSPACED),
        unspaced=form.str.contains(UNSPACED),
        number=form.str.contains(r"^[\p{N}.,]+$"),
        capital=form.str.contains(r"^\p{Ll}?\p{Lu}"),
        lower=form.str.contains(r"^\p{Ll}") & (form == word),
        upper=upper,
        latin=form.str.contains(r"^\p{Latin}"),
        inflected=(entry != word).fill_null(False),
        uncased=form.str.contains(r"^\p{Lo}"),
        place=place.is_not_null(),
        common=(entry == entry.str.to_lowercase()).fill_null(False) & place.is_null(),
        function=word.is_in(word_lists.ENGLISH_FUNCTION_WORDS) & ~acronym,
        foreign_function=word.is_in(word_lists.FOREIGN_FUNCTION_WORDS) & ~upper,
    )


@cache
def _places_by_word() -> dict[str, str]:
    """The one-word names of places and peoples, each with the keyword that stands for it."""
    known = places().filter("certain", ~pl.col("name").str.contains(" "))
    return dict(known.select("name", pl.col("label").str.to_lowercase()).iter_rows())
