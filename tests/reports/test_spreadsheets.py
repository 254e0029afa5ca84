import csv
import io

import pytest

from cameo_ops.reports.spreadsheets import as_text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1", 'a;"=1"', "a\n=1"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula(cell, separator):
    stream = io.StringIO()
    csv.writer(stream).writerow(["first", as_text(cell)])
    for row in csv.reader(io.StringIO(stream.getvalue()), delimiter=separator):
        assert not any(found.strip().startswith(("=", "+", "-", "@")) for found in row)
    assert as_text(cell).replace("'", "") == cell
