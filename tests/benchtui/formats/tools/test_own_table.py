import pytest

from tests.benchtui.formats.tools.reading import read

TABLE = "name,batch,host,date,latency_ms,tokens/s,ratio\na,1,x,2026-01-02,12,5.5,0.5\nb,2,x,2026-01-03,14,N/A,1.5\n"


def test_roles_come_from_headings_and_values(tmp_path):
    found = read(tmp_path / "mine.csv", TABLE)
    columns = found.frames[0].columns
    names = ("name_", "batch", "host", "date", "latency_ms", "tokens/s", "ratio")
    assert [(columns[name].role, columns[name].better) for name in names] == [
        *[("identity", None)] * 2,
        ("place", None),
        ("info", None),
        ("metric", "lower"),
        ("metric", "higher"),
        ("metric", None),
    ]
    assert (found.column("name_"), found.column("tokens/s")) == (["a", "b"], [5.5, None])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.encode("utf-16"),
        "Results; March\n\n" + TABLE.replace(",", ";").replace(".", ","),
        "Results,,,,,,\n,,,,,,\n" + TABLE,
        "".join(f"{at or ''},{line}\n" for at, line in enumerate(TABLE.splitlines())),
    ],
)
def test_a_trip_through_a_spreadsheet(tmp_path, text):
    assert read(tmp_path / "a.csv", text).facts == read(tmp_path / "b.csv", TABLE).facts


def test_json_lines_may_nest_and_grow(tmp_path):
    found = read(tmp_path / "log", '{"m": "a", "t": {"ms": 1.5}}\nnot json\n{"m": "b", "_n": 2}\n{"m": "c')
    assert (found.column("t_ms"), found.column("n")) == ([1.5, None], [None, 2])
    assert (found.run.status, found.problem) == (
        "incomplete",
        "1 row left out, the first at line 2: not a JSON object",
    )


def test_a_word_among_figures_is_a_note(tmp_path):
    found = read(tmp_path / "a.csv", "case,time\na,1.5\nb,timeout\nc,2\n")
    assert (found.column("time"), found.rows[1]["note"]) == ([1.5, None, 2], "time is 'timeout'")


@pytest.mark.parametrize(("total", "note"), [(3.5, "the sum of the rows above"), (4, None)])
def test_a_total_stays_and_says_if_it_is_the_sum(tmp_path, total, note):
    found = read(tmp_path / "a.csv", f"stage,time\nload,1.5\nrun,2\ntotal,{total}\n")
    assert (found.column("time"), found.column("note")) == ([1.5, 2, total], [None, None, note])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "1,2\n3,4\n", "line 1 holds numbers"),
        ("a.csv", "case,time\na,1,5\nb,2,5\n", "decimal comma"),
        ("a.json", "[1, 2]\n", "no known format"),
        ("a.log", "hello, world\nbye\n", "no known format"),
    ],
)
def test_what_is_no_table(tmp_path, name, text, cause):
    found = read(tmp_path / name, text)
    assert (cause in found.problem, found.rows) == (True, [])
