import gzip
import io
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.cells import MAX_CHARACTERS, MAX_NESTING
from storyweave.corpus.errors import InputError
from storyweave.corpus.read import ReadOptions, read_documents, read_labels

NAMES = ["id", "date", "title", "text"]
ROWS = [
    ("007", datetime(2024, 3, 5, tzinfo=UTC), "Café strike", "Zürich’s waiters left,\nthe union said."),
    ("1234567890123456789", datetime(2024, 3, 14, tzinfo=UTC), 'Mayor says "no"', None),
]
CSV = (
    "id,date,title,text\n"
    '007,2024-03-05,Café strike,"Zürich’s waiters left,\nthe union said."\n'
    '1234567890123456789,2024-03-14,"Mayor says ""no""",\n'
)
OBJECTS = [dict(zip(NAMES, (row[0], row[1].isoformat(), *row[2:]), strict=True)) for row in ROWS]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)


def separated_by(separator):
    return CSV.replace(",", separator).replace(f"left{separator}", "left,")


@pytest.fixture
def read(tmp_path):
    def read_content(content, name="news", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_documents(tmp_path / name, ReadOptions(**options))

    return read_content


SAVED_FORMS = {
    "clean": CSV,
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-le"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "semicolons": separated_by(";"),
    "tabs": separated_by("\t"),
    "bars": separated_by("|"),
    "spaces after commas": separated_by(", "),
    "separator line": "sep=;\n" + separated_by(";"),
    "title rows": "Title,Weekly export\n\n" + CSV,
    "empty rows": CSV.replace("\n1234", "\n\n,,,\n  \n1234") + "\n\n",
    "usual names": CSV.replace("id,date,title,text", "ID ,publishedAt,Headline,BODY"),
    "gzip": gzip.compress(CSV.encode()),
    "json lines": JSON_LINES,
    "numeric id": JSON_LINES.replace('"1234567890123456789"', "1234567890123456789"),
    "json lines, utf-16, gzip": gzip.compress(JSON_LINES.encode("utf-16")),
    "json": json.dumps(OBJECTS, indent=1),
    "wrapped json": json.dumps({"title": "A feed", "items": OBJECTS}, indent=1),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_same_documents(read, form):
    frame = read(SAVED_FORMS[form]).frame
    assert frame.columns == [*NAMES, *CHANNELS, "embedding"]
    assert frame.select(NAMES).rows() == ROWS


def test_frames_parquet_and_standard_input(read, monkeypatch):
    polars_frame = pl.DataFrame(ROWS, NAMES, orient="row")
    pandas_frame = pd.DataFrame(ROWS, columns=NAMES).set_index("date")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    for source in (polars_frame, polars_frame.lazy(), pandas_frame, "-"):
        assert read_documents(source).frame.select(NAMES).rows() == ROWS
    polars_frame.write_parquet(parquet := io.BytesIO())
    for content in (parquet.getvalue(), gzip.compress(parquet.getvalue())):
        assert read(content).frame.select(NAMES).rows() == ROWS


def test_workbooks(read):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet("News")
        sheet.write("A1", "Weekly export")
        sheet.write_row("A3", NAMES)
        for cell, row in zip(("A4", "A6"), ROWS, strict=True):
            sheet.write_row(cell, (row[0], row[1].date(), *row[2:]))
        book.add_worksheet("Notes").write("A1", "Checked")
    assert read(saved.getvalue(), sheet="News").frame.select(NAMES).rows() == ROWS
    with pytest.raises(InputError, match="'News', 'Notes' with --sheet"):
        read(saved.getvalue())


def test_folders_are_read_in_order_and_each_file_once(tmp_path):
    for name in ("part-10.csv", "part-2.csv", ".hidden", "README.md"):
        (tmp_path / name).write_text(f"text\n{name}, with a comma\n")
    frame = read_documents([tmp_path, tmp_path / "part-2.csv"]).frame
    assert frame["text"].to_list() == ["part-2.csv, with a comma", "part-10.csv, with a comma"]
    assert frame["date"].to_list() == [None, None]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("padding", [199_991, 300_000])  # the first puts the accent on a block's edge
def test_a_late_first_accent_is_decoded(read, encoding, padding):
    text = ("the talks went on " * 20_000)[:padding] + "café"
    assert read(f"text\n{text}\n".encode(encoding)).frame["text"][0][-4:] == "café"


@pytest.mark.parametrize("text", ["The café closed.", "Οι εργάτες του λιμανιού", "港口工人开始罢工"])
def test_a_stray_byte_in_utf_8_spoils_only_its_row(read, text):
    content = f"id,text\n1,{text}\n".encode() + b"2,it\x92s over\n"
    with pytest.raises(InputError, match="row 3: column 'text': the byte 0x92"):
        read(content)
    assert read(content, skip_bad_rows=True).frame["text"].to_list() == [text]


def test_a_publishers_tags_do_not_replace_the_text(read):
    content = "text,keywords\nCrews walk out,news\n,own\n"
    assert read(content).frame.select("keywords", "keywords_").rows() == [(None, "news"), (["own"], None)]
    assert read(content, words="lists").frame["keywords"].to_list() == [["news"], ["own"]]
    content = "text,persons,keywords\nCrews walk out,Ada Li,own\n"
    assert read(content).frame["keywords"].to_list() == [["own"]]
    assert read(content, words="text").frame.select("keywords", "keywords_").rows() == [(None, "own")]


def test_options_override_what_is_recognised(read):
    content = 'nr~wann~was~text\n1~05.03.2024~"Żaden" błąd~other\n'.encode("iso-8859-2")
    options = {"id_column": "nr", "date_column": "WANN", "text_column": "was", "date_order": "dmy"}
    frame = read(content, separator="~", quote="", encoding="iso-8859-2", **options).frame
    assert frame.select("id", "date", "text", "text_").rows() == [("1", ROWS[0][1], '"Żaden" błąd', "other")]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("Ada Li; Li, Bo", ["Ada Li", "Li, Bo"]),
        ("a, b, a", ["a", "b", "a"]),
        ('["a;b", 7]', ["a;b", "7"]),
        ("['a', \"O'Neil\"]", ["a", "O'Neil"]),
        (["B", "", None, "B"], ["B", "B"]),
        ("[]", []),
        ("", None),
    ],
)
def test_lists(cell, words):
    frame = read_documents(pl.DataFrame({"id": ["1"], "persons": [cell]})).frame
    assert frame["persons"].to_list() == [words]


def test_other_columns_are_carried_as_text():
    sources = [
        pl.DataFrame({"text": ["a"], "Views": [3.0]}),
        pl.DataFrame({"text": ["b"], "views": [[1, 2]]}),
    ]
    assert read_documents(sources).frame["Views"].to_list() == ["3", "[1, 2]"]


def test_made_ids_never_change(read):
    ids = read("date,text,source\n2024-03-05,a,x\n2024-03-05,a,x\n2024-03-05,a,y\n").frame["id"].to_list()
    assert ids == ["12296d7553cab75f3b35", "c5c67b93644358a64738", "920dc6448a41af2ff69d"]


def test_repeated_ids(read):
    assert read("id,text\n1,a\n2,a\n1,a\n").frame["id"].to_list() == ["1", "2"]
    with pytest.raises(InputError, match=r"row 3: the id '1' .* different content, in .*news, row 2"):
        read("id,text\n1,a\n1,b\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("9,2024-03-06,a,b,c", "the header has 4 cells and this row has 5"),
        ("9,2024-03-06", "this row has 2"),
        ('9,2024-03-06,"No" he said,b', "broken quoting"),
        ("9,soon,a,b", "cannot read 'soon' as a date"),
        ("id,date,title,text", "the header again"),
        ("9,,a,b", "no date"),
        ("007,2024-03-06,a,b", "already used"),
        ('{"date": "2024-03-06", "text": ', "not valid JSON"),
        ('{"date": "2024-03-06", "text": {"html": "a"}}', "an object where one value"),
        ('{"date": "2024-03-06", "text": "\\ud83d"}', "surrogate"),
        ('{"date": "2024-03-06", "keywords": "[\'a\' \'b\']"}', "is not a list"),
        ('{"date": "2024-03-06", "id": 1.2345e18}', "lost digits"),
        pytest.param('{"text": "' + "a" * (MAX_CHARACTERS + 1) + '"}', "limit of 5,000,000", id="long"),
        *(
            pytest.param('{"x": ' + "[" * depth + "]" * depth + "}", "limit of 50 levels", id=f"deep {depth}")
            for depth in (MAX_NESTING + 1, 100_000)
        ),
    ],
)
def test_a_bad_row_is_named_or_listed(read, tmp_path, line, cause):
    content, row = (JSON_LINES + line, 3) if line.startswith("{") else (CSV + line, 5)
    with pytest.raises(InputError, match=f"news, row {row}: .*{cause}"):
        read(content)
    documents = read(content, skip_bad_rows=True)
    assert documents.frame.select(NAMES).rows() == ROWS
    assert [skipped[:2] for skipped in documents.skipped] == [(str(tmp_path / "news"), row)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('id,text\n1,"open\n2,b\n3,c\n', "row 2: broken quoting"),
        ("date,text\n2024-03-05,a\n05/03/2024,b\n", "row 3: .*ambiguous. Give --date-order dmy"),
        ("nr,was\n1,a\n", "'nr', 'was'.*--text-column"),
        ('{"was": "a"}', "--text-column"),
        ("title,keywords\na,b\n", "--words text"),
        ('{"text": "a", "keywords": ["b"]}\n{"text": "a", "keywords": [], "persons": []}', "--words lists"),
        ('[\n{"text": "a"},\n]', "line 3: not valid JSON"),
        (gzip.compress(CSV.encode())[:-20], "damaged"),
        (b"PAR1 cut short", "damaged"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not CSV, JSON"),
    ],
)
def test_an_unusable_file_stops_even_when_skipping(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, skip_bad_rows=True)


@pytest.mark.parametrize(
    "option", ["time_zone", "encoding", "separator", "quote", "date_order", "date_column", "words"]
)
def test_a_wrong_option_is_named(read, option):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}|no column is named 'nonsense'"):
        read(CSV, **{option: "nonsense"})


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent.csv: No such file"):
        read_documents(tmp_path / "absent.csv")


@pytest.mark.parametrize("content", ["", "\n", "id,text\n", "[]", '{"status": "ok", "articles": []}'])
def test_no_documents(read, content):
    assert read(content).frame.equals(read(CSV).frame.clear())


@pytest.mark.parametrize("content", ['text\n""\n', '{"title": "", "text": ""}', "id,text\n1,\n"])
def test_empty_text_keeps_its_row(read, content):
    assert read(content).frame["text"].to_list() == [None]


def test_labels():
    gold = pl.DataFrame({"ID": ["07", "8", "9"], "Story": [1.0, None, 2.0], "date": ["?"] * 3})
    assert read_labels(gold).rows() == [("07", "1"), ("9", "2")]
    assert read_labels(gold.clear()).rows() == []
    with pytest.raises(InputError, match="no column is named 'topic'"):
        read_labels(gold, "topic")


def test_labels_without_ids_match_their_documents():
    gold = pl.DataFrame({"date": ["2024-03-05"] * 2, "text": ["a", "a"], "Gold Story": ["x", "x"]})
    assert read_labels(gold, "gold_story")["id"].equals(read_documents(gold).frame["id"])


def test_the_example_file():
    frame = read_documents(Path(__file__).parent.parent / "examples" / "news.csv").frame
    assert frame.height == frame["date"].count() == frame["story"].count() == 62
