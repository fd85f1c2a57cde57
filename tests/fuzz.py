"""Fuzzes every reader: `uv run --with atheris python -m tests.fuzz -max_total_time=300`. Not part of the suite.

An input's first byte chooses a sample file, and the rest takes that file's place. A reader may refuse it,
but must do so in its own words; what it accepts must then open, print and decode.
"""

import json
import math
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["benchtui.formats", "benchtui.tensors"]):
    from benchtui.formats.base import UnreadableError
    from benchtui.tensors.listing import tensor_rows
    from tests.samples import write_every_format
    from tests.support import age, read, results

_UNEXPECTED = "could not make sense"
_LARGEST_SEED = 6000


def main():
    with tempfile.TemporaryDirectory() as folder:
        samples = write_every_format(Path(folder, "samples"))
        samples["own.csv"] = b"name,size,time_ms\na,1,2.5\nb,2,3.5\n"
        samples["own.jsonl"] = b'{"name": "a", "time": 2.5}\n{"name": "b", "time": 3.5}\n'
        samples["array.pt"] = (
            b"PK"  # Real ones can be given as further seeds, after the byte that chooses this.
        )
        names, seeds = [*samples], Path(folder, "seeds")
        seeds.mkdir()
        for number, data in enumerate(samples.values()):
            (seeds / str(number)).write_bytes(bytes([number]) + data[:_LARGEST_SEED])

        def try_input(data):
            name = names[data[0] % len(names)] if data else names[0]
            root = Path(folder, "work", str(names.index(name)))
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data[1:])
            age(root / name)
            check(read(root / name if name.startswith("own") else root))

        atheris.Setup([*sys.argv, str(seeds), f"-max_len={_LARGEST_SEED + 1}", "-timeout=10"], try_input)
        atheris.Fuzz()


def check(snapshot):
    assert not [problem for problem in snapshot.problems if _UNEXPECTED in problem.reason], snapshot.problems
    json.dumps(results(snapshot), allow_nan=False)
    for run in snapshot.runs_by_id.values():
        try:
            run.detail()
        except UnreadableError:
            continue
    for entry in tensor_rows.entries(snapshot.tensors, snapshot.tensors.rows):
        if math.prod(entry.tensor.shape) < 1 << 20:
            tensor_rows.figures_of(entry.tensor)


if __name__ == "__main__":
    main()
