"""What the tools write today, and files that only look like theirs."""

import json
import random

import pytest
from pytest import approx

from benchtui.formats import all_formats
from benchtui.model import HARDWARE
from tests.benchtui.formats.tflm.reading import file_at
from tests.benchtui.formats.tools.reading import CORPUS, Reading, needs_corpus, read, write
from tests.benchtui.formats.tools.test_json_tools import (
    command,
    entry,
    google,
    hyperfine,
    lines,
    llama,
    session,
)
from tui.cli import main

HEADER = "name,iterations,real_time,cpu_time,time_unit,"
HEADER += "bytes_per_second,items_per_second,label,error_occurred,error_message"
GOOGLE_CSV = f"""2026-02-01T09:00:00+00:00
Running ./bin/kernels
Run on (4 X 3000 MHz CPU s)
Load Average: 0.10, 0.20, 0.30
git_commit: abc
{HEADER},"rms"
"conv/8",100,1,1,ms,,,,,,7
"conv/8",100,3,3,ms,,,,,,7
"conv/8_mean",2,2,2,ms,,,,,,7
"conv/8_stddev",2,1.4,1.4,ms,,,,,,0
"conv/8_cv",2,0.7,0.7,,,,,,,0
"conv_BigO",,22.5,22.6,N,,,,,,
"conv_RMS",,1e-11,1e-11,,,,,,,
"reduce_mean",500,910.5,909,ns,,,,,,7
"broken",,,,,,,,true,"no device, sorry"
"later",,,,,,,,false,"not here"
"""
TABLE = """ggml_cuda_init: found 1 CUDA devices:
  Device 0: Some GPU, compute capability 8.9, VMM: yes
| model      |     size | params | backend | ngl | fa | ot            |          test |           t/s |
| ---------- | -------: | -----: | ------- | --: | -: | ------------- | ------------: | ------------: |
| tiny Q4_0  | 2.00 GiB | 1.50 B | CUDA    |  99 |  1 | (up|down)=CPU |         pp512 | 900.25 ± 1.50 |
llama-bench: benchmark 2/2: starting
| tiny Q4_0  | 2.00 GiB | 1.50 B | CUDA    |  99 |  1 | none          | pp16+tg4 @ d8 |  50.00 ± 0.00 |

build: abc1234 (77)
"""


def second_schema(codes=(0, 0), **more):
    runs = [
        {"time_wall_clock": {"value": 1.0 + at, "unit": "second"}, "exit_code": c}
        for at, c in enumerate(codes)
    ]
    summary = {"time_wall_clock": {"count": 2, "mean": 1.5, "stddev": 0.7}, "instructions": {"mean": 9}}
    metadata = {"hyperfine_version": "2.0.0", "start_time": "2026-01-01T00:00:00Z"}
    result = {"command": "sleep 1", "measurements": runs, "summary": summary, **more}
    return json.dumps({"schema_version": 2, "metadata": metadata, "results": [result]}, indent=1)


def compare(tmp_path, base, new):
    return main(["compare", str(write(tmp_path / "base", base)), str(write(tmp_path / "new", new))])


def test_hyperfine_2_pairs_with_hyperfine_1(tmp_path):
    found = read(tmp_path / "2", second_schema((0, 3), name="nap", parameters={"n": {"value": "4"}}))
    (row,) = found.rows
    assert (row["command"], row["n"], row["time"], row["time.samples"]) == ("nap", 4, 1.5, (1, 2))
    assert (row["instructions"], found.run.started, found.verdicts) == (9, 1767225600, ["failed"])
    write(tmp_path / "1", hyperfine(command("nap", [1, 2], parameters={"n": "4"})))
    assert len(Reading(tmp_path).frames) == 1


def test_hyperfine_counts_each_way_of_failing(tmp_path):
    found = read(tmp_path / "h", hyperfine(command("a", [1] * 4, [0, 2, None, 2])))
    assert found.checks[0]["message"] == "2 of 4 runs ended with exit code 2, 1 with a signal"


@pytest.mark.parametrize("name", ["rms", "skipped", "big_o", "error_occurred"])
def test_a_google_counter_may_have_any_name(tmp_path, name):
    found = read(tmp_path / "g", google(entry("A", 5, "s", **{name: 2.0})))
    assert (found.column(name), found.column("real_time"), found.verdicts) == ([2], [5], ["passed"])


def test_google_csv(tmp_path):
    found = read(tmp_path / "g.csv", GOOGLE_CSV)
    assert found.column("benchmark") == ["conv/8", "reduce_mean", "broken", "later"]
    assert found.column("real_time") == [approx(2e-3), approx(910.5e-9), None, None]
    assert (found.verdicts, found.column("rms")[0]) == (["passed", "passed", "failed", "skipped"], 7)
    run = found.run
    assert (run.title, run.started, run.place[HARDWARE]) == ("kernels", 1769936400, "4 CPUs")
    assert (run.versions, run.status, found.problem) == ({"git_commit": "abc"}, "finished", "")


def test_google_csv_appended_to(tmp_path):
    found = read(tmp_path / "g.csv", GOOGLE_CSV * 2 + GOOGLE_CSV[: GOOGLE_CSV.index('"conv')])
    assert [run.status for run in found.runs] == ["finished", "finished", "incomplete"]
    assert (len(found.rows), found.problem) == (8, "")


@pytest.mark.parametrize(
    ("key", "values"),
    [("devices", ["auto", "none"]), ("repack", [True, False]), ("load_mode", ["auto", "mmap", "none"])],
)
def test_llama_bench_values_of_a_setting_are_configurations_of_one_run(tmp_path, key, values):
    found = read(tmp_path / "l", lines(*(llama(**{key: value}) for value in values)))
    assert (len(found.runs), found.column(key)[0], len({*found.column(key)})) == (1, None, len(values))


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"repack": True, "load_mode": "auto"}, 1),
        ({"n_gpu_layers": -1, "flash_attn": -1}, 1),
        ({"repack": False}, 2),
        ({"devices": "none"}, 2),
        ({"flash_attn": 1}, 2),
        ({"n_gpu_layers": 10}, 2),
    ],
)
def test_llama_bench_pairs_across_new_defaults_only(tmp_path, changes, status):
    old = llama(n_gpu_layers=99, samples_ts=[50, 50.5, 51, 50.2, 50.8])
    new = old | {"avg_ts": 10, "samples_ts": [9, 10, 11, 9.5, 10.5]} | changes
    assert compare(tmp_path, lines(old), lines(new)) == status


@pytest.mark.parametrize("sign", ["±", "Â±", "+/-"])
def test_llama_bench_markdown(tmp_path, sign):
    write(tmp_path / "out.md", TABLE.replace("±", sign))
    found = Reading(tmp_path)
    assert (found.column("test"), found.column("tps")) == (["pp512", "pp16+tg4 @ d8"], [900.25, 50])
    assert found.column("tps.sd") == [1.5, None]
    assert found.column("tensor_buft_overrides") == ["(up|down)=CPU", None]
    names = ("model", "model_size", "flash_attn", "build_commit")
    assert [found.rows[0][name] for name in names] == ["tiny Q4_0", 2**31, 1, "abc1234"]
    assert (found.run.status, found.run.place[HARDWARE], found.problem) == ("finished", "Some GPU", "")


def test_llama_bench_markdown_keeps_models_of_one_type_apart(tmp_path):
    *head, row = TABLE.splitlines(keepends=True)[:5]
    found = read(tmp_path / "l", "".join([*head, row, row, row.replace("2.00", "3.00")]))
    assert found.column("model") == [
        "tiny Q4_0 (2.00 GiB)",
        "tiny Q4_0 (2.00 GiB) #2",
        "tiny Q4_0 (3.00 GiB)",
    ]


def test_llama_bench_markdown_names_a_bad_row_and_divides_runs(tmp_path):
    found = read(tmp_path / "l", TABLE[: TABLE.index("build:")] + TABLE.replace("900.25", "fast"))
    assert [run.status for run in found.runs] == ["incomplete", "finished"]
    assert found.problem == "1 row left out, the first at line 13: t/s is not a number"


def swept(heading, *rows):
    """A table with one more setting, or none. A row is that setting's value and the rate."""
    cells = [(heading, "t/s"), *((value, f"{rate}.00 ± 0.10") for value, rate in rows)]
    starts = ["| model | backend |", *["| tiny Q4_0 | CPU |"] * len(rows)]
    return "".join(
        f"{start} {f'{value} |' if heading else ''} {'pp8' if at else 'test'} | {rate} |\n"
        for at, (start, (value, rate)) in enumerate(zip(starts, cells, strict=True))
    )


@pytest.mark.parametrize(
    ("heading", "default", "other", "build"),
    [
        ("rpk", 1, 0, 9900),
        ("n_ubatch", 512, 64, 9900),
        ("type_k", "f16", "q8_0", 9900),
        ("fa", 0, 1, 5000),
        ("fa", -1, 0, 9900),
    ],
)
@pytest.mark.parametrize(("rate", "status"), [(400, 0), (200, 1)])
def test_llama_bench_omitted_setting_pairs_with_its_default(
    tmp_path, heading, default, other, build, rate, status
):
    end = f"\nbuild: abc1234 ({build})\n"
    base, new = swept("", ("", 400)), swept(heading, (other, 100), (default, rate))
    assert compare(tmp_path, base + end, new + end) == status


def llama_csv(*records):
    rows = [records[0], *(record.values() for record in records)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


LLAMA_LAYOUTS = {
    "jsonl": (lines(llama()), ""),
    "csv": (llama_csv(llama()), ""),
    "json": (json.dumps([llama()], indent=2)[:-2], "\n]\n"),
    "md": (swept("", ("", 400)), "\nbuild: abc1234 (77)\n"),
}
STDERR = """ggml_cuda_init: found 1 device, of 2 in all
  Device 0: Some GPU, compute capability 8.9
llama-bench: benchmark 1/2: starting
llama_model_loader: - kv 3: template str = {"a
.....
"""


@pytest.mark.parametrize(("rows", "end"), LLAMA_LAYOUTS.values(), ids=LLAMA_LAYOUTS)
def test_llama_bench_stderr_is_no_problem_but_its_errors_count(tmp_path, rows, end):
    found = read(tmp_path / "good", STDERR + rows + end + STDERR)
    assert (found.run.status, len(found.rows), found.problem) == ("finished", 1, "")
    bad = rows + "llama_bench: error: failed to run gen\n"
    found = read(tmp_path / "bad", bad)
    assert (found.run.status, found.run.note.removeprefix("llama_bench: "), found.problem) == (
        "failed",
        "error: failed to run gen",
        "",
    )
    assert main(["qa", str(tmp_path / "bad")]) == 1
    assert main(["qa", str(write(tmp_path / "mended", bad + rows + end))]) == 0


@needs_corpus
def test_llama_bench_markdown_samples():
    samples = CORPUS.parent / "samples"
    for name, facts in json.loads((samples / "expected.json").read_text()).items():
        if name.startswith("llama-bench-md/"):
            found = Reading(samples / name)
            assert (found.run.status, found.problem) == ("finished", "")
            assert {*facts["values"].values()} <= {*found.column("tps")}


def nested(text):
    return lines({"watts": 40, "raw": json.loads(text)})


LOOK_ALIKES = {
    "summary.csv": "model,n_prompt,n_gen,avg_ts,build_commit\nbig,0,128,5.1,abc\n",
    "named.jsonl": lines(llama(model="big")),
    "llama.jsonl": nested(json.dumps(llama())),
    "hyperfine.jsonl": nested(hyperfine(command("a", [1]))),
    "hyperfine2.jsonl": nested(second_schema()),
    "google.jsonl": nested(google(entry("A", 1))),
    "pytest.jsonl": nested(session(mean=1)),
    "lemonade.jsonl": nested(
        '{"models": [{"config": {"measurement_runs": 3}, "model": "m", "results": []}]}'
    ),
    "scenarios.json": '{"scenarios": [{"name": "a", "recipe": "x", "measurement_runs": 5}]}',
    "google.csv": f'board,{HEADER}\npi,"conv",1,1,1,ns,,,,,\n',
    "notes.md": f"# Results\n\n## On my GPU\n\n{TABLE}",
    "README.md": TABLE,
    "power.txt": TABLE.replace("t/s |", "t/s | watts |"),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_tool_claims_only_its_own_files(tmp_path, name):
    file = file_at(write(tmp_path / name, LOOK_ALIKES[name]))
    tools = ("llama-bench", "hyperfine", "google-benchmark", "pytest-benchmark", "lemonade-bench")
    assert [known.name for known in all_formats() if known.name in tools and known.claim(file)] == []


@pytest.mark.parametrize(
    "text",
    [
        second_schema(),
        hyperfine(command("a", [1]), command("b", [1])),
        google(entry("A", 1), entry("B", 1)),
        session(mean=1),
        json.dumps([llama(), llama(n_gen=1)], indent=1),
        TABLE.rstrip(),
    ],
    ids=["hyperfine 2", "hyperfine", "google", "pytest", "llama", "markdown"],
)
def test_a_file_cut_anywhere_is_never_a_finished_run(tmp_path, text):
    for size in {len(text) - 1, *random.Random(0).sample(range(len(text)), 100)}:
        write(tmp_path / f"{size}.out", text[:size])
    assert {run.status for run in Reading(tmp_path).runs} == {"incomplete"}
