"""Console output in each tool's own layout."""

DOUBLE, SINGLE = "=" * 70, "-" * 70


def explained(title, cause="AssertionError: 1 != 2"):
    return (
        f'{DOUBLE}\n{title}\n{SINGLE}\nTraceback (most recent call last):\n  File "t.py", line 3\n{cause}\n\n'
    )


def unittest_totals(count, closing):
    return f"{SINGLE}\nRan {count} tests in 0.250s\n\n{closing}\n"


UNITTEST = (
    """test_add (t.Math.test_add) ... ok
test_doc (t.Math.test_doc)
Adds things. ... FAIL
test_gpu (t.Math.test_gpu) ... skipped 'no GPU'
test_known (t.Math.test_known) ... expected failure
test_loud (t.Math.test_loud) ... step 1
ERROR
step 2ok
test_lucky (t.Math.test_lucky) ... unexpected success
test_sub (t.Math.test_sub) ...\x20
  test_sub (t.Math.test_sub) (i=1) ... FAIL
  test_sub (t.Math.test_sub) (i=2) ... FAIL

"""
    + explained("FAIL: test_doc (t.Math.test_doc)\nAdds things.")
    + explained("FAIL: test_sub (t.Math.test_sub) (i=1)")
    + explained("FAIL: test_sub (t.Math.test_sub) (i=2)")
    + f"{DOUBLE}\nUNEXPECTED SUCCESS: test_lucky (t.Math.test_lucky)\n"
    + unittest_totals(7, "FAILED (failures=3, skipped=1, expected failures=1, unexpected successes=1)")
)
OLD_UNITTEST = (
    "test_sub (t.Math) ... test_add (t.Math) ... ok\nERROR\n\n"
    + explained("ERROR: setUpClass (t.Gpu)", "OSError: no device")
    + explained("FAIL: test_sub (t.Math) (i=1)")
    + unittest_totals(2, "FAILED (failures=1, errors=1)")
)
QUIET_UNITTEST = (
    ".Fs\n" + explained("FAIL: test_doc (t.Math)") + unittest_totals(3, "FAILED (failures=1, skipped=1)")
)
GOOD_UNITTEST = "test_add (t.Math) ... ok\ntest_doc (t.Math) ... ok\n\n" + unittest_totals(2, "OK")


def googletest(*verdicts, note="", main="Running main() from gtest_main.cc\n"):
    """Each verdict is a test's name and whether it passes."""
    text = f"{main}{note}[==========] Running {len(verdicts)} tests from 1 test suite.\n"
    for name, passes in verdicts:
        result = (
            f"said[       OK ] {name}"
            if passes
            else f"t.cc:3: Failure\nToo far\n[  FAILED  ] {name}, where x = 1"
        )
        text += f"[ RUN      ] {name}\n{result} (0 ms)\n"
    failed = [f"[  FAILED  ] {name}\n" for name, passes in verdicts if not passes]
    text += f"[==========] {len(verdicts)} tests from 1 test suite ran. (250 ms total)\n"
    text += f"[  PASSED  ] {len(verdicts) - len(failed)} tests.\n"
    return text + (f"[  FAILED  ] {len(failed)} tests, listed below:\n{''.join(failed)}" if failed else "")


GOOGLETEST = googletest(("Conv.Pad", True), ("All/Gemm.Size/1", False))
GOOD_GOOGLETEST = googletest(("Conv.Pad", True), ("All/Gemm.Size/1", True))
GOOGLETEST_REPORT = """<testsuites name="AllTests"><testsuite>
<testcase classname="Conv" name="Pad"/>
<testcase classname="All/Gemm" name="Size/1"><failure message="t.cc:3&#10;Too far"/></testcase>
</testsuite></testsuites>"""
BRIEF = """Running main() from gtest_main.cc
t.cc:2: Skipped
no GPU
t.cc:3: Failure
Too far
[  FAILED  ] Conv.Pad (0 ms)
[==========] 3 tests from 1 test suite ran. (0 ms total)
[  PASSED  ] 1 test.
[  SKIPPED ] 1 test.
"""
SUGAR = """Test session starts (platform: linux, Python 3.12.1, pytest 8.4.2, pytest-sugar 1.1.1)
collected 3 items
\r
\r t/test_x.py ✓          33% ███▍      \r t/test_x.py ✓s         67% ██████▋\x20\x20\x20

―――――――― TestConv.test_b[1.5] ――――――――
E   ValueError: bad shape
\r
\r t/test_x.py ⨯         100% ██████████

Results (0.25s):
       1 passed
       1 failed
         - t/test_x.py:3 TestConv.test_b[1.5]
       1 skipped
"""
GOOD_SUGAR = (
    SUGAR[: SUGAR.index("\n\n―")].replace("3 items", "2 items") + "\nResults (0.25s):\n       1 passed\n"
)


def pytest_session(body, totals, python="3.12.1"):
    header = f"===== test session starts =====\nplatform linux -- Python {python}, pytest-8.4.2\n"
    return f"{header}{body}\n===== {totals} in 0.25s =====\n"
