from datetime import UTC, datetime

import polars as pl
import pytest

from storyweave.corpus.epochs import Epochs, canonical_order
from storyweave.corpus.errors import InputError
from storyweave.corpus.read import read_documents


def documents(**columns):
    return read_documents(pl.DataFrame({"text": "a"} | columns)).frame


@pytest.mark.parametrize(
    ("length", "zone", "date", "number", "start"),
    [
        ("1d", "UTC", "1970-01-01T23:59Z", 3, "1970-01-01"),
        ("1d", "UTC", "1969-12-28T12:00Z", -1, "1969-12-28"),
        ("1d", "America/New_York", "2024-03-05T03:00Z", 19789, "2024-03-04"),
        ("1w", "UTC", "2024-03-10T23:00Z", 2827, "2024-03-04"),
        ("6h", "Europe/Berlin", "2024-03-31T04:00Z", 79265, "2024-03-31T06:00:00+02:00"),
        ("1h", "Asia/Kolkata", "1969-12-29T00:00Z", 0, "1969-12-29T05:00:00+05:30"),
        ("30m", "UTC", "1969-12-29T01:45Z", 3, "1969-12-29T01:30:00+00:00"),
        ("1mo", "Asia/Tokyo", "2024-02-29T20:00Z", 650, "2024-03-01"),
        ("3mo", "UTC", "2024-06-30T00:00Z", 217, "2024-04-01"),
    ],
)
def test_numbers_and_starts(length, zone, date, number, start):
    epochs = Epochs(length, zone)
    numbers = epochs.number(documents(date=[date]))
    assert (numbers.name, numbers.dtype, numbers.to_list()) == ("epoch", pl.Int64, [number])
    assert epochs.start(number) == start


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "America/Santiago", "Asia/Kathmandu"])
@pytest.mark.parametrize("length", ["30m", "1h", "2h", "6h"])
def test_epochs_are_consecutive_across_clock_changes(zone, length):
    year = datetime(2024, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
    frame = pl.DataFrame({"date": pl.datetime_range(*year, "15m", eager=True)})
    epochs = Epochs(length, zone)
    numbers = epochs.number(frame)
    assert set(numbers.diff().drop_nulls()) == {0, 1}
    starts = frame.with_columns(numbers).filter(numbers.diff() == 1)
    assert [datetime.fromisoformat(epochs.start(n)).timestamp() for n in starts["epoch"]] == [
        date.timestamp() for date in starts["date"]
    ]


def test_undated_documents_go_in_batches():
    undated = documents(text=list("edcba"))
    numbers = Epochs(batch_size=2).number(undated, earlier_documents=1)
    assert numbers.to_list() == [0, 1, 1, 2, 2]
    assert canonical_order(undated, numbers).tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="--date-column.*--batch-size"):
        Epochs().number(undated)
    with pytest.raises(InputError, match="have dates"):
        Epochs(batch_size=2).number(documents(date=["2024-03-05"]))


def test_no_documents():
    empty = read_documents([]).frame
    assert canonical_order(empty, Epochs().number(empty)).tolist() == []


@pytest.mark.parametrize("length", ["", "0d", "1.5d", "day", "45m"])
def test_unusable_lengths(length):
    with pytest.raises(InputError, match="--epoch"):
        Epochs(length)


def test_order_ignores_rows_ids_and_carried_columns():
    dates, texts = ["2024-03-06", *["2024-03-05"] * 5], list("abcdef")
    orders = [
        frame["text"].gather(canonical_order(frame, Epochs().number(frame))).to_list()
        for frame in (
            documents(date=dates, text=texts, id=list("123456")),
            documents(date=dates[::-1], text=texts[::-1], id=list("123456"), story=list("xyzxyz")),
        )
    ]
    assert orders[0] == orders[1]
    assert orders[0][-1] == "a"
