"""Store a small run in the current format. Run it once for each new format, and keep the older ones."""

from pathlib import Path

import polars as pl

import storyweave
from storyweave.database import FORMAT_VERSION

here = Path(__file__).resolve().parent
news = pl.read_csv(here.parents[1] / "examples" / "news.csv").head(12)
run = storyweave.fit(news, here / f"format-{FORMAT_VERSION}", export=())
(run.folder / ".lock").unlink()
