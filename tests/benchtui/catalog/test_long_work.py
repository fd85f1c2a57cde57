"""A slow pattern, a file past a limit and a very long line each cost no more than they must."""

import json
import threading

import pytest

from benchtui.catalog import background
from benchtui.formats.own import cells, definition, row_limit
from benchtui.formats.own.patterns import Patterns
from tests.benchtui.formats.tools.reading import write
from tests.support import age, read, results, statuses, wait_for, watching

IMAGE = "data:image/png;base64," + "iVBORw0KGgo+" * 200_000


def test_other_files_are_read_while_a_long_read_goes_on(tmp_path, monkeypatch):
    rows, may_end = Patterns.rows, threading.Event()

    def slowly(*arguments):
        may_end.wait(0.15)
        return rows(*arguments)

    write(tmp_path / "benchtui.toml", "[format.f]\nfiles = '*.out'\nrows = '^(?P<ms>\\d+)'\n")
    with watching(tmp_path) as catalog:
        monkeypatch.setattr(Patterns, "rows", slowly)
        monkeypatch.setattr("benchtui.formats.parsing.lines._CHUNK_BYTES", 1024)
        slow = write(tmp_path / "slow.tmp", "7\n" + ("x" * 99 + "\n") * 10_000).rename(tmp_path / "slow.out")
        wait_for(lambda: catalog._threads[0].ingest.long_reads)
        write(tmp_path / "quick.csv", "model,latency_ms\na,1.5\n")
        with slow.open("a") as stream:
            stream.write("8\n")
        wait_for(lambda: statuses(catalog.state.snapshot).keys() - {"slow.tmp"} == {"quick.csv"})
        may_end.set()
        wait_for(lambda: len(catalog.state.snapshot.results.get("f", ())) == 2)


def test_long_reads_take_turns_with_few_under_way(monkeypatch):
    monkeypatch.setattr(background, "_TURN_SECONDS", -1)
    monkeypatch.setattr(background, "_MAX_AT_ONCE", 2)
    reads, steps = background.LongReads(), []
    reads.takes_turns = True
    for name in "abcd":
        reads.start(name, (steps.append(each) for each in name * 3), is_large=True)
    reads.cancel("d")
    while reads:
        reads.take_turn()
    assert "".join(steps) == "abababccc"


@pytest.mark.parametrize("length", [30, 2000], ids=["one line", "many lines"])
def test_a_slow_pattern_costs_the_files_that_it_is_slow_on(tmp_path, monkeypatch, length):
    monkeypatch.setattr(definition, "GRACE_SECONDS", 0.1)
    monkeypatch.setattr(definition, "LINE_SECONDS", 0.1)
    pattern = r"^(?P<ms>\d+)$|^(?:a|aa|aaa)+[bc]" if length == 30 else r"^(?P<ms>\d+)$|(?:a|b)+[cd]"
    write(tmp_path / "benchtui.toml", f"[format.f]\nfiles = '*.log'\nrows = '{pattern}'\n")
    for number in range(20):
        age(write(tmp_path / f"{number}.log", ("a" * length + "\n") * 200 if number % 2 else "77\n"))
    snapshot = read(tmp_path)
    assert len(snapshot.results["f"]) == len(snapshot.problems) == 10
    assert all("too slow" in problem.reason for problem in snapshot.problems)


@pytest.mark.parametrize(
    ("name", "first", "row", "last"),
    [
        ("a.csv", "model,latency_ms\n", "m,1.5\n", ""),
        ("a.jsonl", "", '{"latency_ms": 1.5}\n', ""),
        ("a.log", "", "latency_ms=1.5\n", ""),
        ("a.json", "[", '{"latency_ms": 1.5},', '{"latency_ms": 1}]'),
    ],
)
def test_too_many_rows_are_refused_unparsed_and_no_fewer(tmp_path, monkeypatch, name, first, row, last):
    monkeypatch.setattr(row_limit, "_QUICK_BYTES", 0)
    monkeypatch.setattr(cells, "MAX_ROWS", limit := 30_000)
    path = write(tmp_path / name, first + row * (limit - bool(last)) + last)
    assert len(read(path).results["own"]) == limit
    age(write(path, first + row * (limit + 1 - bool(last)) + last))
    monkeypatch.delattr(cells.Collector, "add")
    assert "limit of 30,000 rows" in read(path).problems[0].reason


def response(number, text):
    line = {
        "backend": "cpu",
        "backend_args": "",
        "model": "m",
        "recipe": "r",
        "response": text,
        "timestamp": "t",
    }
    return (
        json.dumps(line | {"run_number": number, "scenario": "s", "tps": 10.0 + number}, sort_keys=True)
        + "\n"
    )


@pytest.mark.parametrize("at", range(3))
@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("responses.jsonl", "", response),
        ("a.jsonl", "", lambda n, text: json.dumps({"note": text, "tps": 10 + n}) + "\n"),
        ("a.csv", "note,tps\n", lambda n, text: f'"{text}",{10 + n}\n'),
        ("a.log", "", lambda n, text: f"note={text} tps={10 + n}\n"),
    ],
)
def test_a_line_that_holds_an_image_costs_nothing(tmp_path, name, header, line, at):
    write(tmp_path / name, header + "".join(line(n, IMAGE if n == at else "hi") for n in range(3)))
    snapshot = read(tmp_path)
    figures = [row["metrics"]["tps"] for row in results(snapshot)]
    assert (sum(tps["value"] * (tps["n"] or 1) for tps in figures), snapshot.problems) == (33, ())


@pytest.mark.parametrize(("ending", "status"), [("1 passed", 0), ("1 failed", 1)])
def test_nor_does_it_cost_a_gate_its_answer(tmp_path, command, ending, status):
    verdict = ending[2:].upper()
    lines = ["= test session starts =", IMAGE, f"t.py::test_a {verdict} [100%]", f"=== {ending} in 0.01s ==="]
    age(
        write(
            tmp_path / "pytest.log",
            "\n".join(lines).replace("= test", "=== test").replace("s =", "s ===", 1) + "\n",
        )
    )
    assert command("qa", tmp_path)[::2] == (status, "")


def test_nor_a_definition_its_rows(tmp_path):
    write(tmp_path / "benchtui.toml", "[format.f]\nfiles = '*.log'\nrows = '(?P<ms>\\S+) ms'\n")
    write(tmp_path / "a.log", f"{IMAGE[:500_000]}\n7 ms\n")
    snapshot = read(tmp_path)
    assert (len(snapshot.results["f"]), snapshot.problems) == (1, ())
