import ctypes
import errno
import hashlib
import json
import logging
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from benchtui.catalog import liveness
from benchtui.catalog.catalog import Catalog
from benchtui.catalog.ingest import Ingest
from benchtui.formats import all_formats
from benchtui.watch import events
from benchtui.watch.portable import inotify
from benchtui.watch.portable.watcher import Mode
from benchtui.watch.roots import Root
from tests.support import (
    CORPUS,
    UNFINISHED,
    needs_corpus,
    read,
    results,
    stats_text,
    statuses,
    wait_for,
    watching,
    write_build,
)

either_way = pytest.mark.parametrize("poll", [None, 0.05], ids=["events", "polling"])


def shows(catalog, expected):
    wait_for(lambda: statuses(catalog.state.snapshot) == expected)


def rates(catalog):
    return [row["metrics"]["tps"]["value"] for row in results(catalog.state.snapshot)]


@either_way
def test_builds_come_change_move_and_go(tmp_path, poll):
    with watching(tmp_path, poll=poll) as catalog:
        assert catalog.state.roots[catalog.roots[0]].mode is (Mode.POLLING if poll else Mode.EVENTS)
        path = write_build(tmp_path, "a")
        shows(catalog, {"a": "finished"})
        write_build(tmp_path, "a", tps=21.0)  # The same size, inode and mtime.
        wait_for(lambda: rates(catalog) == [21])
        path.parent.rename(path.parent.with_name("b"))
        shows(catalog, {"b": "finished"})
        shutil.rmtree(tmp_path / "builds")
        shows(catalog, {})
        wait_for(lambda: not len(catalog.state.snapshot.files))


def test_watchdog_reports_a_new_build(tmp_path, monkeypatch, with_watchdog):
    monkeypatch.setattr("benchtui.watch.portable.watcher._SAFETY_NET_SECONDS", 1e9)
    with watching(tmp_path) as catalog:
        for name in "ab":
            write_build(tmp_path, name)
            wait_for(lambda name=name: name in statuses(catalog.state.snapshot))


@either_way
def test_a_root_may_be_missing_deleted_and_made_again(tmp_path, poll):
    root = tmp_path / "later" / "cache"
    with watching(root, poll=poll) as catalog:
        assert catalog.state.roots[catalog.roots[0]].mode is Mode.MISSING
        for name in "abc":
            write_build(root, name)
            shows(catalog, {name: "finished"})
            write_build(root, "second")
            shows(catalog, {name: "finished", "second": "finished"})
            shutil.rmtree(root)
        wait_for(lambda: catalog.state.roots[catalog.roots[0]].mode is Mode.MISSING)


def test_a_linked_root_follows_its_link(tmp_path):
    write_build(tmp_path / "one", "a")
    write_build(tmp_path / "two", "b")
    (tmp_path / "latest").symlink_to("one")
    with watching(tmp_path / "latest") as catalog:
        shows(catalog, {"a": "finished"})
        (tmp_path / "next").symlink_to("two")
        (tmp_path / "next").replace(tmp_path / "latest")
        shows(catalog, {"b": "finished"})


def test_a_file_can_be_a_root(tmp_path):
    path = write_build(tmp_path, "a")
    with watching(path) as catalog:
        path.with_name("new").write_text(stats_text(tps=7.0))
        path.with_name("new").replace(path)
        wait_for(lambda: rates(catalog) == [7])


def test_awkward_folders_give_each_build_once(tmp_path):
    path = write_build(tmp_path / "cache", "a")
    write_build(tmp_path / "outside", os.fsdecode(b"b\xff"))
    for name, target in {
        "up": "..",
        "self": ".",
        "broken": "nowhere",
        "loop": "loop",
        "out": "../outside",
    }.items():
        (tmp_path / "cache" / name).symlink_to(target)
    os.mkfifo(tmp_path / "cache" / "lemonade_stats.yaml")
    snapshot = read(tmp_path / "cache", f"inner={path.parent}", tmp_path / "outside")
    assert sorted((run.name[0], run.source) for run in snapshot.runs_by_id.values()) == [
        ("a", "inner"),
        ("b", ""),
    ]


@pytest.mark.parametrize("spoiled", ["", "a: [", stats_text()[:60]], ids=["empty", "invalid", "cut"])
def test_a_spoiled_file_keeps_its_last_good_content(tmp_path, spoiled):
    path = write_build(tmp_path, "a")
    with watching(tmp_path) as catalog:
        path.write_text(spoiled)
        (problem,) = wait_for(lambda: catalog.state.snapshot.problems)
        assert ("last good content" in problem.reason, rates(catalog)) == (True, [20])
        write_build(tmp_path, "a", tps=9.0)
        wait_for(lambda: rates(catalog) == [9] and not catalog.state.snapshot.problems)


def test_a_rerun_in_the_same_folder_starts_afresh(tmp_path):
    write_build(tmp_path, "a")
    with watching(tmp_path) as catalog:
        write_build(tmp_path, "a", 5, old=False, **UNFINISHED)
        shows(catalog, {"a": "running"})


def test_silence_turns_running_into_incomplete(tmp_path, monkeypatch):
    with watching(tmp_path) as catalog:
        write_build(tmp_path, "a", old=False, **UNFINISHED)
        shows(catalog, {"a": "running"})
        monkeypatch.setattr(liveness, "QUIET_SECONDS", 0)
        shows(catalog, {"a": "incomplete"})


def test_a_build_runs_while_its_process_does(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as owner:
        uid = hashlib.sha256(f"{owner.pid}{psutil.Process(owner.pid).create_time()}".encode()).hexdigest()
        state = write_build(tmp_path, "a", **UNFINISHED).with_name("state.yaml")
        state.write_text(f"uid: '{uid}'\n")
        assert statuses(read(tmp_path)) == {"a": "running"}
        with watching(tmp_path, poll=0.05) as catalog:
            shows(catalog, {"a": "running"})
            owner.kill()
            shows(catalog, {"a": "killed"})


def refuse_to_start(monkeypatch, root):
    def start(self):
        raise OSError(errno.ENOSPC, "no watches left")

    monkeypatch.setattr("benchtui.watch.local.USES_INOTIFY", False)
    monkeypatch.setattr(events.Observer, "start", start)


def run_out_of_watches(monkeypatch, root):
    def add_watch(*arguments):
        ctypes.set_errno(errno.ENOSPC)
        return -1

    libc = SimpleNamespace(inotify_init1=ctypes.CDLL(None).inotify_init1, inotify_add_watch=add_watch)
    monkeypatch.setattr(
        inotify, "ctypes", SimpleNamespace(CDLL=lambda *_, **__: libc, get_errno=ctypes.get_errno)
    )


def pretend_nfs(monkeypatch, root):
    mount = SimpleNamespace(mountpoint=str(root), fstype="nfs4", opts="rw")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [mount])
    monkeypatch.setattr(inotify, "_mounts", lambda: [(str(root), "nfs4", "rw")])


@pytest.mark.parametrize(
    ("arrange", "why"),
    [(refuse_to_start, "inotify limit"), (run_out_of_watches, "inotify limit"), (pretend_nfs, "nfs4")],
)
def test_it_polls_where_events_cannot_work(tmp_path, monkeypatch, arrange, why):
    arrange(monkeypatch, tmp_path)
    with watching(tmp_path) as catalog:
        wait_for(lambda: catalog.state.roots[catalog.roots[0]].mode is Mode.POLLING)
        assert why in catalog.state.roots[catalog.roots[0]].why
        write_build(tmp_path, "a")
        shows(catalog, {"a": "finished"})


def test_it_polls_when_watches_run_out_later(tmp_path, with_watchdog):
    with watching(tmp_path) as catalog:
        logging.getLogger("watchdog.observers").warning(
            "Unable to watch %r: %s", bytes(tmp_path / "x"), "limit"
        )
        wait_for(lambda: catalog.state.roots[catalog.roots[0]].mode is Mode.POLLING)


def test_a_rescan_finds_what_events_missed(tmp_path, monkeypatch):
    monkeypatch.setattr(inotify.Inotify, "_note", lambda self, *event: None)
    monkeypatch.setattr("benchtui.watch.portable.watcher._SAFETY_NET_SECONDS", 0.1)
    with watching(tmp_path) as catalog:
        write_build(tmp_path, "a")
        shows(catalog, {"a": "finished"})


def stepped(root):
    catalog = Catalog(all_formats(), [Root(str(root))], live=True)
    (ingest,) = Ingest.of_each_root(catalog)
    return catalog, ingest, ingest.watcher(poll=1e-9)


def test_the_newest_builds_are_read_first(tmp_path, monkeypatch):
    for number in range(250):
        os.utime(write_build(tmp_path, f"b{number}").parent, (1e9 + number, 1e9 + number))
    catalog, _, watcher = stepped(tmp_path)
    watcher.walk_all()
    assert [*statuses(catalog.snapshot())] == [f"b{number}" for number in reversed(range(250))]


@needs_corpus
def test_no_row_flickers_in_a_recorded_run(tmp_path):
    """Looks after every recorded write, and at each file half-written too."""
    trace = (CORPUS / "lemonade" / "live" / "v7.0.0-write-trace.jsonl").read_text().splitlines()
    folder = tmp_path / "builds" / "replayed"
    folder.mkdir(parents=True)
    catalog, ingest, watcher = stepped(tmp_path)
    while not watcher.first_walk_done:
        watcher.step()
    ingest.is_live = True
    cells, seen = set(), []
    for step in map(json.loads, trace):
        for name in {*step["files"]} - {"lemonade_stats.yaml", "state.yaml"}:
            (folder / name).touch()
        for text in (
            () if step["stats"] is None else (step["stats"][: len(step["stats"]) // 2], step["stats"])
        ):
            (folder / "lemonade_stats.yaml").write_text(text)
            deadline = time.monotonic() + 20
            while watcher._tree.folders[str(folder)].files.get("lemonade_stats.yaml", (0, -1))[1] != len(
                text
            ):
                assert time.monotonic() < deadline
                watcher.step()
            snapshot = catalog.snapshot()
            frame = snapshot.results["lemonade"]
            now = {
                (i, n)
                for n in ("model", "ttft", "tps")
                for i in frame.ids[frame.rows[frame.filled(n, frame.rows)]]
            }
            assert (now >= cells, snapshot.problems) == (True, ())
            cells = now
            seen += [status for status in statuses(snapshot).values() if [status] != seen[-1:]]
    assert (seen, len(cells)) == (["running", "finished"], 9)
    assert results(snapshot) == results(read(tmp_path))
