from collections import Counter
from types import SimpleNamespace

import pytest

from benchtui.catalog.once import read_once
from benchtui.fields import Field
from benchtui.formats.base import Options
from benchtui.formats.rpp.format import Rpp
from benchtui.render.records import real_rows
from benchtui.watch.roots import Root
from tests import support


def _rows(frame):
    keys = [*frame.columns, *(key for key in frame.arrays if key is Field.RUN or not isinstance(key, Field))]
    columns = {support.key_name(key): frame.values(key, real_rows(frame, frame.rows)) for key in keys}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.fixture
def read():
    """Reads paths as a command would, and gives plain rows."""

    def read(*paths):
        snapshot, _ = read_once([Root(str(path)) for path in paths], [Rpp(Options())])
        checks = _rows(snapshot.checks)
        return SimpleNamespace(
            runs=sorted(snapshot.runs_by_id.values(), key=lambda run: (run.path, run.sequence)),
            checks=checks,
            verdicts=[(check["check"], check["verdict"]) for check in checks],
            totals=Counter(check["verdict"] for check in checks),
            timings=_rows(snapshot.results["rpp"]),
            kernels=_rows(snapshot.results["rpp-kernels"]),
            problems=[problem.reason for problem in snapshot.problems],
        )

    return read


@pytest.fixture
def write(tmp_path):
    def write(name, *lines, end="\n"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + end)
        return path

    return write
