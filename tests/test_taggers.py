"""Statistical taggers, with tiny models built here."""

from pathlib import Path

import pytest
from text_samples import assert_same_in_two_calls, documents_of, names_of

from storyweave.corpus import taggers
from storyweave.corpus.errors import InputError
from storyweave.corpus.prepare import Lexicon, prepare


@pytest.fixture
def sentences_read(monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """Replaces every tagger with one that knows a few names, and lists what it is given."""
    sentences: list[str] = []
    known = [("Vexley", "PER"), ("Mara Quill", "ORG"), ("Zorblat", "MISC"), ("東京", "GPE")]
    known += [("Москве", "LOC"), ("岸田文雄", "PER")]

    def tag(sentence: str) -> list[tuple[str, str]]:
        sentences.append(sentence)
        return [(name, kind) for name, kind in known if name in sentence]

    monkeypatch.setattr("storyweave.corpus.prepare.load_tagger", lambda model: tag)
    return sentences


def test_a_few_sentences_type_a_name_everywhere(sentences_read: list[str]) -> None:
    texts = [f"Rain fell in Vexley for {days} days." for days in range(6)] + ["rain in vexley"]
    assert names_of(*texts, names="fake") == [{"Vexley": "persons"}] * 7
    assert sentences_read == texts[: taggers.SENTENCES_PER_NAME]


@pytest.mark.usefixtures("sentences_read")
def test_the_tagger_decides_what_is_a_name_in_any_script() -> None:
    assert names_of("They gave Zorblat to Mara Quill.", "東京で地震", "No names.", names="fake") == [
        {"Mara Quill": "organizations"},
        {"東京": "locations"},
        {},
    ]


@pytest.mark.usefixtures("sentences_read")
def test_a_tagged_name_is_found_whether_inflected_or_cut_into_words() -> None:
    found = names_of("Он был в Москве.", "Москва и реки", "岸田文雄は来た", names="fake")
    assert found == [{"Москве": "locations"}] * 2 + [{"岸田文雄": "persons"}]


@pytest.mark.usefixtures("sentences_read")
@pytest.mark.parametrize("split", [1, 3, 5])
def test_tagging_does_not_look_ahead(split: int) -> None:
    documents = documents_of("rain in vexley", *["Mara Quill walked to Vexley."] * 4, "VEXLEY FLOODS")
    assert_same_in_two_calls(documents, split, names="fake")


@pytest.mark.parametrize(("model", "extra"), [("xx_absent_sm", "spacy"), ("owner/absent", "transformers")])
def test_a_missing_extra_is_named(model: str, extra: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(taggers, "find_spec", lambda module: None)
    with pytest.raises(InputError, match=rf"pip install 'storyweave\[{extra}\]'"):
        prepare(documents_of("Text."), Lexicon(), names=model)


def test_a_spacy_pipeline(tmp_path: Path) -> None:
    pipeline = pytest.importorskip("spacy").blank("en")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "Mara Quill"}])
    pipeline.to_disk(tmp_path)
    assert names_of("They met Mara Quill and Vexley.", names=str(tmp_path)) == [{"Mara Quill": "locations"}]
    with pytest.raises(InputError, match="python -m spacy download xx_absent_sm"):
        taggers.load_tagger("xx_absent_sm")


def test_a_token_classifier(tmp_path: Path) -> None:
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    with pytest.raises(InputError, match="cannot be loaded"):
        taggers.load_tagger(str(tmp_path))

    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nvex\n##ley\n")
    transformers.BertTokenizerFast.from_pretrained(tmp_path, model_max_length=32).save_pretrained(tmp_path)
    config = transformers.BertConfig(
        vocab_size=7, hidden_size=2, num_hidden_layers=0, num_attention_heads=1, id2label={0: "O", 1: "B-PER"}
    )
    model = transformers.BertForTokenClassification(config)
    with torch.no_grad():  # "vex" points one way and every other piece the other
        model.bert.embeddings.word_embeddings.weight[:] = torch.tensor([9.0, 0.0])
        model.bert.embeddings.word_embeddings.weight[5] = torch.tensor([0.0, 9.0])
        model.classifier.weight[:] = torch.eye(2)
    model.save_pretrained(tmp_path)
    longer_than_the_window = "They met " + "very " * 40 + "near Vexley and Quill."
    assert names_of(longer_than_the_window, names=str(tmp_path)) == [{"Vexley": "persons"}]
