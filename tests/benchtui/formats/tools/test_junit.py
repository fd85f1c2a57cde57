import pytest

from benchtui.fields import Field
from tests.benchtui.formats.tools.reading import Reading, read, write


def outcomes(found):
    frame = found.snapshot.checks
    reruns = [count or 0 for count in frame.values(Field.RERUNS, frame.rows)]
    return [(c["check"], c["verdict"], count) for c, count in zip(found.checks, reruns, strict=True)]


def suite(*cases):
    return '<?xml version="1.0"?>\n<testsuite name="s" tests="99">\n' + "\n".join(cases) + "\n</testsuite>"


def case(inside="", attributes=""):
    return f'<testcase classname="c" name="t" time="0." {attributes}>{inside}</testcase>'


@pytest.mark.parametrize(
    ("text", "verdict", "message"),
    [
        (case(), "passed", None),
        (case('<failure message="a&#10;b"/><failure>c</failure>'), "failed", "a b; c"),
        (case('<error message="#x1B[31m[red]#x1B[0m"/>'), "failed", "[red]"),
        (case('<failure message=""/><system-out>why</system-out>'), "failed", "why"),
        (case('<skipped type="pytest.xfail" message="bug"/>'), "skipped", "expected failure: bug"),
        (case("", 'status="disabled"'), "skipped", "disabled"),
        (case("", 'status="notrun" result="suppressed"'), "skipped", "disabled"),
        (
            case('<skipped message="Unable to find executable"/>', 'status="notrun"'),
            "failed",
            "Unable to find executable",
        ),
    ],
)
def test_verdicts(tmp_path, text, verdict, message):
    found = read(tmp_path / "r.xml", suite(text))
    assert [(c["verdict"], c.get("message"), c["line"]) for c in found.checks] == [(verdict, message, 3)]
    assert found.run.status == ("failed" if verdict == "failed" else "finished")
    assert found.run.detail()[-1].rows == [["c", "t", verdict, 0]]


def test_numeric_properties_are_results(tmp_path):
    inside = '<properties><property name="diff" value="0.5"/><property name="who" value="x"/></properties>'
    assert read(tmp_path / "r.xml", suite(case(inside), case())).column("diff") == [0.5]


@pytest.mark.parametrize(("root", "seconds"), [("<testsuites>", 5), ('<testsuites time="3.5">', 3.5)])
def test_a_run_took_as_long_as_all_its_suites(tmp_path, root, seconds):
    suites = f'<testsuite time="2">{case()}</testsuite><testsuite time="3"><testsuite time="1"/></testsuite>'
    assert read(tmp_path / "r.xml", f"{root}{suites}</testsuites>").run.seconds == seconds


def test_a_file_cut_anywhere_keeps_its_whole_cases(tmp_path):
    text = suite(case("<failure><![CDATA[é]]></failure>"), case())
    for cut in range(text.index("<testcase"), len(text), 3):
        found = read(tmp_path / "r.xml", text[:cut])
        assert (found.run.status, len(found.checks)) == ("incomplete", text[:cut].count("</testcase>"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]><testsuite>&e;</testsuite>', "entities"),
        ("<testsuite>" + "<a>" * 200, "nested deeper"),
        (suite(case(), "<a></b>"), "not valid XML: mismatched tag: line 4"),
    ],
)
def test_problems_name_the_cause(tmp_path, text, cause):
    found = read(tmp_path / "r.xml", text)
    assert cause in found.problem
    assert all(run.status != "finished" for run in found.runs)


def test_other_xml_is_not_claimed(tmp_path):
    assert read(tmp_path / "r.xml", "<site><testsuite/></site>").problem == "no known format"


def named(name, inside="", attributes="", suite="c"):
    return f'<testcase classname="{suite}" name="{name}" {attributes}>{inside}</testcase>'


def by_pytest(tests, *cases, name="pytest"):
    return f'<testsuites><testsuite name="{name}" tests="{tests}">{"".join(cases)}</testsuite></testsuites>'


@pytest.mark.parametrize(
    ("reason", "verdict"),
    [
        ("Insufficient resources", "failed"),
        ("A reason of a future version", "failed"),
        ("SKIP_RETURN_CODE=77", "skipped"),
        ("SKIP_REGULAR_EXPRESSION_MATCHED", "skipped"),
        ("Disabled", "skipped"),
    ],
)
def test_what_ctest_could_not_start_has_failed(tmp_path, reason, verdict):
    text = named("t", f'<skipped message="{reason}"/>', 'status="notrun"', suite="t")
    assert read(tmp_path / "r.xml", suite(text)).verdicts == [verdict]


@pytest.mark.parametrize("name", ["pytest", "renamed"])
@pytest.mark.parametrize(("last", "verdict"), [("", "passed"), ("<failure/>", "failed")])
def test_a_test_counts_once_by_its_last_attempt(tmp_path, name, last, verdict):
    found = read(
        tmp_path / "r.xml", by_pytest(2, named("a"), named("b"), named("a"), named("a", last), name=name)
    )
    assert outcomes(found) == [("b", "passed", 0), ("a", verdict, 2)]


def test_namesakes_are_no_attempts(tmp_path):
    failed = named("a", "<failure/>")
    assert read(tmp_path / "r.xml", by_pytest(2, named("a"), failed, name="jest")).verdicts == [
        "passed",
        "failed",
    ]
    assert read(tmp_path / "r.xml", by_pytest(1, failed, named("a"))).verdicts == ["failed", "passed"]
    assert outcomes(read(tmp_path / "r.xml", by_pytest(2, named("a"), named("a")))) == [("a", "passed", 0)]


def test_surefire_reruns(tmp_path):
    attempt = '<{0} message="again"><stackTrace>deep</stackTrace></{0}>'.format
    flaky = named("a", attempt("flakyFailure") + attempt("flakyError"))
    broken = named("b", '<error message="first"/>' + attempt("rerunError"))
    found = read(tmp_path / "TEST-c.xml", suite(flaky, broken))
    assert outcomes(found) == [("a", "passed", 2), ("b", "failed", 1)]
    assert found.checks[1]["message"] == "first"
    assert [section.text for section in found.run.checks[1].detail()] == ["first", "again", "deep"]


def test_a_nameless_case_is_an_interruption(tmp_path):
    found = read(tmp_path / "r.xml", by_pytest(1, named("a"), '<testcase time="0.000"/>'))
    assert (found.verdicts, found.run.status, found.run.note) == (["passed"], "incomplete", "interrupted")


@pytest.mark.parametrize("tag", ["error", "failure"])
def test_an_error_of_the_suite_itself_is_a_failure(tmp_path, tag):
    found = read(tmp_path / "r.xml", suite(case(), f'<{tag} message="no device">trace</{tag}>', named("u")))
    assert outcomes(found) == [("t", "passed", 0), ("s", "failed", 0), ("u", "passed", 0)]
    assert found.run.labels["suite"] == "c"
    assert found.run.checks[0].detail()[0].text == "no device\n\ntrace"


@pytest.mark.parametrize(
    "name", ["junit.xml", "TEST-a.B.xml", "junit-py311.xml", "api.junit.xml", "results.xml"]
)
def test_a_file_named_as_a_report_is_a_problem_until_it_is_whole(tmp_path, name):
    text = suite(case())
    for content in (*(text[:cut] for cut in range(0, len(text), 7)), "\n", "\0" * 4096, "Not Found"):
        found = read(tmp_path / name, content)
        assert Reading(tmp_path).problem == found.problem != ""
    assert not read(tmp_path / name, text).problem


@pytest.mark.parametrize(
    ("name", "text"), [("pom.xml", ""), ("junit.xml", "<project/>"), ("test-data.xml", "")]
)
def test_other_names_and_other_roots_are_passed_over(tmp_path, name, text):
    write(tmp_path / name, text)
    assert not Reading(tmp_path).problem


def test_a_run_spans_its_dated_suites(tmp_path):
    dated = '<testsuite timestamp="2026-01-01T00:{}:00Z" time="{}"/>'.format
    run = read(tmp_path / "r.xml", f"<testsuites>{dated('01', '1,200.5')}{dated('00', 90)}</testsuites>").run
    assert (run.started, run.seconds) == (1767225600, 1260.5)


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        ("<error>java.io.IOException: full\n\tat c.{0}(C.java:1)</error>", "java.io.IOException: full"),
        ("<error>Traceback (most recent call last):\n  in {0}\nOSError: full</error>", "OSError: full"),
        ('<failure message="&lt;Model at 0x7f00000{0}&gt; is None"/>', "<Model> is None"),
        ('<failure message="Failed"/><system-out>running {0}\nerror: full\nbye</system-out>', "error: full"),
        (
            '<error message="failed on setup with &quot;file t.py, {0}&quot;">{0}\nE   no fixture\n&gt; x</error>',
            'failed on setup with "no fixture"',
        ),
        (
            '<error message="collection failure">' + "{0}\n" * 20_000 + "E   ImportError: x</error>",
            "collection failure: ImportError: x",
        ),
    ],
    ids=range(6),
)
def test_tests_that_share_an_error_share_a_message(tmp_path, inside, message):
    found = read(tmp_path / "r.xml", suite(*(named(name, inside.format(name)) for name in "ab")))
    assert [check["message"] for check in found.checks] == [message] * 2


def test_a_failure_has_its_own_traceback_and_output(tmp_path):
    inside = '<failure message="no {0}">line 1\nE no {0}</failure><system-out>seed {0}</system-out>'
    found = read(tmp_path / "r.xml", suite(named("ok"), *(named(name, inside.format(name)) for name in "ab")))
    _, second = found.run.checks
    assert [section[:2] for section in second.detail()] == [
        ("Failure", "line 1\nE no b"),
        ("Output", "seed b"),
    ]
    write(tmp_path / "r.xml", suite())
    assert "has changed" in second.detail()[0].text


def test_generic_files_are_named_by_their_folders(tmp_path):
    names = {
        "mon/junit.xml": "mon",
        "tue/build/test-results/report.xml": "tue",
        "wed/api.xml": "api.xml",
        "thu/pytest.xml": "pytest.xml",
        "thu/ctest.xml": "ctest.xml",
    }
    expected = {str(write(tmp_path / path, suite(case()))): name for path, name in names.items()}
    assert {run.id: run.name for run in Reading(tmp_path).runs} == expected
