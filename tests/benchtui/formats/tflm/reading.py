"""Reads a TFLM log as the catalog would, and keeps the model's objects."""

import os

from benchtui.files import Stamp
from benchtui.formats.base import File, Options
from benchtui.formats.tflm.format import Tflm
from benchtui.watch.local import LOCAL
from benchtui.watch.portable.tree import Folder


def file_at(path):
    status = os.stat(path)
    stamp = Stamp(status.st_mtime, status.st_size, status.st_ino, status.st_ctime)
    return File(LOCAL, Folder(str(path.parent), {path.name: stamp}), path.name)


class Capture:
    def __init__(self, path, tick_rate=None):
        self.path = path
        self.problem = None
        self.last_pieces = {}
        self._format = Tflm(Options(tick_rate))
        self._reader = None
        self._pieces = {}

    def append(self, data):
        with self.path.open("ab") as stream:
            stream.write(data if isinstance(data, bytes) else data.encode())
        return self.read()

    def read(self):
        file = file_at(self.path)
        self._reader = self._reader or self._format.claim(file)
        for update in self._reader.read(file) if self._reader else ():
            self._pieces = {**({} if update.whole else self._pieces), **update.pieces}
            self.problem, self.last_pieces = update.problem, update.pieces
        return self

    @property
    def claimed(self):
        return self._reader is not None

    @property
    def runs(self):
        return sorted(filter(None, self._pieces.values()), key=lambda run: run.sequence)

    @property
    def results(self):
        return [result for run in self.runs for result in run.results]

    def values(self, metric):
        return [row.metrics[metric].value if metric in row.metrics else None for row in self.results]

    def facts(self):
        """All but the times of the writes."""
        return self.problem, [
            (
                *(run.id, run.name, run.status, run.labels, run.context, run.note, run.may_continue),
                *(run.results, run.checks, run.detail()),
            )
            for run in self.runs
        ]


def section(run, title):
    return next((found for found in run.detail() if found.title.startswith(title)), None)


def cells(grid, *names):
    """None for a column that the grid leaves out."""
    rows = [dict(zip((column.name for column in grid.columns), row, strict=True)) for row in grid.rows]
    return [tuple(map(row.get, names)) for row in rows]
