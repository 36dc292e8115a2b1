"""Places that are known before any text is read: countries, their peoples, capitals and provinces."""

from functools import cache

import countryinfo
import polars as pl

from storyweave.corpus.tokens import name_key

# What the news writes and the country data lacks or spells otherwise. The first form is the one shown.
_COMMON_FORMS = """
    United States, US, USA, America, United States of America, American
    United Kingdom, UK, Britain, Great Britain, Briton
    United Arab Emirates, UAE
    Democratic Republic of the Congo, Democratic Republic of Congo, DR Congo, DRC, Congolese
    Africa, African; Asia, Asian; Europe, European; Arctic; Atlantic; Pacific; Caribbean; Mediterranean
    Latin America, Latin American; North America, North American; South America, South American
    Central America, Central American; Middle East, Middle Eastern, Mideast
    Argentina, Argentine, Argentinian; Bahamas, The Bahamas, Bahamian; Czech Republic, Czechia
    Ecuador, Ecuadorian; England; Eswatini, Swaziland, Swazi; Gambia, The Gambia, Gambian; Iceland, Icelandic
    Kazakhstan, Kazakh; Korea, Korean; Kosovo, Kosovar; Kyrgyzstan, Kyrgyz; Myanmar, Burma, Burmese
    North Macedonia, Macedonia, Macedonian; Northern Ireland; Philippines, Philippine; Saudi Arabia, Saudi
    Serbia, Serb; Slovenia, Slovenian; Soviet Union, USSR, Soviet; Tajikistan, Tajik; Tibet, Tibetan
    Turkey, Türkiye, Turk; Uzbekistan, Uzbek; Vatican, Vatican City; Gaza, Gaza Strip, Gazan; West Bank
    Crimea, Crimean; Kyiv, Kiev; Washington, Washington DC, DC
    New York, New York City, NYC, NY; California, Calif; Los Angeles
"""
# Large cities that are neither capitals nor provinces.
_CITIES = """
    Adelaide, Alexandria, Atlanta, Auckland, Baltimore, Bangalore, Barcelona, Bengaluru, Birmingham, Boston,
    Brisbane, Calgary, Cape Town, Casablanca, Chennai, Chicago, Dallas, Denver, Detroit, Dubai, Edinburgh,
    Frankfurt, Geneva, Glasgow, Guangzhou, Houston, Jeddah, Johannesburg, Karachi, Kolkata, Lahore, Las Vegas,
    Liverpool, Lyon, Manchester, Marseille, Melbourne, Miami, Milan, Minneapolis, Montreal, Mumbai, Munich,
    Naples, New Orleans, Perth, Philadelphia, Pittsburgh, San Diego, San Francisco, Seattle, Shenzhen, Sydney,
    Toronto, Vancouver, Venice, Wuhan, Yangon, Zurich
"""


@cache
def places() -> pl.DataFrame:
    """One row per `name` key: the `label` of its place, and whether it is `certain` to mean that place.

    Cities, provinces and translations are not: many share their name with people and things.
    """
    countries = sorted(
        (country.info() for country in countryinfo.all_countries()),
        # The most populous country gets a shared name: "Indian", "French".
        key=lambda country: (-(country.get("population") or 0), country["name"]),
    )
    groups = [group.strip().split(", ") for group in _COMMON_FORMS.strip().replace("\n", ";").split(";")]
    groups += [[country["name"], *(country.get("demonym") or "").split(",")] for country in countries]
    rows = [(form, group[0], True) for group in groups for form in group]
    rows += [(f"{form}s", label, True) for form, label, _ in rows if form.endswith(("an", "i", "on"))]
    rows += [(city.strip(), city.strip(), False) for city in _CITIES.split(",")]
    for country in countries:
        is_federation = country["name"] in ("United States", "Canada", "Australia")
        rows += [(place, place, is_federation) for place in country.get("provinces") or []]
        rows += [(name, name, False) for name in (country.get("translations") or {}).values()]
        if isinstance(capital := country.get("capital"), str):
            rows.append((capital, capital, False))
    return (
        pl.DataFrame(
            rows, schema={"name": pl.String, "label": pl.String, "certain": pl.Boolean}, orient="row"
        )
        .with_columns(name_key(pl.col("name")))
        .filter(pl.col("name") != "")
        .unique("name", keep="first", maintain_order=True)
    )
