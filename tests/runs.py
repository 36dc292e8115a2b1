"""Small streams with obvious storylines, and ways to compare runs."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from storyweave.tables import TABLES

EXAMPLE = Path(__file__).parent.parent / "examples" / "news.csv"
START = datetime(2024, 3, 1, tzinfo=UTC)


def stream(days, hour=0, per_day=3):
    """`days` maps each story to its days. Stories share no word, and a document always has the same ones."""
    rows = []
    for day, story in sorted((day, name) for name, active in days.items() for day in active):
        for number in range(per_day):
            words = np.random.default_rng([day + 1000, hour, number]).integers(6, size=16)
            rows.append(
                {
                    "id": f"{story}-{day}-{hour}-{number}",
                    "date": START + timedelta(day, hours=hour, minutes=number),
                    "title": f"News of the {story}, day {day}",
                    "persons": [f"{story.title()} Spokesman"] * 2,
                    "keywords": [f"{story}{word}" for word in words],
                    "story": story,
                }
            )
    return pl.DataFrame(rows)


def retweeted(count):
    """The example's first articles in two feeds, with retweets of some over the next two days."""
    news = pl.read_csv(EXAMPLE, try_parse_dates=True).sort("date").head(count)
    news = news.with_columns(feed=pl.when(pl.int_range(pl.len()) % 3 > 0).then(pl.lit("wire")))
    retweets = [
        news.gather_every(every).with_columns(
            id=pl.col("id") + f"-{hours}",
            date=pl.col("date") + timedelta(hours=hours),
            title="RT @desk: " + pl.col("title"),
            text=pl.col("text").str.head(100) + "…",
        )
        for every, hours in ((4, 1), (5, 50))
    ]
    return pl.concat([news, *retweets]).sort("date")


def storyline_of(run, story):
    """The one storyline that holds the story's documents."""
    return run.assignments.filter(story_=story)["storyline"].unique().item()


def assert_same_tables(one, other):
    for table in TABLES:
        assert_frame_equal(getattr(one, table), getattr(other, table), check_exact=True)


def assert_levels_nest(run):
    for finer, coarser in (("incident", "story"), ("story", "theme")):
        assert not run.assignments.select(finer, coarser).unique()[finer].is_duplicated().any()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def command(*arguments, prelude=""):
    """Run the command line in a new process, after the Python statements in `prelude`."""
    script = f"import sys\n{prelude}\nfrom storyweave.cli import main\nsys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True, check=False
    )
