"""Names from a spaCy pipeline."""

from collections.abc import Callable

import spacy


def load(model: str) -> Callable[[str], list[tuple[str, str]]]:
    """A function from a sentence to its names, each with the pipeline's own type. Raises OSError."""
    pipeline = spacy.load(model)

    def tag(sentence: str) -> list[tuple[str, str]]:
        return [(name.text, name.label_) for name in pipeline(sentence).ents]

    return tag
