import pandas as pd

from sdtlib.base.tables import to_csv


def test_text_that_a_spreadsheet_would_run_stays_text():
    table = pd.DataFrame({"=x": ["=1+1", "@a", "-2+3", "-0.5", "007"], "value": [-1.0] * 5})
    firsts = [line.split(",")[0] for line in to_csv(table).splitlines()]
    assert firsts == ["'=x", "'=1+1", "'@a", "'-2+3", "-0.5", "007"]
