"""Text to sentences and tokens."""

import unicodedata

import polars as pl

from storyweave.corpus import tokens


def test_text_that_is_not_normalised_would_not_have_changed() -> None:
    characters = pl.Series([chr(code) for code in range(0xD800)])
    plain = characters.filter(~characters.str.contains(tokens._MAY_NORMALISE)).to_list()
    assert "é" in plain
    assert unicodedata.is_normalized("NFKC", "".join(first + second for first in plain for second in plain))


def test_tokens_keep_their_order_and_sentence() -> None:
    documents = pl.DataFrame(
        {"title": ["ﬁre,  fire", None, " "], "text": ["Oil-rig's\tfire. \n Oil", "", "(oil)"]}
    )
    sentences = tokens.split_sentences(documents)
    assert sentences["document"].to_list() == [0, 0, 0, 2]
    spellings, spelling, sentence = tokens.split_tokens(sentences["sentence"])
    found = [" ".join(spellings[spelling[sentence == number]]) for number in range(4)]
    assert found == ["fire , fire", "Oil - rig ' fire .", "Oil", "( oil )"]
