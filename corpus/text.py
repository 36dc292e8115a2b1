"""Documents as one long array of tokens, with what the dictionary and word lists say about each."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from storyweave.corpus.forms import describe
from storyweave.corpus.languages import LANGUAGES, find_languages
from storyweave.corpus.lexicon import Lexicon
from storyweave.corpus.numbering import numbered
from storyweave.corpus.tokens import split_sentences, split_tokens


@dataclass(frozen=True)
class Text:
    """Facts are worked out once per spelling and language (a form) and spread over the tokens by index."""

    forms: pl.DataFrame  # one row per distinct token: see `describe`
    sentences: pl.Series
    form: np.ndarray  # [tokens] row of `forms`
    sentence: np.ndarray  # [tokens] row of `sentences`
    document: np.ndarray  # [tokens]
    epochs: np.ndarray  # [documents]

    @classmethod
    def of(cls, documents: pl.DataFrame, lexicon: Lexicon) -> tuple["Text", Lexicon]:
        sentences = split_sentences(documents)
        spellings, spelling, sentence = split_tokens(sentences["sentence"])
        document, epochs = sentences["document"].to_numpy()[sentence], documents["epoch"].to_numpy()
        language, established, votes = find_languages(
            spellings, spelling, document, epochs, lexicon.language_votes
        )

        keys = pl.Series((spelling * len(LANGUAGES) + language) * 2 + established)
        firsts = keys.arg_unique().to_numpy()
        numbers = np.zeros(len(spellings) * len(LANGUAGES) * 2, np.int32)
        numbers[keys.gather(firsts)] = np.arange(len(firsts))
        distinct = {
            "form": spellings.gather(spelling[firsts]),
            "language": pl.Series(LANGUAGES).gather(language[firsts]),
            "established": established[firsts],
            "epoch": epochs[document[firsts]],
        }
        forms, stems = describe(pl.DataFrame(distinct), lexicon.stems)
        form = numbers[keys.to_numpy()].astype(np.intp)  # or `take` converts it every time
        text = cls(forms, sentences["sentence"], form, sentence, document, epochs)
        return text, replace(lexicon, language_votes=votes, stems=stems)

    def __len__(self) -> int:
        return len(self.form)

    def __getitem__(self, fact: str) -> np.ndarray:
        """A numeric column of `forms`, for every token."""
        return self.forms[fact].to_numpy().take(self.form)

    def among(self, words: Collection[str]) -> np.ndarray:
        """Whether each token, in lower case, is one of `words`."""
        rows, word = self._words
        flags = np.zeros(len(rows), bool)
        flags[[rows[each] for each in words if each in rows]] = True
        return flags[word].take(self.form)

    def strings(self, column: str, positions: np.ndarray) -> pl.Series:
        return self.forms[column].gather(self.form[positions])

    def epoch_at(self, positions: np.ndarray) -> np.ndarray:
        return self.epochs[self.document[positions]]

    def before(self, flags: np.ndarray) -> np.ndarray:
        """Whether the previous token of the same sentence is flagged."""
        return np.concatenate([flags[-1:], flags[:-1]]) & self._goes_on

    def after(self, flags: np.ndarray) -> np.ndarray:
        """Whether the next token of the same sentence is flagged."""
        flags = flags & self._goes_on
        return np.concatenate([flags[1:], flags[:1]])

    def count_in_sentence(self, flags: np.ndarray) -> np.ndarray:
        """[sentences] the number of flagged tokens."""
        return np.bincount(self.sentence[flags], minlength=len(self.sentences))

    @cached_property
    def _words(self) -> tuple[dict[str, int], np.ndarray]:
        """A number for each word, and that of each form."""
        words, word = numbered(self.forms["word"])
        return dict(zip(words.to_list(), range(len(words)), strict=True)), word

    @cached_property
    def _goes_on(self) -> np.ndarray:
        return np.diff(self.sentence, prepend=np.int32(-1)) == 0
