from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from storyweave.corpus.dates import DateOrderError, parse_dates


def parsed(*texts, order=None, zone=UTC):
    return [
        None if instant is None else (datetime(1970, 1, 1) + timedelta(microseconds=instant)).isoformat()
        for instant in parse_dates(texts, order, zone).values()
    ]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-05T14:30:00Z",
        "2024-03-05 20:00+0530",
        "2024-03-05 14:30:00 UTC",
        "2024/3/5 2:30 PM",
        "20240305T143000Z",
        "20240305143000",
        "Tue, 05 Mar 2024 09:30:00 -0500",
        "Tue, 05 Mar 2024 09:30:00 EST",
        "Tue Mar 05 14:30:00 +0000 2024",
        "Tue Mar 05 2024 15:30:00 GMT+0100 (Central European Standard Time)",
        "March 5th, 2024 at 2:30 pm",
        "05-Mar-24 14:30",
        "1709649000",
        "1709649000.0",
        "1709649000000",
        "45356.6041666667",
    ],
)
@pytest.mark.parametrize("order", [None, "dmy"])
def test_forms_of_one_instant(text, order):
    assert parsed(text, order=order) == ["2024-03-05T14:30:00"]


@pytest.mark.parametrize(
    "text",
    [
        "2024",
        "March 2024",
        "5 March",
        "14:30",
        "2024-13-01",
        "31/02/2024",
        "0001-01-01",
        "5 Mar 2024 9:00 IST",
    ],
)
def test_nothing_is_guessed(text):
    assert parsed(text) == [None]


def test_the_column_decides_the_order():
    assert parsed("05/03/2024", "14.03.2024")[0] == "2024-03-05T00:00:00"
    assert parsed("05/03/24 08:00", "3/14/24")[0] == "2024-05-03T08:00:00"
    assert parsed("03/03/2024") == ["2024-03-03T00:00:00"]
    assert parsed("05/03/2024", "14/03/2024", order="mdy") == ["2024-05-03T00:00:00", None]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["05/03/2024"], "--date-order dmy for 05 March 2024 or --date-order mdy for 03 May 2024"),
        (["24-03-05"], "dmy for 24 March 2005 or --date-order ymd for 05 March 2024"),
        (["14/03/2024", "03/15/2024"], "another order"),
    ],
)
def test_an_unsettled_order_stops(texts, cause):
    with pytest.raises(DateOrderError, match=cause):
        parsed(*texts)


def test_the_time_zone_applies_only_where_none_is_stated():
    texts = ("2024-01-05", "2024-07-05", "2024-07-05T00:00Z", "0")
    expected = ["2024-01-05T05:00:00", "2024-07-05T04:00:00", "2024-07-05T00:00:00", "1970-01-01T00:00:00"]
    assert parsed(*texts, zone=ZoneInfo("America/New_York")) == expected
