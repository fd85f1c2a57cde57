import json
import os
import random
import subprocess
import sys
from collections import Counter

import pytest

from benchtui.analysis.checks.owed import qa_gate
from benchtui.analysis.checks.present import present_state
from benchtui.fields import Field
from tests import support
from tests.benchtui.formats.tools.reading import CORPUS, Reading, needs_corpus, read, write

HEADER = "===== test session starts =====\nrootdir: /work\ncollected 3 items\n\n"
FAILURES = """
===== FAILURES =====
_____ TestConv.test_b[8 x 8] _____
>   assert x
E   ValueError: bad shape
----- Captured stdout call -----
===== test session starts =====
t/test_inner.py::test_inner FAILED [100%]
===== 1 failed in 0.01s =====
E   printed by the test
===== short test summary info =====
FAILED t/test_x.py::TestConv::test_b[8 x 8] - ValueErr...
"""
TOTALS = "===== 1 failed, 1 passed, 1 skipped in 0.25s =====\n"
VERBOSE = f"""{HEADER}t/test_x.py::test_a RERUN [ 33%]
t/test_x.py::test_a PASSED [ 33%]
t/test_x.py::TestConv::test_b[8 x 8] FAILED [ 66%]
t/test_x.py::test_c SKIPPED (no GPU) [100%]
{FAILURES}{TOTALS}"""
TERSE = f"{HEADER}t/test_x.py .Fs [100%]\n{FAILURES}{TOTALS}"
QUIET = f".Fs [100%]\n{FAILURES}{TOTALS.strip('= ' + chr(10))}\n"
REPORT = """<testsuites><testsuite name="pytest" tests="3">
<testcase classname="t.test_x" name="test_a"/>
<testcase classname="t.test_x.TestConv" name="test_b[8 x 8]"><failure message="ValueError: bad shape"/></testcase>
<testcase classname="t.test_x" name="test_c"><skipped message="no GPU"/></testcase>
</testsuite></testsuites>"""
STACK = """Fatal Python error: Aborted

Current thread 0x1 (most recent call first):
  File "/work/t/test_x.py", line 8 in test_c
  File "/lib/_pytest/python.py", line 1 in pytest_pyfunc_call
"""
CTEST = """Test project /work/build
    Start 1: gemm f16
    Start 2: pool
1/4 Test #2: pool .......***Exception: SegFault  0.02 sec
    Start 3: flaky
2/4 Test #1: gemm f16 ...***Failed    0.05 sec
3 checks Passed
error: 0.5 > 0.01

    Test #3: flaky ......***Timeout   1.00 sec
    Start 3: flaky
3/4 Test #3: flaky ......   Passed    0.32 sec
    Start 4: old
4/4 Test #4: old ........***Not Run (Disabled)   0.00 sec

33% tests passed, 2 tests failed out of 3

Total Test time (real) =   1.50 sec

The following tests FAILED:
\t  1 - gemm f16 (Failed)    unit
\t  2 - pool (SEGFAULT)
"""
CTEST_REPORT = """<testsuite>
<testcase name="gemm f16" classname="gemm f16" status="fail"><system-out>error: 0.5</system-out></testcase>
<testcase name="pool" classname="pool" status="fail"><system-out>starting</system-out></testcase>
<testcase name="flaky" classname="flaky" status="run"/><testcase name="old" classname="old" status="disabled"/>
</testsuite>"""


def told(found):
    return [(c.get("suite"), c["check"], c["verdict"], c.get("message")) for c in found.checks]


def reruns(found):
    frame = found.snapshot.checks
    return [count or 0 for count in frame.values(Field.RERUNS, frame.rows)]


def naming(console, report):
    return console.replace("===== short", f"- generated xml file: {report} -\n===== short")


def test_a_console_gives_the_checks_of_its_report(tmp_path):
    console, report = read(tmp_path / "a.log", VERBOSE), read(tmp_path / "b.xml", REPORT)
    assert told(console) == told(report)
    assert (console.run.labels, console.run.status) == (report.run.labels, "failed")
    assert (console.run.seconds, reruns(console)) == (0.25, [1, 0, 0])
    (text,) = (section.text for section in console.run.checks[0].detail())
    assert text.startswith("_____ TestConv")
    assert text.endswith("printed by the test")


@pytest.mark.parametrize("text", [TERSE, QUIET], ids=["terse", "quiet"])
def test_tests_that_are_not_named_are_counted(tmp_path, text):
    found = read(tmp_path / "a.log", text)
    assert found.verdicts == ["failed", "passed", "skipped"]
    assert told(found)[0] == ("t.test_x.TestConv", "test_b[8 x 8]", "failed", "ValueError: bad shape")
    assert "2 tests" in found.run.coverage


@pytest.mark.parametrize(
    ("progress", "bad"),
    [
        (HEADER + "t/test_x.py::test_a PASSED [ 50%]\nt/test_x.py::test_c ", [("t.test_x", "test_c")]),
        (HEADER + "test_x.py::test_c ", [("t.test_x", "test_c")]),
        (HEADER + "t/test_x.py .F", [("t.test_x", "test_c"), ("t.test_x", "unnamed test 2")]),
        (HEADER + "t/test_x.py::test_c \n===== 1 passed in 0.10s =====\n", [("t.test_x", "test_c")]),
        ("..", [("test_x", "test_c")]),
        ("", []),
    ],
    ids=["verbose", "below the root", "terse", "false totals", "quiet", "quiet, at once"],
)
def test_a_crash_is_seen(tmp_path, progress, bad):
    found = read(tmp_path / "a.log", progress + STACK)
    assert [test[:2] for test in told(found) if test[2] != "passed"] == bad
    assert (found.run.status, "crashed" in found.run.note, found.run.may_continue) == ("failed", True, False)


def test_the_death_of_a_child_process_is_no_crash(tmp_path):
    found = read(tmp_path / "a.log", f"{HEADER}t/test_x.py::test_c {STACK}PASSED\n== 1 passed in 1.00s ==\n")
    assert (found.verdicts, found.run.status) == (["passed"], "finished")


@pytest.mark.parametrize("why", ["KeyboardInterrupt", "_pytest.outcomes.Exit: no GPU"])
def test_an_interrupted_run_is_unfinished_despite_its_totals(tmp_path, why):
    found = read(tmp_path / "a.log", f"{HEADER}t/test_x.py .\n!!!! {why} !!!!\n== 1 passed in 1.00s ==\n")
    assert (found.verdicts, found.run.status) == (["passed"], "incomplete")


def test_ctest(tmp_path):
    found = read(tmp_path / "a.log", CTEST)
    assert [test[1:] for test in told(found)] == [
        ("pool", "failed", "Exception: SegFault"),
        ("gemm f16", "failed", "error: 0.5 > 0.01"),
        ("flaky", "passed", None),
        ("old", "skipped", "disabled"),
    ]
    assert (reruns(found), found.run.seconds) == ([0, 0, 1, 0], 1.5)
    assert found.run.checks[1].detail()[0].text.endswith("0.05 sec\n3 checks Passed\nerror: 0.5 > 0.01")


def test_the_end_of_a_ctest_log_still_has_every_failure(tmp_path):
    assert read(tmp_path / "a.log", CTEST[CTEST.index("3/4") :]).verdicts.count("failed") == 2


@pytest.mark.parametrize("inner", [VERBOSE, CTEST.replace("/work", "/inner")], ids=["pytest", "ctest"])
def test_what_a_test_of_ctest_prints_is_no_run(tmp_path, inner):
    assert read(tmp_path / "a.log", CTEST.replace("3 checks", inner)).verdicts.count("failed") == 2


def test_each_start_is_a_run(tmp_path):
    killed = HEADER + "t/test_x.py::test_a "
    found = read(tmp_path / "api.log", "building\n" * 2000 + CTEST + killed + VERBOSE + QUIET)
    assert [(run.name, run.status) for run in found.runs] == [
        ("api.log", "failed"),
        ("api.log#2", "incomplete"),
        ("api.log#3", "failed"),
        ("api.log#4", "failed"),
    ]


@pytest.mark.parametrize("text", [VERBOSE, CTEST], ids=["pytest", "ctest"])
def test_a_console_as_a_ci_system_saves_it(tmp_path, text):
    saved = "".join(f"2026-01-01T00:00:00.1Z \x1b[1m{line}\x1b[0m\r\n" for line in text.splitlines())
    assert told(read(tmp_path / "a.log", saved.encode("utf-16"))) == told(read(tmp_path / "b.log", text))


@pytest.mark.parametrize(
    "text", [json.dumps({"log": VERBOSE}), "2 errors in 0.50s\n", "Test project notes\n"]
)
def test_other_files_are_not_claimed(tmp_path, text):
    write(tmp_path / "a.log", text)
    assert not Reading(tmp_path).runs


def test_absurd_totals_are_refused(tmp_path):
    assert "limit" in read(tmp_path / "a.log", HEADER + "== 99999999999 passed in 1.00s ==\n").problem


@pytest.mark.parametrize("text", [VERBOSE, TERSE, QUIET, CTEST], ids=["verbose", "terse", "quiet", "ctest"])
def test_a_growing_console_reads_as_a_fresh_one_and_never_passes_early(tmp_path, text):
    def state(snapshot):
        checks = snapshot.checks
        rows = zip(
            *(checks.values(name, checks.rows) for name in ("check", "verdict", "message")), strict=True
        )
        return Counter(rows), [run.note for run in snapshot.runs_by_id.values()]

    path, written = tmp_path / "a.log", 0
    with support.watching(tmp_path, poll=0.01) as catalog:
        for cut in (*sorted(random.Random(1).sample(range(len(text)), 12)), len(text)):
            with path.open("a") as stream:
                stream.write(text[written:cut])
            written, fresh = cut, support.read(path)
            assert all(run.status != "finished" for run in fresh.runs_by_id.values())
            support.wait_for(lambda fresh=fresh: state(catalog.state.snapshot) == state(fresh))


def test_a_run_that_is_in_its_first_test_says_so(tmp_path):
    run = read(tmp_path / "a.log", HEADER + "t/test_x.py::test_a ").run
    assert (run.labels["suite"], run.status) == ("t.test_x", "incomplete")
    assert run.note.endswith("in test_a")


def test_marks_count_before_their_line_ends(tmp_path):
    found = read(tmp_path / "a.log", HEADER + "t/test_x.py ..F")
    assert (found.verdicts, found.run.may_continue) == (["passed", "passed", "failed"], True)


def test_damaged_consoles_never_break_the_reader(tmp_path):
    chance, lines = random.Random(2), (VERBOSE + TERSE + QUIET + STACK + CTEST).split("\n")
    for number in range(150):
        picked = [line[: chance.choice([None, None, None, 25])] for line in chance.sample(lines, 40)]
        write(tmp_path / f"{number}.log", "\n".join(picked))
    found = Reading(tmp_path)
    assert len(found.runs) > 150
    assert not found.problem


@pytest.mark.parametrize(
    ("console", "text", "report"),
    [
        ("n1/out.log", naming(VERBOSE, "/gone/api.xml"), "n1/api.xml"),
        ("n1/logs/out.log", naming(TERSE, "/gone/xml/api.xml"), "n1/xml/api.xml"),
        ("n1/out.log", QUIET, "n1/junit.xml"),
        ("n1/api.log", naming(TERSE, "/gone/junit.xml"), "n1/api.xml"),
    ],
    ids=["beside", "near", "quiet", "renamed"],
)
def test_a_console_and_its_report_are_one_run(tmp_path, console, text, report):
    alone = read(tmp_path / report, REPORT)
    os.utime(write(tmp_path / console, text), (1.6e9, 1.6e9))
    found = Reading(tmp_path)
    assert (found.run.id, found.facts) == (alone.run.id, alone.facts)
    assert [section.title for section in found.run.checks[0].detail()] == ["Failure", "Console"]


def test_a_ctest_console_says_how_the_tests_of_its_report_ended(tmp_path):
    write(tmp_path / "ctest.log", CTEST)
    write(tmp_path / "junit.xml", CTEST_REPORT)
    found = Reading(tmp_path)
    assert [test[3] for test in told(found)] == ["error: 0.5", "Exception: SegFault", None, "disabled"]
    assert reruns(found) == [0, 0, 1, 0]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "t/test_x.py::test_c " + STACK,
        VERBOSE[: VERBOSE.index("===== short")],
        naming(VERBOSE.replace("test_b", "test_other"), "/work/junit.xml"),
    ],
    ids=["crashed", "running", "other tests"],
)
def test_a_report_left_by_another_run_hides_no_console(tmp_path, text):
    write(tmp_path / "junit.xml", REPORT)
    write(tmp_path / "pytest.log", text)
    assert len(Reading(tmp_path).runs) == 2


def test_of_the_consoles_that_name_a_report_the_one_that_wrote_it_last_has_it(tmp_path):
    write(tmp_path / "junit.xml", REPORT)
    os.utime(write(tmp_path / "mon.log", naming(VERBOSE, "/work/junit.xml")), (1.6e9, 1.6e9))
    write(tmp_path / "tue.log", naming(VERBOSE, "/work/junit.xml"))
    assert [os.path.basename(run.id) for run in Reading(tmp_path).runs] == ["junit.xml", "mon.log"]


def test_a_report_joins_its_console_and_leaves_it_again(tmp_path):
    console = write(tmp_path / "pytest.log", naming(VERBOSE, "/work/junit.xml"))
    with support.watching(tmp_path, poll=0.01) as catalog:

        def shows(path):
            snapshot = catalog.state.snapshot
            return [*snapshot.runs_by_id] == [str(path)] and len(snapshot.checks) == 3

        report = write(tmp_path / "junit.xml", REPORT)
        support.wait_for(lambda: shows(report))
        report.unlink()
        support.wait_for(lambda: shows(console))


@pytest.mark.parametrize(
    ("line", "owner"),
    [
        ("Running flip 1 times (each time with a batch size of 3 images)", "rpp"),
        ("AllocateTensors() failed", "tflm"),
    ],
)
def test_a_log_goes_to_the_program_under_test_once_that_speaks(tmp_path, line, owner):
    path = write(tmp_path / "a.log", "Test project /work\n    Start 1: all\n" + "1: building\n" * 2000)
    with support.watching(tmp_path, poll=0.01) as catalog:

        def formats():
            files = catalog.state.snapshot.files
            return files.values("format", files.rows)

        assert formats() == ["junit"]
        with path.open("a") as stream:
            stream.write(f"1: {line}\n")
        support.wait_for(lambda: formats() == [owner])


def test_the_installed_pytest_names_its_tests_alike_in_both(tmp_path):
    source = """import pytest
@pytest.mark.parametrize("x", ["a b", "a::b", "[1] - [2]", "1.5"])
def test_p(x): print("it PASSED"); assert x == "a b"
def test_missing(nothing): pass
class TestOuter:
    class TestInner:
        @pytest.mark.xfail(reason="bug")
        def test_x(self): assert 0
"""
    write(tmp_path / "t" / "test_x.py", source)
    command = [sys.executable, "-m", "pytest", "-vs", "--junitxml=junit.xml", "t"]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False)
    console, report = read(tmp_path / "pytest.log", done.stdout), Reading(tmp_path / "junit.xml")
    assert [test[:3] for test in told(console)] == [test[:3] for test in told(report)]
    assert told(console)[-2:] == told(report)[-2:]
    assert Reading(tmp_path).run.id == report.run.id


@needs_corpus
def test_the_shared_samples():
    samples = CORPUS.parent / "samples"
    expected = json.loads((samples / "expected.json").read_text())
    for path in samples.glob("*test-console/*"):
        found, facts = Reading(path), expected[f"{path.parent.name}/{path.name}"]
        totals = Counter("bad" if verdict in ("failed", "crashed") else verdict for verdict in found.verdicts)
        assert (totals, found.run.status != "incomplete" and not found.run.failed_in) == (
            +Counter(facts["totals"]),
            facts["finished"],
        ), path


@pytest.mark.parametrize("text", [VERBOSE, CTEST], ids=["pytest", "ctest"])
def test_other_spaces_and_line_ends(tmp_path, text):
    copied = text.replace("\n", "  \n").replace(" passed", "\xa0passed")
    assert read(tmp_path / "a.log", copied).facts == read(tmp_path / "b.log", text).facts
    assert "CR alone" in read(tmp_path / "c.log", text.replace("\n", "\r")).problem


def passing(*files, test=""):
    lines = "".join(f"{file}{test or ' .'} [100%]\n" for file in files)
    return f"{HEADER}{lines}== {len(files)} passed in 1.00s ==\n"


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (HEADER + "t/test_x.py .F" + STACK, passing("t/test_x.py", "t/test_y.py", test="::test_a PASSED"), 0),
        (HEADER + "t/test_x.py::test_a ", passing("t/test_x.py", "t/test_y.py", test="::test_a PASSED"), 0),
        (TERSE, passing("t/test_x.py"), 0),
        (HEADER + "t/test_x.py .F" + STACK, passing("t/test_y.py"), 1),
        (TERSE, passing("t/test_y.py", "t/test_z.py"), 1),
        (QUIET, ". [100%]\n1 passed in 1.00s\n", 0),
    ],
    ids=["crashed", "killed", "fixed", "crashed elsewhere", "failed elsewhere", "suite unknown"],
)
def test_only_a_run_of_the_same_suite_clears_a_bad_run_of_its_night(tmp_path, first, second, status):
    os.utime(write(tmp_path / "mon" / "pytest.log", first), (1.7e9 - 3600,) * 2)
    write(tmp_path / "tue" / "pytest.log", second)
    assert qa_gate(present_state(support.read(tmp_path))).status() == status
