"""Statistical taggers. Being slow, they read a few sentences per name, and the result holds everywhere."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from storyweave.corpus.cues import LOCATION, ORGANIZATION, PERSON
from storyweave.corpus.errors import InputError
from storyweave.corpus.mentions import LONGEST_NAME
from storyweave.corpus.text import Text
from storyweave.corpus.tokens import name_key

# From a sentence to its names, each as its spelling and the model's own type.
Tagger = Callable[[str], list[tuple[str, str]]]

SENTENCES_PER_NAME = 3
_CHANNELS = {
    **dict.fromkeys(["LOC", "LOCATION", "GPE", "GPE_LOC", "FAC", "PLACENAME", "GEOGNAME", "LC"], LOCATION),
    **dict.fromkeys(["PER", "PERS", "PERSON", "PRS", "PERSNAME", "PS"], PERSON),
    **dict.fromkeys(["ORG", "ORGANIZATION", "ORGANISATION", "ORGNAME", "OG"], ORGANIZATION),
}


@cache
def load_tagger(model: str) -> Tagger:
    """`model` is a spaCy package (en_core_web_sm), a Hugging Face id (owner/name), or a folder of either."""
    folder = Path(model)
    is_spacy = (folder / "config.cfg").exists() or not (folder.is_dir() or "/" in model)
    extra = "spacy" if is_spacy else "transformers"
    if not all(map(find_spec, ["spacy"] if is_spacy else ["transformers", "torch"])):
        raise InputError(f"Finding names with {model} needs an extra: pip install 'storyweave[{extra}]'")
    try:
        return import_module(f"storyweave.corpus.tagger_{extra}").load(model)
    except (OSError, ValueError) as error:
        remedy = f"run: python -m spacy download {model}" if is_spacy else "check its name and the network"
        raise InputError(f"The name tagger {model} cannot be loaded; {remedy}. ({error})") from error


def tag_sample(
    text: Text, candidates: pl.DataFrame, shown: pl.DataFrame, tagger: Tagger
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Tag the first sentences of each candidate `name`, which begins at token `start`.

    `shown` counts each name's `sentences` in earlier calls. Returns the tagger's mentions (`name`, `label`,
    `channel`, `epoch`) in text order, and the new counts.
    """
    sample = (
        candidates.sort("start", "name")
        .select("name", "epoch", sentence=text.sentence[candidates["start"].sort().to_numpy()])
        .unique(maintain_order=True)
        .join(shown, on="name", how="left", maintain_order="left")
        .with_columns(pl.col("sentences").fill_null(0) + pl.col("sentence").cum_count().over("name"))
        .filter(pl.col("sentences") <= SENTENCES_PER_NAME)
    )
    # One sentence at a time: in a padded batch, a sentence's scores would depend on its neighbours.
    rows = [
        (label, _CHANNELS[kind.upper()], epoch, sentence)
        for sentence, epoch in sample.select("sentence", "epoch").unique(maintain_order=True).iter_rows()
        for label, kind in tagger(text.sentences[sentence])
        if kind.upper() in _CHANNELS
    ]
    schema = {"label": pl.String, "channel": pl.String, "epoch": pl.Int64, "sentence": pl.Int32}
    tagged = pl.DataFrame(rows, schema, orient="row")
    keys = tagged.select(name_key(pl.col("label"))).to_series()
    names = [_in_tokens(text, *found) for found in zip(keys, tagged["sentence"], strict=True)]
    shown = pl.concat([shown, sample.select(shown.columns)]).group_by("name").max().sort("name")
    return tagged.drop("sentence").with_columns(name=pl.Series(names, dtype=pl.String)), shown


def _in_tokens(text: Text, key: str, sentence: int) -> str:
    """A name's key as its sentence has it: cut into the same words, and without their endings."""
    start, end = np.searchsorted(text.sentence, np.array([sentence, sentence + 1], text.sentence.dtype))
    tokens = text.forms.select("written", "word", "is_word")[text.form[start:end]].filter("is_word")
    written, words, letters = tokens["written"].to_list(), tokens["word"].to_list(), key.replace(" ", "")
    for first in range(len(words)):
        for size, joined in enumerate(accumulate(written[first : first + LONGEST_NAME]), 1):
            if joined == letters:
                return " ".join(words[first : first + size])
    return key
