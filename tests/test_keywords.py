"""Which words of a text become keywords."""

from text_samples import tokens_of

EXAMPLES = {
    "The fires didn't stop the bills.": {"fire", "stop", "bill"},
    "RT @ann_b: #Wildfire near town &amp; hills https://t.co/x1 www.example.com": {
        "wildfire",
        "town",
        "hill",
    },
    "Tunisian voters tell us about the U.S.": {"tunisia", "voter", "tell", "united states"},
    "12 dead on flight 370, down 3.5%": {"dead", "flight", "370", "3.5"},
    "❤️love 🔥": {"love"},
    "Men die in the war": {"man", "die", "war"},
    "Charles de Gaulle dies": {"charles", "gaulle", "die"},
    "#SaveOurCoast #river_flood": {"saveourcoast", "river", "flood"},
}


def test_keywords_are_the_lemmas_of_content_words() -> None:
    found = [tokens["keywords"] for tokens in tokens_of(*EXAMPLES)]
    assert dict(zip(EXAMPLES, found, strict=True)) == EXAMPLES


def test_case_changes_no_keyword() -> None:
    story = "Mara Quill blames Peruvian miners for floods"
    found = [tokens["keywords"] for tokens in tokens_of(story, story.title(), story.upper(), story.lower())]
    assert found == [{"mara", "quill", "blame", "peru", "miner", "flood"}] * 4
