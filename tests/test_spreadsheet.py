import polars as pl

from storyweave.corpus.spreadsheet import defuse_formulas


def test_only_formulas_are_changed():
    table = pl.DataFrame({"headline": ["=1+1", "@mayor", "-2+3", "-12", "a=b", None], "weight": -1})
    assert defuse_formulas(table).to_dict(as_series=False) == {
        "headline": ["'=1+1", "'@mayor", "'-2+3", "-12", "a=b", None],
        "weight": [-1] * 6,
    }
