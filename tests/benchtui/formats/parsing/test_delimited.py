import csv
import io
import random

import pytest

from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing.delimited import has_all, read_sheet


def sheet(text):
    return read_sheet(text, has_all("a", "b"), ("a", "b"))


def cells(text):
    return [row.cells for row in sheet(text).rows]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nx,1234.5\n",
        "A;B\r\nx;1234,5\r\n",
        "a\tb\rx\t1234.5",
        'sep=,\nMy results\n\n,a,b,\n,,,\n0,x,"1,234.5",\n',
        "Unnamed: 0;a;b\n0;x;1.234,5\n",
        'a, b\nx, "1234,5"\n',
        "a;b\nx;1 234,5\n",
    ],
)
def test_what_spreadsheets_do_changes_nothing(text):
    assert cells(text) == [{"a": "x", "b": "1234.5"}]


def test_other_numbers_tell_what_a_comma_is():
    assert cells("a;b\n1,500;0,25\n") == [{"a": "1.500", "b": "0.25"}]
    assert cells("a;b\n1,500;0.25\n") == [{"a": "1500", "b": "0.25"}]
    assert cells("a;b\n1.500;0,25\n") == [{"a": "1500", "b": "0.25"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\nx;1,500\n", "line 2: the mark in 1,500"),
        ("a;b;c\n0.25;0,25;1.500\n", "line 2: the mark in 1.500"),
        ("a,b,A\n", "two columns named 'a'"),
        ("c,d\n", "no header"),
        ("a,b," + ",".join(f"c{at}" for at in range(300)), "limit of 200 columns"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        sheet(text)


def test_each_column_may_have_its_own_mark():
    assert cells("a;b\n0.25;1,0\n") == [{"a": "0.25", "b": "1.0"}]
    assert cells('a,b\n0.25,"0,1"\n') == [{"a": "0.25", "b": "0,1"}]


@pytest.mark.parametrize("totals", ["Total,4,", "TOTAL,4,0.33", "Grand total,,0.3301"])
def test_a_row_of_totals_is_no_result(totals):
    assert [row["a"] for row in cells(f"a,b,c\nx,1,0.11\ny,3,0.22\n{totals}\n")] == ["x", "y"]


@pytest.mark.parametrize("last", ["Sum,5,", "Sum,4,0.9", "z,4,0.33"])
def test_a_row_is_a_total_only_by_both_its_name_and_its_numbers(last):
    assert len(cells(f"a,b,c\nx,1,0.11\ny,3,0.22\n{last}\n")) == 3


def test_bad_rows_are_named():
    assert "line 3: more cells" in sheet("a,b\nx,1\ny,0,5\n").problem
    assert "line 3: a quote is never closed" in sheet('a,b\nx,1\n"y,2\nz,3\n').problem


@pytest.mark.parametrize("tail", ["y", '"y","2'])
def test_a_row_that_is_being_written_is_left_out(tail):
    found = sheet(f"a,b\nx,1\n{tail}")
    assert (len(found.rows), found.is_cut, found.problem) == (1, True, None)


def test_a_repeated_header_may_bring_other_columns():
    found = sheet("a,b\nx,1\nb,c,a\n2,z,y\n")
    assert [(row.section, row.cells["a"], row.line) for row in found.rows] == [(1, "x", 2), (2, "y", 4)]


def test_any_text_survives_any_dialect():
    rng = random.Random(0)
    for _ in range(200):
        rows = [["".join(["<", *rng.choices(',;| xé"\n', k=5), ">"]) for _ in "ab"] for _ in range(3)]
        stream = io.StringIO()
        writer = csv.writer(stream, delimiter=rng.choice(",;\t|"), quoting=rng.randrange(2))
        writer.writerows([["a", "b"], *rows])
        assert cells(stream.getvalue()) == [dict(zip("ab", row, strict=True)) for row in rows]
