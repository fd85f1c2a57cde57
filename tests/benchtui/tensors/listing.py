"""Lists tensor files for the tests of their readers."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from benchtui.catalog.catalog import Catalog
from benchtui.catalog.ingest import Ingest
from benchtui.catalog.once import read_once
from benchtui.fields import Field
from benchtui.formats.arrays.format import Arrays
from benchtui.formats.ascend.format import Ascend
from benchtui.formats.base import Options
from benchtui.formats.msprobe.format import Msprobe
from benchtui.tensors.storage.handles import TensorError
from benchtui.watch.portable.admission import Admission
from benchtui.watch.portable.tree import Skips, Tree
from benchtui.watch.roots import Root
from tests import support

CORPUS = support.CORPUS / "ascend"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the sample corpus is not here")


@cache
def expected():
    return json.loads((CORPUS / "expected" / "expected.json").read_text())


def formats(**options):
    return [known(Options(**options)) for known in (Ascend, Msprobe, Arrays)]


class Listing:
    def __init__(self, snapshot):
        frame = snapshot.tensors
        found = frame.arrays[Field.HANDLE][frame.rows] if len(frame.rows) else ()
        self.pairs = sorted(found, key=lambda pair: pair[0].order)
        self.names = [operator.name + tensor.slot for operator, tensor in self.pairs]
        self.tensors = {operator.name + tensor.slot: tensor for operator, tensor in self.pairs}
        self.operators = {operator.name: operator for operator, _ in self.pairs}
        self.runs = sorted(snapshot.runs_by_id.values(), key=lambda run: run.name)
        self.problems = {Path(path).name: reason for path, reason in snapshot.problems}

    def __getitem__(self, name):
        return whole(self.tensors[name].values())

    def read_everything(self):
        """Whatever a file holds, only `TensorError` may come of reading it, and no failure is a surprise."""
        assert not any("could not make sense" in reason for reason in self.problems.values()), self.problems
        for operator, tensor in self.pairs:
            operator.facts()
            for opener in filter(None, (tensor.values, tensor.stored)):
                try:
                    values = opener()
                    values.read(tuple(slice(max(length - 3, 0), length) for length in values.shape))
                except TensorError:
                    pass


def listed(*roots, **options):
    # A bad file that is new would be waited for.
    for root in map(Path, roots):
        if CORPUS not in root.parents:
            for path in (root, *root.rglob("*")):
                if path.stat().st_mtime > 1.7e9:
                    os.utime(path, (1.6e9, 1.6e9))
    return Listing(read_once([Root(str(root)) for root in roots], formats(**options))[0])


class Watched:
    """A folder that is looked at again on request, as the watcher would."""

    def __init__(self, folder):
        self._catalog = Catalog(formats(), [Root(str(folder))], live=False)
        (ingest,) = Ingest.of_each_root(self._catalog)
        self._tree = Tree(
            os.path.realpath(folder), ingest, Skips([]), Admission(os.path.realpath(folder), [])
        )

    def look(self):
        for path in [*self._tree.folders]:
            self._tree.rescan(path)
        while self._tree.waiting:
            self._tree.walk_on()
        return Listing(self._catalog.snapshot())


def whole(values):
    return values.read(tuple(slice(0, length) for length in values.shape))


def assert_same(found, wanted):
    assert found.shape == np.shape(wanted)
    np.testing.assert_array_equal(found, wanted)


def assert_windows(values, array, rng, count=25):
    assert values.shape == array.shape
    assert_same(whole(values), array)
    for _ in range(count):
        bounds = (sorted(rng.integers(0, length + 1, 2).tolist()) for length in array.shape)
        window = tuple(
            slice(low, min(high + 1, length)) for (low, high), length in zip(bounds, array.shape, strict=True)
        )
        found = values.read(window)
        assert found.dtype == values.dtype
        assert_same(found, array[window])
        if values.code_table is not None:
            assert_same(values.code_table[values.read_codes(window)], array[window])


def damaged(data, rng, span=None):
    """With a few of its first `span` bytes changed, and sometimes cut short."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        data[rng.integers(min(span or len(data), len(data)))] = rng.choice([0, 0xFF, 0x80, rng.integers(256)])
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.15 else data)
