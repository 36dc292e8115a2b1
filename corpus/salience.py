"""How much each mention of a word says about its document."""

import numpy as np

# News puts what matters first. A mention weighs 1 / (offset + the earlier mentions in its channel).
KEYWORD_OFFSET, NAME_OFFSET = 15.0, 1.0


def lead_weights(documents: np.ndarray, channel: str) -> np.ndarray:
    """For one channel's mentions in text order, given the document of each. A document's average 1."""
    mentions = np.bincount(documents)
    earlier = np.arange(len(documents)) - (np.cumsum(mentions) - mentions)[documents]
    weights = 1 / (earlier + (KEYWORD_OFFSET if channel == "keywords" else NAME_OFFSET))
    return weights * mentions[documents] / np.bincount(documents, weights)[documents]
