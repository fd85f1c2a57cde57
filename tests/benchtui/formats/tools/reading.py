"""Reads files through the catalog, and gives its frames as lists of dicts."""

import os

import pytest

from benchtui.catalog.once import read_once
from benchtui.fields import Field
from benchtui.formats.base import Options
from benchtui.formats.google_benchmark.format import GoogleBenchmark
from benchtui.formats.hyperfine import Hyperfine
from benchtui.formats.junit.format import Junit
from benchtui.formats.llama_bench.format import LlamaBench
from benchtui.formats.own.format import Own
from benchtui.formats.pymlbenchmark.format import Pymlbenchmark
from benchtui.formats.pytest_benchmark import PytestBenchmark
from benchtui.watch.roots import Root
from tests import support

FORMATS = (Junit, GoogleBenchmark, PytestBenchmark, Hyperfine, LlamaBench, Pymlbenchmark, Own)
CORPUS = support.CORPUS
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus")

_PER_READ = ("run", "name", "started", "path", "line")


def rows_of(frame):
    """Blanks are left out."""
    columns = {
        support.key_name(key): array[frame.rows].tolist()
        if array.dtype == object
        else frame.values(key, frame.rows)
        for key, array in frame.arrays.items()
        if key is Field.RUN or not isinstance(key, Field)
    }
    return [
        {name: values[at] for name, values in columns.items() if values[at] is not None}
        for at in range(len(frame))
    ]


class Reading:
    def __init__(self, *paths):
        roots = [Root(str(path)) for path in paths]
        self.snapshot = read_once(roots, [known(Options()) for known in FORMATS])[0]
        self.frames = [frame for frame in self.snapshot.results.values() if len(frame)]
        self.rows = [row for frame in self.frames for row in rows_of(frame)]
        self.checks = rows_of(self.snapshot.checks)
        self.runs = sorted(self.snapshot.runs_by_id.values(), key=lambda run: run.id)
        self.problem = "; ".join(problem.reason for problem in self.snapshot.problems)
        assert "could not make sense" not in self.problem

    @property
    def run(self):
        (only,) = self.runs
        return only

    @property
    def verdicts(self):
        return [check["verdict"] for check in self.checks]

    @property
    def facts(self):
        """What does not depend on the file's name, date or layout."""
        rows = self.rows + self.checks
        return [{name: value for name, value in row.items() if name not in _PER_READ} for row in rows]

    def column(self, name):
        return [row.get(name) for row in self.rows]


def write(path, content):
    """With an old date, since a new file that cannot be read is waited for."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(path, (1.7e9, 1.7e9))
    return path


def read(path, content):
    return Reading(write(path, content))
