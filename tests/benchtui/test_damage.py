"""A gate on a passing pair, with its new side damaged, gives 0 only where docs/limits.md says so."""

import random

import pytest

from benchtui.watch.local import LocalMachine
from tests.samples import write_every_format
from tests.support import age

_RPP_VERDICTS = "".join(
    f"{name}_u8_Tensor_PKD3: PASSED\n" for name in ("brightness", "blend", "flip", "crop")
)
_MORE = {
    "pass.xml": '<testsuite name="s">\n<testcase name="a"/>\n<testcase name="b"/>\n</testsuite>\n',
    "QA_results.txt": f"{_RPP_VERDICTS}\nFinal Results of Tests:\n"
    "    - Total test cases including all subvariants REQUESTED = 4\n"
    "    - Total test cases including all subvariants PASSED = 4\n",
    "pytest.log": "=== test session starts ===\ncollected 2 items\n\nt.py::a PASSED [ 50%]\n"
    "t.py::b PASSED [100%]\n\n=== 2 passed in 0.01s ===\n",
    "own.csv": "case,latency_ms\na,10.5\nb,20.5\nc,30.5\n",
    "layers.log": "".join(f"CONV_2D took {ticks} ticks (0 ms).\n" for ticks in (900, 800, 700)),
}


def never(kept, lost):
    return not lost.strip()


def between_rows(kept, lost):
    return kept.endswith(b"\n") or lost.startswith(b"\n")


def in_a_last_cell(kept, lost):
    return b"," not in lost.partition(b"\n")[0] or between_rows(kept, lost)


# The file, its gate, which cuts cannot be seen, and how to flip its verdict or slow it down.
CASES = [
    (
        "bench.json",
        "compare",
        never,
        (b'20.5,\n        "min": 19.5,\n        "max": 21.5', b'2, "min": 1, "max": 3'),
    ),
    ("hyperfine.json", "qa", never, (b"    0\n", b"    1\n")),
    ("pytest.json", "compare", never, (b'"mean": 0.25', b'"mean": 2.5')),
    ("google.json", "compare", never, (b"12.5", b"125")),
    ("llama.json", "compare", never, (b"512.5", b"51.2")),
    ("responses.jsonl", "compare", between_rows, (b"20.5", b"2.5")),
    ("rocprof.stats.csv", "compare", in_a_last_cell, (b"10,5", b"100,50")),
    ("own.csv", "compare", in_a_last_cell, (b"10.5", b"105")),
    ("layers.log", "compare", lambda *_: True, (b"900", b"9000")),
    (
        "lemonade/builds/b/lemonade_stats.yaml",
        "qa",
        lambda kept, _: b"tool_status:oga-load: s" in kept,
        (b"successful", b"error"),
    ),
    ("pass.xml", "qa", never, (b'"b"/>', b'"b"><failure/></testcase>')),
    ("QA_results.txt", "qa", lambda kept, _: b"Final Results" in kept, (b"PKD3: PASSED", b"PKD3: FAILED")),
    ("pytest.log", "qa", lambda kept, _: b"passed in" in kept, (b"PASSED", b"FAILED")),
    ("array.npy", "diff", lambda *_: False, (b"\x08@", b"\x08A")),
    ("arrays.npz", "diff", lambda *_: False, None),
    ("weights.safetensors", "diff", lambda *_: False, (b"}12", b"}zz")),
    ("msprobe/step0/rank0/dump.json", "diff", never, (b"1.5", b"9.5")),
    ("golden/", "diff", lambda *_: False, None),
]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return write_every_format(tmp_path_factory.mktemp("samples")) | {n: t.encode() for n, t in _MORE.items()}


@pytest.mark.parametrize(("name", "gate", "cannot_be_seen", "flip"), CASES, ids=[case[0] for case in CASES])
def test_damage_is_never_green(command, samples, tmp_path, monkeypatch, name, gate, cannot_be_seen, flip):
    name = next(known for known in samples if known.startswith(name))
    data, base, new = samples[name], tmp_path / "base" / name, tmp_path / "new" / name

    def status(content):
        for path, written in ((base, data), (new, content)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(written)
            age(path)
        return command(gate, *[tmp_path / "base"] * (gate != "qa"), tmp_path / "new").status

    assert status(data) == 0
    assert status(b"") != 0
    if flip:
        assert flip[0] in data
        assert status(data.replace(*flip)) == 1
    dice = random.Random(name)
    line_ends = [at + 1 for at in range(len(data) - 1) if data[at] == ord("\n")]
    for cut in {*dice.sample(range(len(data)), 12), *dice.sample(line_ends, min(len(line_ends), 5))}:
        assert status(data[:cut]) != 0 or cannot_be_seen(data[:cut], data[cut:]), data[:cut]
    real_open = LocalMachine.open

    def refuse(self, path):
        if path == str(new):
            raise PermissionError(13, "Permission denied", path)
        return real_open(self, path)

    monkeypatch.setattr(LocalMachine, "open", refuse)
    assert status(data) == 2
