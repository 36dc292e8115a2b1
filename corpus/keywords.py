"""The content words of a text, as lemmas."""

import numpy as np
import polars as pl

from storyweave.corpus.lemmas import split_german_compounds
from storyweave.corpus.text import Text


def find_keywords(text: Text) -> pl.DataFrame:
    """Each keyword in text order: its token `position`, `document` and `label`."""
    ending = text["turkish"] & text["lower"] & text.before(text.among(["'"]))  # as in "Ankara'da"
    function = text["function"] | text["foreign_function"] | ending
    long_enough = (text["length"] > 1 + text["number"]) | text["ideograph"]
    positions = np.flatnonzero(text["is_word"] & ~function & long_enough)
    labels = text.strings("lemma", positions)
    keywords = pl.DataFrame({"position": positions, "document": text.document[positions], "label": labels})
    nouns = keywords.filter((text["german"] & text["capital"] & text["common"])[positions])
    if nouns.is_empty():
        return keywords
    # "Bahnstreik" also gives its parts, to meet "Streik bei der Bahn".
    distinct = nouns.select("label").unique()
    parts = distinct.with_columns(part=split_german_compounds(distinct["label"].str.to_titlecase()))
    parts = nouns.join(parts, on="label", maintain_order="left").explode("part").drop_nulls()
    return pl.concat([keywords, parts.select("position", "document", label="part")]).sort(
        "position", maintain_order=True
    )
