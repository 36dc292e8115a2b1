"""Text to sentences, and sentences to words and punctuation marks."""

import numpy as np
import polars as pl

from storyweave.corpus.numbering import numbered
from storyweave.corpus.segments import UNSPACED, with_spaces
from storyweave.corpus.word_lists import ABBREVIATIONS

_LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}--{UNSPACED}--\p{{Hangul}}]"
_WORD = (
    rf"{UNSPACED}+|\p{{Hangul}}+|[0-9]+(?:[.,][0-9]+)+"
    r"""|[А-яЄІЇєії]+'[єїюя][а-яєії]*|[א-ת]+["'״׳][א-ת]+"""  # marks inside Ukrainian and Hebrew words
    rf"|(?:[OD]'\p{{Lu}}|[{_LETTER}--\p{{M}}]){_LETTER}*"
)

# ASCII word boundaries keep the regular expressions on their fast engine.
_BOUNDARY = r"(?-u:\b)"
_NOT_PROSE = (
    r"(?i-u:https?:|www\.|pic\.twitter\.com)[!-~]*|(?-u:@\w+|&#?\w+;|</?[a-z]+ ?/?>)"
    rf"|-[LR][RSC]B-|{_BOUNDARY}[ap]\.m\."
)
_CLITIC = rf"(?i-u:'(?:s|re|ve|ll|d|m)\b)|(?i-u:\b[a-z]*n't\b)|{_BOUNDARY}qu'"
# A dash between spaces is no hyphen, and "İ" has no one-letter lower case.
_RESPELLINGS = {"’": "'", "&#39;": "'", "&amp;": "&", "\u00ad": "", " - ": " — ", "u.s.": "US", "İ": "I"}
# NFKC takes apart a Thai and a Lao vowel, which their dictionaries have whole.
_RESPELLINGS |= {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
# Marks that writers may leave out: Arabic and Hebrew vowels, the tatweel, the nukta, stress, the joiner.
_OPTIONAL_MARKS = [*range(0x64B, 0x653), 0x670, *range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2, 0x5C7]
_RESPELLINGS |= dict.fromkeys(map(chr, [*_OPTIONAL_MARKS, 0x640, 0x93C, 0x301, 0x200D]), "")
# NFKC is slow, and changes no text that has only these characters.
_MAY_NORMALISE = r"[^\x00-\x7fÀ-ÿ¡£«»¿‘’“”–—•€]"
_ABBREVIATED = "|".join(sorted(word.capitalize() for word in ABBREVIATIONS))


def split_sentences(documents: pl.DataFrame) -> pl.DataFrame:
    """One row per sentence of each `title` and `text`, as `document` (a row number) and `sentence`."""
    texts = documents.select(pl.concat_str("title", "text", separator="\n", ignore_nulls=True)).to_series()
    odd = texts.str.contains(_MAY_NORMALISE).arg_true()
    lines = (
        texts.scatter(odd, texts[odd].str.normalize("NFKC"))
        .str.replace_many(_RESPELLINGS)
        .str.replace_all(_NOT_PROSE, " ")
        .str.replace_all(rf"{_BOUNDARY}([A-Z]|{_ABBREVIATED})\.", "${1}")
        .str.replace_all(r"""([.!?]["'”)]*)\s|([。؟।])""", "${1}${2}\n")
        .str.split("\n")
    )
    sentences = lines.to_frame("sentence").with_row_index("document").explode("sentence")
    return sentences.with_columns(pl.col("sentence").str.strip_chars_start()).filter(pl.col("sentence") != "")


def split_tokens(sentences: pl.Series) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The distinct words and single marks; each token's row among them; and each token's sentence.

    A clitic ("'s") leaves an apostrophe, which ends a name.
    """
    # No token holds a space, so what stands between two spaces is cut up only once.
    pieces, piece, sentence = _split_at_spaces(with_spaces(sentences.str.replace_all(_CLITIC, "' ")))
    tokens = pieces.str.extract_all(rf"{_WORD}|\S")
    spellings, spelling = numbered(tokens.explode().drop_nulls())
    lengths = tokens.list.len().to_numpy().astype(np.int32)
    ends, lengths = np.cumsum(lengths, dtype=np.int32)[piece], lengths[piece]
    places = np.repeat(ends - np.cumsum(lengths, dtype=np.int32), lengths)
    places += np.arange(len(places), dtype=np.int32)
    return spellings, spelling[places], np.repeat(sentence, lengths)


def _split_at_spaces(sentences: pl.Series) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """As `split_tokens`, for what stands between two spaces."""
    pieces = sentences.str.split(" ")
    sentence = np.repeat(np.arange(len(pieces), dtype=np.int32), pieces.list.len().to_numpy())
    return *numbered(pieces.explode().drop_nulls()), sentence


def name_key(name: pl.Expr) -> pl.Expr:
    """What identifies a name however it is written: its words in lower case, without marks."""
    plain = name.str.replace_all("’", "'").str.replace_all(r"'s\b|\.", "")
    return plain.str.extract_all(_WORD).list.join(" ").str.to_lowercase()
