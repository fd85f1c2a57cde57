"""One format, file or thread does not spoil the work of another."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta, timezone

import numpy as np

from benchtui.catalog.catalog import Catalog, Origin
from benchtui.formats import FORMATS, all_formats
from benchtui.formats.base import WRITERS_ZONE, JoinsFiles, Part, Update
from benchtui.frames.frame import Vocabulary
from benchtui.watch.roots import Root
from tests.support import PATIENCE, read, write_build


def test_a_snapshot_does_not_wait_for_a_format_that_assembles(tmp_path, monkeypatch):
    formats = all_formats()
    joining = next(known for known in formats if isinstance(known, JoinsFiles))
    root = Root.parse(str(tmp_path))
    catalog, seen = Catalog(formats, [root], live=True), []

    def assemble(self, parts):
        reader = threading.Thread(target=lambda: seen.append(catalog.snapshot()), daemon=True)
        reader.start()
        reader.join(PATIENCE)
        assert seen
        return []

    monkeypatch.setattr(type(joining), "assemble", assemble)
    catalog.apply("a", Origin(joining, root, False, False), Update({"": Part("unit", None)}))
    assert len(seen) == 1


def test_a_claim_that_raises_hides_no_file_from_later_formats(tmp_path, monkeypatch):
    (tmp_path / "times.csv").write_text("model,latency_ms\nalpha,12.5\nbeta,14.5\n")
    monkeypatch.setattr(FORMATS[0], "claim", lambda self, file: 1 / 0)
    snapshot = read(tmp_path / "times.csv")
    assert sum(map(len, snapshot.results.values())) == 2


def test_the_writers_time_zone_does_not_outlast_a_read(tmp_path, monkeypatch):
    write_build(tmp_path, "alpha")
    system = type(Root.parse(str(tmp_path)).system)
    monkeypatch.setattr(system, "zone", timezone(timedelta(hours=9)), raising=False)
    before = WRITERS_ZONE.get()
    assert read(tmp_path).runs_by_id
    assert WRITERS_ZONE.get() is before


def test_words_are_ranked_rightly_while_others_are_added():
    vocabulary, words = (
        Vocabulary(),
        [f"w{number:05}" for number in np.random.default_rng(0).permutation(3000)],
    )
    is_done = threading.Event()

    def rank():
        while not is_done.is_set():
            ranks = vocabulary.ranks()
            ordered = [vocabulary.words[code] for code in np.argsort(ranks) if code]
            assert ordered == sorted(ordered)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(3) as pool:
            readers = [pool.submit(rank) for _ in range(3)]
            for word in words:
                vocabulary.encode([word])
                vocabulary.ranks()
            is_done.set()
            for reader in readers:
                reader.result()
    finally:
        is_done.set()
        sys.setswitchinterval(interval)
