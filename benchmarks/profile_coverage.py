"""How often the 90% intervals of `diagnose` hold the named profiles, through simulate, fit and diagnose.

python -m benchmarks.profile_coverage
"""

import tempfile
from pathlib import Path

import polars as pl

import storyweave
from storyweave.spec.profiles import NAMED

STORYLINES, EPOCHS, DIAGNOSED, TOKENS = 8, 20, 5, 250
DOCUMENTS_PER_EVENT = 4, 23  # about 900 and 5,000 keyword tokens


def intervals(documents_per_event: int, folder: Path) -> pl.DataFrame:
    """Each lag's interval in the last epochs, beside its planted share."""
    files = storyweave.simulate(
        folder / "news.parquet",
        documents=documents_per_event * STORYLINES * EPOCHS,
        epochs=EPOCHS,
        storylines=STORYLINES,
        tokens=TOKENS,
        kinds=["long"],
        size_tail=0.0,
    )
    run = storyweave.fit(files.documents)
    epochs = run.events["epoch"].unique().sort().tail(DIAGNOSED)
    weights = run.diagnose(epochs, blocks=10, chains=2, draws=100).weights.drop_nulls("lag")
    stories = (
        run.assignments.select("id", "first_storyline")
        .join(pl.read_csv(files.gold), on="id")
        .group_by("first_storyline")
        .agg(story=pl.col("story").mode().min())
    )
    event = ["story", "epoch", "channel"]
    planted = pl.read_csv(files.weights).rename({"storyline": "story"})
    planted = planted.select(*event, "lag", planted=pl.col("weight") / pl.col("weight").sum().over(event))
    return (
        weights.join(stories, on="first_storyline")
        .join(planted, on=[*event, "lag"], how="left")
        .with_columns(
            profile=(pl.col("story") % len(NAMED)).replace_strict(dict(enumerate(NAMED))),
            channels=pl.when(channel="keywords").then(pl.lit("keywords")).otherwise(pl.lit("names")),
        )
    )


def main() -> None:
    planted = pl.col("planted").is_not_null()
    for size in DOCUMENTS_PER_EVENT:
        with tempfile.TemporaryDirectory() as folder:
            table = intervals(size, Path(folder)).group_by("channels", "profile")
        table = table.agg(
            planted_lags=planted.sum(),
            covered=pl.col("planted").is_between("share_low", "share_high").mean(),
            width=(pl.col("share_high") - pl.col("share_low")).filter(planted).mean(),
            bias=(pl.col("share") - pl.col("planted")).mean(),
            upper_end_at_other_lags=pl.col("share_high").filter(~planted).mean(),
        )
        with pl.Config(tbl_formatting="MARKDOWN", float_precision=2, tbl_width_chars=120):
            print(
                f"{size} documents per storyline and epoch\n{table.sort('channels', 'profile')}", flush=True
            )


if __name__ == "__main__":
    main()
