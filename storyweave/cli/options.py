"""Options that several commands share."""

from argparse import ArgumentParser

from storyweave.corpus.options import DATE_ORDERS, WORD_SOURCES


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", help="the folder of a run")


def add_sources(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="FILE",
        help="CSV, JSON, Parquet or xlsx; a folder; - for standard input",
    )


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=["cpu", "gpu"], help="where to infer (default: the run's, or cpu)"
    )


def add_spreading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("several machines", "Give each the same command.").add_argument
    add("--coordinator", metavar="HOST:PORT", help="where process 0 listens; use a network that you trust")
    add("--processes", type=int, metavar="N", help="how many there are")
    add("--process", type=int, metavar="I", help="which one this is, from 0; only 0 writes the results")
    add("--wait", type=int, metavar="SECONDS", help="for the others to start (default: 300)")


def add_granularity(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument("--granularity", choices=["incident", "story", "theme"], help=meaning)


def add_export(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--export",
        type=formats,
        metavar="FORMATS",
        help="any of csv,parquet,json (default: csv, and those in use)",
    )
    group.add_argument(
        "--no-export", dest="export", action="store_const", const=(), help="write the database only"
    )


def formats(text: str) -> list[str]:
    return text.split(",")


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading input", "Needed only where the files do not tell.").add_argument
    for role in ("id", "date", "title", "text", "embedding"):
        add(f"--{role}-column", metavar="NAME")
    add("--words", choices=WORD_SOURCES, help="what to use of a row that has both text and lists of words")
    add("--date-order", choices=DATE_ORDERS, help="for dates such as 05/03/2024")
    add(
        "--time-zone",
        metavar="ZONE",
        help="of dates that state none; in fit, also where days start (default: UTC)",
    )
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    add("--separator", metavar="CHAR", help="between the cells of a CSV file")
    add("--quote", metavar="CHAR", help="around them; '' if quotation marks are ordinary text")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--skip-bad-rows", action="store_true", help="list rows that cannot be used, and go on")
