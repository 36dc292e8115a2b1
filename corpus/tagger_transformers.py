"""Names from a Hugging Face token classifier."""

from collections.abc import Callable

from transformers import pipeline


def load(model: str) -> Callable[[str], list[tuple[str, str]]]:
    """A function from a sentence to its names, each with the model's own type. Raises OSError."""
    # "first" types whole words by their first piece; the stride lets a sentence exceed the model's window.
    classify = pipeline("token-classification", model=model, aggregation_strategy="first", stride=8)

    def tag(sentence: str) -> list[tuple[str, str]]:
        return [(sentence[name["start"] : name["end"]], name["entity_group"]) for name in classify(sentence)]

    return tag
