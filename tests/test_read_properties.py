import csv
import io
import json
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storyweave.corpus.errors import InputError
from storyweave.corpus.read import ReadOptions, read_documents

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)
NAMES = ["date", "title", "text"]
texts = st.text(
    st.sampled_from("ab ,;|\t\n\"'\\{[") | st.characters(categories=["L", "N", "P", "S"]), max_size=12
)
dates = st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))
tables = st.lists(st.tuples(dates, texts, texts), max_size=6)


def as_csv(rows, separator=","):
    csv.writer(saved := io.StringIO(), delimiter=separator).writerows([NAMES, *rows])
    return saved.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(dict(zip(NAMES, row, strict=True)), default=str) + "\n" for row in rows)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read_files(*contents, **options):
        paths = [folder / str(number) for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return read_documents(paths, ReadOptions(**options))

    return read_files


@seeded
@given(tables, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_what_is_written_is_read(read, rows, separator, encoding):
    expected = [
        (row[0], *(unicodedata.normalize("NFC", text).strip() or None for text in row[1:])) for row in rows
    ]
    assert read(as_csv(rows, separator).encode(encoding)).frame.select(NAMES).rows() == expected


@seeded
@given(tables, st.integers(0, 12))
def test_ids_are_distinct_and_ignore_format_and_split(read, rows, cut):
    rows = rows * 2
    whole = read(as_csv(rows).encode()).frame
    assert whole["id"].n_unique() == len(rows)
    assert read(as_json_lines(rows[:cut]).encode(), as_csv(rows[cut:]).encode()).frame.equals(whole)


@seeded
@given(st.lists(st.text("a, ", max_size=4) | st.sampled_from([",a", "x,y,z,w", "2024-03-05,a"]), max_size=8))
def test_every_row_is_read_or_listed(read, cells):
    content = "id,date,text\n" + "".join(f"{number},{cell}\n" for number, cell in enumerate(cells, 2))
    documents = read(content.encode(), skip_bad_rows=True)
    rows = [*map(int, documents.frame["id"]), *(skipped.row for skipped in documents.skipped)]
    assert sorted(rows) == list(range(2, len(cells) + 2))


@seeded
@given(tables, st.sampled_from([as_csv, as_json_lines]), st.integers(0, 200), st.binary(max_size=4))
def test_damage_gives_documents_or_an_input_error(read, rows, write, position, damage):
    content = write(rows).encode()
    with suppress(InputError):
        read(content[:position] + damage + content[position + 2 :])
