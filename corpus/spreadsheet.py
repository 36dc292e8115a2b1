"""Text that stays text when a spreadsheet opens the CSV."""

import polars as pl


def defuse_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula, such as "=1+1" or "@mayor"."""
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+@-]") & ~text.str.contains(r"^-\d+(\.\d+)?$")
    return table.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep())
