import pytest

from tests.benchtui.formats.tools.reading import read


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
