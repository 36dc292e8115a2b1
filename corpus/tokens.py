"""Text to sentences, and sentences to words and punctuation marks."""

import polars as pl

from storyweave.corpus.word_lists import ABBREVIATIONS

# Scripts that put no spaces between words, or (Hangul) before particles.
# U+30FC, the kana length mark, belongs to no script.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc]"
_LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}--{UNSPACED}]"
_WORD = rf"{UNSPACED}|[0-9]+(?:[.,][0-9]+)+|(?:[OD]')?[{_LETTER}--\p{{M}}]{_LETTER}*"

# ASCII word boundaries keep the regular expressions on their fast engine.
_BOUNDARY = r"(?-u:\b)"
_NOT_PROSE = (
    r"(?i-u:https?:|www\.|pic\.twitter\.com)[!-~]*|(?-u:@\w+|&#?\w+;|</?[a-z]+ ?/?>)"
    rf"|-[LR][RSC]B-|{_BOUNDARY}[ap]\.m\."
)
_CLITIC = rf"(?i-u:'(?:s|re|ve|ll|d|m)\b)|(?i-u:\b[a-z]*n't\b)|{_BOUNDARY}qu'"
# A dash between spaces is no hyphen, and "İ" has no one-letter lower case.
_RESPELLINGS = {"’": "'", "&#39;": "'", "&amp;": "&", "\u00ad": "", " - ": " — ", "u.s.": "US", "İ": "I"}
_ABBREVIATED = "|".join(sorted(word.capitalize() for word in ABBREVIATIONS))


def split_sentences(documents: pl.DataFrame) -> pl.DataFrame:
    """One row per sentence of each `title` and `text`, as `document` (a row number) and `sentence`."""
    text = (
        pl.concat_str("title", "text", separator="\n", ignore_nulls=True)
        .str.normalize("NFKC")
        .str.replace_many(_RESPELLINGS)
        .str.replace_all(_NOT_PROSE, " ")
        .str.replace_all(rf"{_BOUNDARY}([A-Z]|{_ABBREVIATED})\.", "${1}")
        .str.replace_all(r"""([.!?]["'”)]*)\s|([。؟।])""", "${1}${2}\n")
    )
    return (
        documents.select(sentence=text.str.extract_all(r"\S[^\n]*"))
        .with_row_index("document")
        .explode("sentence")
        .drop_nulls()
    )


def split_tokens(sentence: pl.Expr) -> pl.Expr:
    """Lists of words and single marks. A clitic ("'s") leaves an apostrophe, which ends a name."""
    return _space_characters(sentence.str.replace_all(_CLITIC, "' ")).str.extract_all(rf"{_WORD}|\S")


def name_key(name: pl.Expr) -> pl.Expr:
    """What identifies a name however it is written: its words in lower case, without marks."""
    plain = name.str.replace_all("’", "'").str.replace_all(r"'s\b|\.", "")
    return _space_characters(plain).str.extract_all(_WORD).list.join(" ").str.to_lowercase()


def _space_characters(text: pl.Expr) -> pl.Expr:
    """Make each character of an unspaced script a token of its own."""
    return text.str.replace_all(UNSPACED, " ${0} ")
