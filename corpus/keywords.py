"""The content words of a text, as lemmas."""

import numpy as np
import polars as pl

from storyweave.corpus.text import Text


def find_keywords(text: Text) -> pl.DataFrame:
    """Each keyword in text order: its token `position`, `document` and `label`."""
    ending = text["turkish"] & text["lower"] & text.before(text.among(["'"]))  # as in "Ankara'da"
    function = text["function"] | text["foreign_function"] | ending
    long_enough = (text["length"] > 1 + text["number"]) | text["ideograph"]
    positions = np.flatnonzero(text["is_word"] & ~function & long_enough)
    labels = text.strings("lemma", positions)
    return pl.DataFrame({"position": positions, "document": text.document[positions], "label": labels})
