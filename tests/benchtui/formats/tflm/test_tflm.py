import random

import pytest

from benchtui.catalog.once import read_once
from benchtui.demo.tflm import WAKE_WORD, capture_text, play
from benchtui.formats.base import Options
from benchtui.formats.tflm.format import Tflm
from benchtui.formats.tflm.inferences import MAX_EVENTS
from benchtui.formats.tflm.tracker import PART_INFERENCES
from benchtui.model import Status, Verdict
from benchtui.watch.roots import Root
from tests.benchtui.formats.tflm.reading import Capture, cells, section

OPERATORS = ("CONV_2D", "MAX_POOL_2D", "SOFTMAX")


def generic(**changes):
    return capture_text(random.Random(1), WAKE_WORD, **{"arena": 16_384, **changes})


def events(*ticks, tags=OPERATORS):
    return "".join(f"{tag} took {n} ticks (0 ms).\n" for tag, n in zip(tags, ticks, strict=False))


def csv(*ticks):
    return '"Event","Tag","Ticks"\n' + "".join(f"{i},{OPERATORS[i]},{n}\n" for i, n in enumerate(ticks))


def summary(*ticks, total=None):
    rows = "".join(f"{tag}, {n}\n" for tag, n in zip(OPERATORS, ticks, strict=False))
    footer = f'"total number of ticks", {sum(ticks) if total is None else total}\n'
    return f'"Unique Tag","Total ticks across all events with that tag."\n{rows}{footer}'


def allocator(head, tail):
    sizes = {"total": head + tail, "head": head, "tail": tail}
    return "".join(f"[RecordingMicroAllocator] Arena allocation {k} {n} bytes\n" for k, n in sizes.items())


KEYWORD = (
    "InitializeKeywordRunner took 50 ticks (0 ms).\n\nKeywordRunNIerations(1) took 60 ticks (0 ms)\n"
    f"{events(10, 20, 30)}\nKeywordRunNIerations(10) took 580 ticks (0 ms)\n\n{allocator(100, 200)}"
)
THREE_VIEWS = "".join(events(n, 2, 3) + csv(n, 2, 3) + summary(n, 2, 3) for n in (10, 20))
TOO_SMALL = "Failed to resize buffer. Requested: 900, available 600, missing: 300\nAllocateTensors() failed\n"


@pytest.fixture
def read(tmp_path_factory):
    def read(text, tick_rate=None):
        return Capture(tmp_path_factory.mktemp("log") / "board.txt", tick_rate).append(text)

    return read


def test_a_generic_run_is_one_result_with_its_build_and_memory(read):
    (run,) = read(generic()).runs
    (row,), (check,) = run.results, run.checks
    assert (run.status, check.verdict, run.may_continue, run.note) == (
        Status.FINISHED,
        Verdict.PASSED,
        False,
        "",
    )
    assert check.labels == {
        "model": "synthetic_wake_word",
        "target": "demo_board",
        "arch": "cortex-m55",
        "optimisation": "cmsis_nn -O2",
    }
    assert (row.metrics["arena"].value, row.metrics["headroom"].value) == (8_496, 16_384 - 8_496)
    assert row.metrics["ticks"].value == sum(ticks for (ticks,) in cells(section(run, "Layers"), "ticks"))
    assert "time" not in row.metrics
    assert section(run, "Operators").bar == "share"
    assert sum(share for (share,) in cells(section(run, "Operators"), "share")) == pytest.approx(100)


def test_a_tick_rate_adds_the_time(read):
    assert read(events(100, 200, 700), tick_rate=2000).values("time") == [0.5]


def test_a_model_name_folded_in_the_middle_is_joined(read):
    flag = '-DSTUFF="' + "x" * 44 + '" -DGENERIC_BENCHMARK_MODEL_NAME=long_name'
    text = f"Configured arena size = 9\nC++ compiler: g++\nFlags:\n\n{flag[:90]}\n{flag[90:]} \n-Wall\n"
    assert read(text).runs[0].labels["model"] == "long_name"


@pytest.mark.parametrize(
    ("text", "ticks"),
    [
        (THREE_VIEWS, [15, 25]),
        ("".join(csv(n, 2, 3) + events(n, 2, 3) for n in (10, 20)), [15, 25]),
        ("".join(summary(n, 2, 3) + events(n, 2, 3) for n in (10, 20)), [15, 25]),
        (csv(1, 2, 3) * 2, [6, 6]),
        (events(1, 2, 3) + csv(4, 5, 6), [6, 15]),
        (summary(1, 2, 3) * 2, [6, 6]),
        (f"{events(1, 2, 3)}heard: yes\n{events(4, 5, 6)}", [6, 15]),
        (events(1, 2, 3) + summary(1, 2, 3) + events(1, 2, 3) + events(4, 5, 6), [6, 15]),
        (events(1, 2, 3).replace(").", ")"), [6]),
        (events(-2, 1), [2**32 - 1]),
        (KEYWORD, [60, 580]),
    ],
)
def test_each_inference_is_counted_once(read, text, ticks):
    assert read(text).values("ticks") == ticks


@pytest.mark.parametrize(
    ("text", "ticks", "words", "suspect"),
    [
        (events(0, 0, 0) + summary(0, 0, 0), None, "no timer", False),
        (events(2**31, 2**31, 5) + summary(-(2**31), -(2**31), 5, total=5), 2**32 + 5, "wrapped", False),
        (events(1, 2, 3) + summary(9, 9, 9, total=6), 6, "stale tag summary", False),
        (summary(9, 9, 9, total=6), 6, "stale tag summary", False),
        (events(2**32 - 1, 2, 3), 5, "never ended", False),
        (events(1, 2) + summary(1, 2, 3), 3, "events are missing", True),
        (events(100, 60, 39, tags=("frame", *OPERATORS)), 199, "counted twice", True),
        (events(1, 2, 3) + events(4, 5, 6), 21, "may be 2 inferences", False),
        (f"{events(1, 2, 3)}next\n{events(4, 5)}", 9, "only 2 of the 3 events", True),
        ("KeywordRunNIerations(10) took -10 ticks (0 ms)\n", 2**32 - 10, "wrapped", False),
        (
            "KeywordRunNIerations(1) took 500000000 ticks (0 ms)\n"
            "KeywordRunNIerations(10) took 7 ticks (0 ms)\n",
            *(7, "probably wrapped", True),
        ),
    ],
)
def test_doubts_about_ticks_are_said_in_words(read, text, ticks, words, suspect):
    capture = read(text)
    row, run = capture.results[-1], capture.runs[0]
    assert capture.values("ticks")[-1] == ticks
    assert words in row.note and words in run.note and words in section(run, "Warnings").text
    assert bool(ticks and row.metrics["ticks"].suspect) == suspect


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (generic(arena=8_000), "arena too small by at least 496 bytes"),
        ("Failed to allocate temp memory. Requested: 9, available 2, missing: 7\n", "at least 7 bytes"),
        (
            "Didn't find op for builtin opcode 'TANH' version '2'. An older binary?\n",
            "missing operator: TANH",
        ),
        ("Model buffer (10 bytes) is too small for the model (10 bytes).\n", "model buffer of 10 bytes"),
        ("Node ADD (number 4) failed to invoke with status 1\nInvoke failed.\n", "layer 4 (ADD) failed"),
    ],
)
def test_a_failure_gives_its_cause_and_line(read, text, words):
    (run,) = read(text).runs
    (check,), (row,) = run.checks, run.results
    assert (run.status, check.verdict, row.placeholder) == (Status.FAILED, Verdict.FAILED, True)
    assert words in check.message and words in row.note
    assert text.split("\n")[check.line - 1].startswith(("Failed", "Didn't", "Model", "Node"))


def test_tables_of_the_2023_layout_give_shares_from_bytes_unless_garbled(read):
    text = (
        f"TfliteGetModel took 1 ticks (0 ms).\n\n{events(1, 2, 3)}\n[[ TABLE ]]: Arena\n"
        "Total    | 1000     | 100.0      | \nHead     | 930      | 93.0       | \n"
        "Tail     | 70    | 7.0 | \n\n"
        "[[ TABLE ]]: Allocations\nOperation data   | 6     | 1     | 1     | 1     | 0.1    | \n"
    )
    (run,) = read(text).runs
    assert cells(section(run, "Allocations"), "used", "share") == [(1, 0.1)]
    (run,) = read(text.encode().replace(b"1000     |", b"10000\xff\x7f|")).runs
    assert run.status is Status.FINISHED and "garbled" in run.note
    assert "arena" not in run.results[0].metrics and section(run, "Allocations") is None


def test_runs_of_all_kinds_share_a_file(read):
    capture = read(generic() + TOO_SMALL * 2 + KEYWORD * 2 + THREE_VIEWS + generic())
    verdicts = [run.checks[0].verdict for run in capture.runs]
    assert verdicts == ["passed", "failed", "failed", "passed", "passed", "unchecked", "passed"]
    assert len({run.id for run in capture.runs}) == 7


def test_each_model_of_an_application_keeps_its_own_arena(read):
    capture = read(summary(1, 2, 3) + allocator(10, 20) + summary(4, 5) + allocator(30, 40))
    assert (capture.values("ticks"), capture.values("arena")) == ([6, 9], [30, 70])
    assert len({row.labels["fingerprint"] for row in capture.results}) == 2


@pytest.mark.parametrize(
    "cut_at", ["Git status", "TARGET_ARCH", "Input CRC32", "SOFTMAX took", "Persistent |"]
)
def test_a_run_cut_by_a_reset_has_the_labels_of_the_run_after_it(read, cut_at):
    text = generic()
    cut, whole = read(f"{text[: text.index(cut_at)]}boot ROM 1.0{text}").runs
    assert (cut.status, cut.checks[0].verdict, cut.may_continue) == (Status.INCOMPLETE, "unchecked", False)
    assert (cut.labels, cut.checks[0].labels) == (whole.labels, whole.checks[0].labels)


def test_a_last_line_counts_only_where_it_is_plainly_whole(read):
    assert read(events(1, 2, 3).rstrip()).values("ticks") == [6]
    assert read(csv(1, 2, 30).rstrip()).values("ticks") == [3]
    assert read(generic().rstrip()).runs[0].status is Status.FINISHED
    too_small = TOO_SMALL.split("\n")[0]
    assert "300 bytes" in read(too_small).runs[0].note
    assert "no end yet" in read(too_small[:-1]).problem


@pytest.mark.parametrize("intruder", [b"wifi: connected", b"\x00\xff\xfe\x80", b"boot took 5 ms", b""])
@pytest.mark.parametrize(
    "text",
    [generic(), KEYWORD, THREE_VIEWS, "".join(f"{events(n, 2, 3)}next\n" for n in (1, 2, 3))],
    ids=["generic", "keyword", "three views", "application"],
)
def test_a_foreign_line_anywhere_changes_no_figure(read, text, intruder):
    expected = [row.metrics for row in read(text).results]
    lines = text.encode().split(b"\n")
    for at in range(max(len(lines) - 45, 0), len(lines)):
        damaged = read(b"\n".join([*lines[:at], intruder, *lines[at:]]))
        assert [row.metrics for row in damaged.results] == expected, at


def test_a_damaged_event_line_costs_that_line_and_is_flagged(read):
    (row,) = read(generic().replace("SOFTMAX took", "SOFTMAX to")).results
    assert row.labels["events"] == 3 and row.metrics["ticks"].suspect and "arena" in row.metrics
    assert read(THREE_VIEWS.replace("took 2 ticks", "took 2 t", 1)).values("ticks") == [15, 25]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("CONV_2D took lu ticks (77 ms).\n", "printf"),
        ("CONV_2D took 77 us\n", "microseconds"),
        (events(1, 2, 3).replace("\n", "\r"), "CR alone"),
        ('"Event","Tag","Ticks"\n', "no whole event"),
    ],
)
def test_a_recognised_log_that_yields_nothing_says_why(read, text, words):
    capture = read(text)
    assert not capture.runs and words in capture.problem


@pytest.mark.parametrize("text", ["", "the build took 5 minutes\n", '{"log": "Configured arena size = 5"}'])
def test_other_files_are_passed_over(read, text):
    assert not read(text).claimed


def test_a_telling_line_is_found_after_pages_of_boot_output(read):
    assert read("memtest: block ok\n" * 5000 + events(1, 2, 3)).values("ticks") == [6]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_trailing_blanks_change_nothing(read, encoding):
    text = generic() + KEYWORD + THREE_VIEWS
    padded = text.replace("\r", "").replace("\n", " \t\r\n")
    assert read(padded.encode(encoding)).results == read(text).results


@pytest.mark.parametrize("seed", range(12))
def test_any_cutting_into_appends_equals_one_read(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("benchtui.formats.tflm.tracker.PART_INFERENCES", 3)
    rng = random.Random(seed)
    logs = [
        generic(),
        generic(arena=8_000),
        KEYWORD,
        THREE_VIEWS * 2,
        TOO_SMALL,
        f"{events(1, 2, 3)}né\n" * 5,
    ]
    text = "".join(log[: rng.choice([None, rng.randrange(len(log))])] for log in rng.choices(logs, k=5))
    prefix = rng.choice(["", "\x1b[32m10:15:01.123 -> "])
    data = text.replace("\n", f"\n{prefix}").encode(rng.choice(["utf-8", "utf-16"]))
    grown = Capture(tmp_path / "uart.log")
    cuts = sorted(rng.choices(range(len(data)), k=80))
    for start, stop in zip([0, *cuts], [*cuts, len(data)], strict=True):
        grown.append(data[start:stop])
        if stop == len(data) or rng.random() < 0.1:
            assert grown.facts() == Capture(grown.path).read().facts()


def test_one_more_line_reports_only_the_run_that_it_changes(read):
    capture = read(generic() * 20 + events(1))
    assert list(capture.append(events(2)).last_pieces.values()) == capture.runs[-1:]


def test_an_endless_run_is_cut_into_parts_with_one_check(read):
    capture = read(allocator(10, 20) + csv(1, 2, 3) * (2 * PART_INFERENCES + 10))
    assert [row.labels["inference"] for row in capture.results] == [*range(1, 2 * PART_INFERENCES + 11)]
    assert set(capture.values("arena")) == {30}
    assert [len(run.checks) for run in capture.runs] == [0, 0, 1]
    (changed,) = capture.append(csv(4)).last_pieces.values()
    assert len(changed.results) == 11


def test_undivided_events_are_cut_at_the_profilers_limit(read):
    rows = read(events(1, 2, 3) * 2000).results
    assert [row.labels["events"] for row in rows] == [MAX_EVENTS, 6000 - MAX_EVENTS]
    assert all(row.metrics["ticks"].suspect for row in rows)


def test_the_demo_plays_a_failure_and_its_cure_into_the_catalog(tmp_path):
    assert 25 < sum(play(tmp_path, random.Random(0))) < 35
    snapshot, _ = read_once([Root(str(tmp_path))], [Tflm(Options(tick_rate=25e6))])
    checks, results = snapshot.checks, snapshot.results["tflm"]
    assert checks.values("verdict", checks.rows) == ["passed", "failed", "passed", "passed", "passed"]
    assert results.filled("time", results.rows).sum() == 4 and not snapshot.problems
