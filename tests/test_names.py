"""The default name finder: extents, types, aliases, and text whose case says nothing."""

import pytest
from text_samples import names_of

PLACE, PERSON, BODY = "locations", "persons", "organizations"

EXAMPLES = {
    "Deputy Prime Minister Mara Quill met the Bank of Vexley in Tunisia on Monday.": {
        "Mara Quill": PERSON,
        "Bank of Vexley": BODY,
        "Tunisia": PLACE,
    },
    "Rain fell in Drumlow, Mr. Oskin's aide said.": {"Drumlow": PLACE, "Oskin": PERSON},
    "Tunisians and South Korean officials joined U.S.-China talks.": dict.fromkeys(
        ["Tunisia", "South Korea", "United States", "China"], PLACE
    ),
    "They thanked Idris al-Nadir, Anna May and John Q. Pell.": dict.fromkeys(
        ["Idris al-Nadir", "Anna May", "John Pell"], PERSON
    ),
    "Shares in Brindle Corp. fell after the Salt and Pepper Commission met.": {
        "Brindle": BODY,
        "Salt and Pepper Commission": BODY,
    },
    "Peru - Ilsa von der Oskin left in a car.": {"Peru": PLACE, "Ilsa von der Oskin": PERSON},
    "El Banco de Ambry no llega a Alemania.": {"Banco de Ambry": BODY, "Alemania": PLACE},
    "Boats crossed the Gulf of Ambry.": {"Gulf of Ambry": PLACE},
    "Nobody knows what Zorblat means.": {"Zorblat": BODY},
    "Fire crews rested. Police told us who left.": {},
    "Floods Close Roads As Rivers Rise": {},
    "BREAKING: floods close roads": {},
    "Un terremoto sacudió la región, dijo el presidente Nuno Belmar.": {"Nuno Belmar": PERSON},
}


def test_names_are_found_and_typed() -> None:
    assert dict(zip(EXAMPLES, names_of(*EXAMPLES), strict=True)) == EXAMPLES


def test_a_known_name_is_found_in_any_case() -> None:
    story = "Ilsa Oskin quits the Salt Council in Peru"
    found = names_of(story, story.title(), story.upper(), story.lower(), "Oskin Quits Salt Council In Peru")
    assert found == [{"Ilsa Oskin": PERSON, "Salt Council": BODY, "Peru": PLACE}] * 5


def test_a_name_is_known_from_its_own_epoch_and_no_earlier() -> None:
    post, sentence = "the salt council met", "They left the Salt Council early."
    found = names_of({"epoch": 0, "text": post}, {"epoch": 1, "text": post}, {"epoch": 1, "text": sentence})
    assert found == [{}, {"Salt Council": BODY}, {"Salt Council": BODY}]


@pytest.mark.parametrize(
    ("sentence", "expected"), [("We sued Apple today.", {"Apple": BODY}), ("We ate an apple.", {})]
)
def test_usage_decides_whether_a_headline_word_is_a_name(sentence: str, expected: dict[str, str]) -> None:
    assert names_of("We sued Apple today.", *[sentence] * 4, "Apple Prices Fall")[-1] == expected


def test_a_surname_takes_the_bearer_in_its_document_or_else_the_usual_one() -> None:
    found = names_of(
        *["We met Anna Oskin today."] * 2, "We met Tom Oskin, and Oskin smiled.", "We like Oskin."
    )
    assert found[2:] == [{"Tom Oskin": PERSON}, {"Anna Oskin": PERSON}]


def test_an_acronym_replaces_the_name_that_defined_it() -> None:
    found = names_of("We asked the Salt Works Council (SWC) today.", "We left the Salt Works Council today.")
    assert found == [{"SWC": BODY}] * 2


def test_one_contrary_cue_does_not_change_a_type() -> None:
    found = names_of("We live in Drumlow.", "We met Drumlow officials.", "We like Drumlow.")
    assert found == [{"Drumlow": PLACE}] * 3
