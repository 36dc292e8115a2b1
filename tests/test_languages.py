"""Text in other languages than English. The sentences are model-written."""

import subprocess
import sys

import pytest
from text_samples import assert_same_in_two_calls, documents_of, names_of, tokens_of

from storyweave.corpus.languages import LANGUAGES, function_words
from storyweave.corpus.prepare import Lexicon, prepare

KEYWORDS = {
    "Die Häuser am Fluss waren in Not, und das Wasser stieg": "haus fluss not wasser steigen",
    "Das Unternehmen ist in der Regierungskrise": "unternehmen regierungskrise regierung krise",
    "Der Bundestag ist mit der Gewerkschaft": "bundestag gewerkschaft",
    "RT @a: Murieron dos vecinos por las lluvias": "morir vecino lluvia",
    "D'après les grèves, l'armée n'a pas de but": "grève armée but",
    "Наводнения в го\u0301родах": "наводнение город",
    "وقال إن الزِّلْزَال بالمدينة للرئيس": "زلزال مدينة رئيس",
    'והַמֶּמְשָׁלָה של צה"ל בירושלים': 'ממשלה צה"ל ירושלים',
    "चुनावों के लिए लोगों से": "चुनाव लोग",
    "대통령은 서울에서 미사일을 비판했다": "대통령 서울 미사일 비판",
    "特朗普在北京会见了总统。": "特朗普 北京 会见 总统",
    "首相は東京で会談しました。Ｔｏｋｙｏ": "首相 東京 会談 tokyo",
    "น้ำท่วมในจังหวัดเชียงใหม่": "น้ำ ท่วม จังหวัด เชียงใหม่",
}


def keywords_of(*rows: str | dict) -> list[set[str]]:
    return [tokens["keywords"] for tokens in tokens_of(*rows)]


@pytest.mark.parametrize("text", KEYWORDS)
def test_keywords_are_whole_uninflected_content_words(text: str) -> None:
    assert keywords_of(text) == [set(KEYWORDS[text].split())]


def test_every_language_has_function_words() -> None:
    assert sorted(function_words()) == sorted(LANGUAGES)


def test_a_headline_without_function_words_is_in_the_language_of_the_stream() -> None:
    assert keywords_of("Die Lage ist noch nicht gut", "Stürme fällen Bäume")[1] == {"sturm", "fällen", "baum"}
    assert keywords_of("It is not all well", "Stürme fällen Bäume")[1] == {"stürme", "fällen", "bäume"}


def test_a_rare_language_loses_its_function_words_and_later_its_inflections() -> None:
    english, spanish = "The rains of the north", "Lluvias para los vecinos del norte"
    found = keywords_of(*[english] * 20, *[spanish] * 3, english)
    assert found[20] == {"lluvias", "vecinos", "norte"}
    assert found[22:] == [{"lluvia", "vecino", "norte"}, {"rain", "north"}]


def test_german_nouns_are_no_names() -> None:
    found = names_of(
        "Der Verkehrsminister Anna Oskin warnt mit der SWC vor Streiks in der Türkei.",
        "Nach Oskins Rede droht dem neuen Zorblat wegen Hochwasserschäden Zukunft und Leben.",
    )
    assert found == [
        {"Anna Oskin": "persons", "SWC": "organizations", "Türkei": "locations"},
        {"Anna Oskin": "persons"},
    ]


STREAM = [
    "Он сказал, что Иван Зорбский был в Челябинске.",
    "Челябинск не ждал Ивана Зорбского",
    "Зорбскому написали из Челябинска",
]


def test_an_inflected_name_is_one_token_with_or_without_a_dictionary_entry() -> None:
    assert names_of(*STREAM) == [{"Иван Зорбский": "persons", "Челябинск": "locations"}] * 3
    assert all({"зорбский", "челябинск"} <= keywords for keywords in keywords_of(*STREAM))


@pytest.mark.parametrize("split", [1, 2, 4, 6])
def test_languages_and_stems_do_not_look_ahead(split: int) -> None:
    mixed = ["We met Rat Vexleys there.", "Stürme fällen Bäume", *["Er ist mit dem Rat von Vexley da."] * 3]
    assert_same_in_two_calls(documents_of(*reversed(STREAM), *mixed), split)


def test_arabic_texts_are_embedded_by_their_words_and_not_their_letters() -> None:
    documents = documents_of("زلزال يضرب مدينة ساحلية", "زلزال قوي يضرب مدينة", "ارتفاع أسعار النفط العالمية")
    vectors = prepare(documents, Lexicon())[0].embeddings
    assert vectors is not None
    assert vectors[0] @ vectors[1] > 0.5
    assert abs(vectors[0] @ vectors[2]) < 0.25


def test_english_loads_nothing_for_other_languages() -> None:
    program = (
        "from text_samples import tokens_of; from storyweave.corpus import lemmas;"
        "tokens_of(*['It is in the news'] * 20, 'Es para los vecinos');"
        "assert not {'icu4py', 'rjieba'} & set(sys.modules);"
        "assert lemmas._dictionary.cache_info().currsize == 1"
    )
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:] = {sys.path}; {program}"], check=True)
