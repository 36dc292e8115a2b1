"""The content words of a text, as lemmas."""

import numpy as np
import polars as pl

from storyweave.corpus.text import Text
from storyweave.corpus.word_lists import FALSE_FRIENDS


def find_keywords(text: Text) -> pl.DataFrame:
    """Each keyword in text order: its token `position`, `document` and `label`.

    Scripts without spaces give each pair of neighbouring characters.
    """
    unspaced = text["unspaced"]
    function = text["function"] | text["foreign_function"] | (text.among(FALSE_FRIENDS) & text.foreign)
    opens_pair = unspaced & text.after(unspaced)
    lone_character = unspaced & ~text.before(unspaced)
    words = text["is_word"] & ~function & (text["length"] > 1 + text["number"])
    positions = np.flatnonzero(words | opens_pair | lone_character)
    labels = text.strings("lemma", positions)
    pairs = np.flatnonzero(opens_pair[positions])
    labels.scatter(pairs, labels.gather(pairs) + text.strings("lemma", positions[pairs] + 1))
    return pl.DataFrame({"position": positions, "document": text.document[positions], "label": labels})
