"""Text that stays text when a spreadsheet opens the CSV."""

import polars as pl


def defuse_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula, such as "=1+1" or "@mayor"."""
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+@-]") & ~text.str.contains(r"^-\d+(\.\d+)?$")
    defused = pl.when(formula).then("'" + text).otherwise(text).name.keep()
    table = table.with_columns(defused)
    table.columns = pl.Series(table.columns, dtype=pl.String).to_frame().select(defused).to_series().to_list()
    return table
