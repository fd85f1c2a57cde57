import random

import pytest

from benchtui.formats.junit.format import Junit
from tests import support
from tests.benchtui.formats.junit import consoles as said
from tests.benchtui.formats.tools.reading import Reading, read, write
from tests.benchtui.formats.tools.test_consoles import CTEST, HEADER, QUIET, VERBOSE, told

MISMATCH = "AssertionError: 1 != 2"
BAD = ("UNITTEST", "OLD_UNITTEST", "QUIET_UNITTEST", "GOOGLETEST", "BRIEF", "SUGAR")
GOOD = ("GOOD_UNITTEST", "GOOD_GOOGLETEST", "GOOD_SUGAR")


def test_unittest(tmp_path):
    found = read(tmp_path / "a.log", said.UNITTEST)
    assert [test[1:] for test in told(found)] == [
        ("test_add", "passed", None),
        ("test_doc", "failed", MISMATCH),
        ("test_gpu", "skipped", "no GPU"),
        ("test_known", "skipped", "expected failure"),
        ("test_loud", "passed", None),
        ("test_lucky", "failed", "unexpected success"),
        ("test_sub", "failed", MISMATCH),
    ]
    assert (found.run.labels, found.run.seconds) == ({"tool": "unittest", "suite": "t.Math"}, 0.25)
    assert found.run.checks[0].detail()[0].text.endswith(MISMATCH)


def test_unittest_before_python_3_11(tmp_path):
    assert told(read(tmp_path / "a.log", said.OLD_UNITTEST)) == [
        ("t.Math", "test_add", "passed", None),
        (None, "setUpClass (t.Gpu)", "failed", "OSError: no device"),
        ("t.Math", "test_sub", "failed", MISMATCH),
    ]


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        (said.QUIET_UNITTEST, ("t.Math", "test_doc", "failed", MISMATCH)),
        (said.BRIEF, ("Conv", "Pad", "failed", "t.cc:3 Too far")),
        (said.SUGAR, ("t.test_x.TestConv", "test_b[1.5]", "failed", "ValueError: bad shape")),
    ],
    ids=["unittest", "googletest", "sugar"],
)
@pytest.mark.parametrize("before", ["", "building\n" * 20_000], ids=["alone", "after a build"])
def test_a_quiet_console_names_its_failures_and_counts_the_rest(tmp_path, text, failure, before):
    found = read(tmp_path / "a.log", before + text)
    assert (told(found)[0], sorted(found.verdicts)) == (failure, ["failed", "passed", "skipped"])


def test_googletest_joins_its_report(tmp_path):
    console, report = (
        read(tmp_path / "a.log", said.GOOGLETEST),
        read(tmp_path / "a.xml", said.GOOGLETEST_REPORT),
    )
    assert (told(console), console.run.labels) == (told(report), report.run.labels)
    assert Reading(tmp_path).run.id == report.run.id


def test_one_failed_repetition_fails_a_googletest(tmp_path):
    text = "".join(
        said.googletest(("Conv.Pad", at != 2), main=f"Repeating all tests (iteration {at}) . . .\n\n")
        for at in (1, 2, 3)
    )
    found = read(tmp_path / "a.log", text)
    assert (found.verdicts, found.run.status) == (["failed"], "failed")


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        (
            "[==========] Running tests.\n[ RUN      ] A.b\n[       OK ] A.b\n"
            "[==========] 1 tests ran.\n[  PASSED  ] 1 tests.",
            ["passed"],
        ),
        ("[ RUN      ] A.b\n[       OK ] A.b\n" + said.unittest_totals(1, "OK"), ["passed"]),
        (said.GOOD_GOOGLETEST.replace("said", "Running main() from gtest_main.cc\n"), ["passed"] * 2),
        ("..      [100%]\n", ["passed"] * 2),
        (said.unittest_totals(0, "NO TESTS RAN"), []),
    ],
    ids=["TFLite Micro", "absltest", "death test", "pytest -qq", "no tests"],
)
def test_other_ends(tmp_path, text, verdicts):
    found = read(tmp_path / "a.log", text)
    assert (found.verdicts, found.run.status) == (verdicts, "finished")


@pytest.mark.parametrize(
    "text",
    [
        "Running main() from gtest_main.cc\nConv.\n  Pad\n",
        "ERROR: load (model.bin)\nfetch (a.b) ... ok\nOK\n",
        " ERRORS ".center(80, "=") + "\nnone\n",
    ],
)
def test_what_ran_no_tests_is_no_test_run(tmp_path, text):
    assert Junit.name not in [run.format for run in read(tmp_path / "a.log", text).runs]


@pytest.mark.parametrize("start", ["[ RUN      ] Conv.test_pad\n", "test_pad (t.Conv) ... "])
@pytest.mark.parametrize(
    ("end", "verdicts", "status"),
    [("", [], "incomplete"), ("Segmentation fault (core dumped)\n", ["crashed"], "failed")],
)
def test_a_hang_or_a_crash_names_its_test(tmp_path, start, end, verdicts, status):
    found = read(tmp_path / "a.log", start + end)
    assert (found.verdicts, found.run.status, "test_pad" in found.run.note) == (verdicts, status, True)


@pytest.mark.parametrize("inner", BAD[:-1])
@pytest.mark.parametrize(
    ("outer", "place"),
    [
        (CTEST, "3 checks Passed\n"),
        (VERBOSE, "E   printed by the test\n"),
        (QUIET, "E   printed by the test\n"),
    ],
    ids=["ctest", "pytest", "pytest -q"],
)
def test_what_a_test_prints_is_no_run(tmp_path, outer, place, inner):
    found = read(tmp_path / "a.log", outer.replace(place, getattr(said, inner)))
    assert (len(found.runs), found.verdicts) == (1, read(tmp_path / "b.log", outer).verdicts)


def test_each_tool_in_a_log_is_a_run(tmp_path):
    texts = [".  [100%]\n", *(getattr(said, name) for name in (*BAD, *GOOD))]
    assert len(read(tmp_path / "a.log", "".join(texts)).runs) == len(texts)


@pytest.mark.parametrize(
    "lines",
    [
        "t.py::test_a [m] (i=1) SUBFAIL [100%]\nt.py::test_a PASSED [100%]\n{}[m] (i=1) SUBFAIL t.py::test_a - a",
        "t.py::test_a SUBFAILED[m] (i=1) [100%]\nt.py::test_a FAILED [100%]\n{}SUBFAILED[m] (i=1) t.py::test_a - a",
    ],
    ids=["pytest 8", "pytest 9"],
)
def test_a_failed_subtest_fails_its_test(tmp_path, lines):
    between = "== FAILURES ==\n__ test_a [m] (i=1) __\nE   assert 0\n== short test summary info ==\n"
    found = read(tmp_path / "a.log", said.pytest_session(lines.format(between), "1 failed"))
    assert told(found) == [("t", "test_a", "failed", "assert 0")]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (".\nERROR: Coverage failure: total of 5 is less than fail-under=9\n1 passed in 0.10s\n", "Coverage"),
        (
            said.pytest_session("t.py . [100%]\nFAIL Required test coverage of 9% not reached.", "1 passed"),
            "9%",
        ),
        (said.pytest_session("t.py .\nINTERNALERROR> boom", "1 passed"), "internal error"),
        (said.pytest_session("", "no tests ran") + "ERROR: file or directory not found: t\n", "not found: t"),
        ("ERROR: usage: pytest [options] [file_or_dir]\npytest: error: unrecognized arguments: -z\n", "-z"),
        ("ImportError while loading conftest '/w/conftest.py'.\nE   ImportError: x\n", "conftest"),
        ("Test project /w\nNo tests were found!!!\nErrors while running CTest\n", "Errors while"),
        ("Test project /w\nCMake Error at CTestTestfile.cmake:1:\n", "CMake Error"),
        (said.GOOD_GOOGLETEST.replace("[ RUN ", "t.cc:9: Failure\nno device\n[ RUN ", 1), "no device"),
    ],
    ids=range(9),
)
def test_the_runner_itself_fails(tmp_path, text, note):
    run = read(tmp_path / "a.log", text).run
    assert (run.status, run.failed_in, note in run.note) == ("failed", run.path, True)


@pytest.mark.parametrize("name", GOOD)
def test_a_cut_console_is_never_finished(tmp_path, name):
    text = getattr(said, name).rstrip()
    for cut in range(text.rindex("\n") + 2):
        write(tmp_path / f"{cut}.log", text[:cut])
    runs = Reading(tmp_path).runs
    assert runs
    assert all(run.status != "finished" for run in runs)
    assert read(tmp_path / "whole.log", text + "\n").run.status == "finished"


@pytest.mark.parametrize("name", [*BAD, *GOOD])
def test_a_console_read_in_chunks_equals_a_whole_read(tmp_path, name):
    def state(snapshot):
        checks = snapshot.checks
        columns = (checks.values(column, checks.rows) for column in ("check", "verdict", "message"))
        return {*zip(*columns, strict=True)}, [run.note for run in snapshot.runs_by_id.values() if run.size]

    data, path, written = getattr(said, name).encode(), tmp_path / "a.log", 0
    with support.watching(tmp_path, poll=0.01) as catalog:
        for cut in (*sorted(random.Random(3).sample(range(len(data)), 10)), len(data)):
            with path.open("ab") as stream:
                stream.write(data[written:cut])
            written, fresh = cut, state(support.read(path))
            support.wait_for(lambda fresh=fresh: state(catalog.state.snapshot) == fresh)


def test_damaged_consoles_never_break_the_reader(tmp_path):
    chance, lines = random.Random(4), (HEADER + "".join(getattr(said, name) for name in BAD)).split("\n")
    for number in range(200):
        picked = [line[: chance.choice([None, None, None, 25])] for line in chance.sample(lines, 60)]
        write(tmp_path / f"{number}.log", "\n".join(picked))
    assert not Reading(tmp_path).problem
