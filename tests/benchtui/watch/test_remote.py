import ast
import hashlib
import os
import random
import signal
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import benchtui
from benchtui.catalog.once import read_once
from benchtui.errors import UsageError
from benchtui.files import Location
from benchtui.logfile import LogFile
from benchtui.model import Log, Status
from benchtui.watch.portable.watcher import Mode
from benchtui.watch.remote import bundle, host, link
from benchtui.watch.remote.far.frames import FrameReader, FrameWriter
from benchtui.watch.remote.ssh import LinkError
from benchtui.watch.roots import Root
from tests.benchtui.formats.tools.reading import write
from tests.support import (
    CORPUS,
    needs_corpus,
    opened,
    read,
    stand_in_for_ssh,
    statuses,
    wait_for,
    watching,
    write_build,
    write_junit,
)
from tui.panes.log import LogPane


def modes(catalog):
    return [state.mode for state in catalog.state.roots.values()]


@pytest.mark.parametrize(
    ("argument", "path", "source"),
    [
        ("lab1:~/x", "lab1:~/x", "lab1"),
        ("a=me@lab1:/x", "me@lab1:/x", "a"),
        ("lab1:lr=0.1/x", "lab1:lr=0.1/x", "lab1"),
        ("[::1]:x", "[::1]:x", "::1"),
        ("./llama3:8b", "./llama3:8b", ""),
        ("here:8b", "here:8b", ""),
        ("a=here:8b", "here:8b", "a"),
        (r"C:\runs", r"C:\runs", ""),
    ],
)
def test_spelling(tmp_path, monkeypatch, argument, path, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here:8b").mkdir()
    root = Root.parse(argument)
    assert (root.path, root.source) == (path, source)
    assert root.is_remote == ("lab1" in argument or "::" in argument)
    assert not root.is_remote or Root.parse(root.argument) == root


def test_a_host_is_never_an_option():
    with pytest.raises(UsageError, match="minus"):
        Root.parse("-v:x")


def test_the_far_code_has_only_old_syntax_and_the_standard_library():
    modules = dict(bundle.lowered_modules())
    for source in modules.values():
        for node in ast.walk(ast.parse(source, feature_version=(3, 6))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", None) or node.names[0].name
                assert name in modules or name.partition(".")[0] in sys.stdlib_module_names - {"dataclasses"}


def test_frames_survive_any_cutting_and_refuse_a_bomb():
    dice, sent = random.Random(1), []
    writer = FrameWriter(sent.append)
    messages = [
        ([n, "é\udcff"], dice.choice([dice.randbytes, bytes])(dice.randrange(99999))) for n in range(30)
    ]
    for message in messages:
        writer.send(*message)
    stream = bytearray(b"".join(sent))

    def some():
        taken = bytes(stream[: dice.randrange(1, 9999)])
        del stream[: len(taken)]
        return taken

    reader = FrameReader(some)
    assert [reader.receive() for _ in messages] == messages
    with pytest.raises(ValueError, match="too large"):
        FrameReader(lambda: zlib.compress(b"\x7f" * 999)).receive()


def test_commands_and_load_through_sshd(lab, command, tmp_path):
    write_build(tmp_path / "old", "a", tps=20.0)
    write_build(tmp_path / "néw", "b", tps=10.0)
    write_junit(tmp_path / "qa" / "r.xml", {"t": "failed"})
    printed = command("compare", "lab1:~/old", f"lab2:{tmp_path}/néw", "--threshold", "5", "--format", "json")
    assert (printed.status, printed.json["changes"][0]["verdict"]) == (1, "worse")
    assert command("qa", "lab1:~/qa").status == 1
    assert "lab2" in command("report", "lab1:~/old", "lab2:~/old", "--pivot", "source").out
    assert {*benchtui.load("lab1:~/old", "x=lab2:~/néw").runs["source"]} == {"lab1", "x"}


@pytest.mark.parametrize(
    ("path", "said"),
    [("gone:x", "gone:x"), ("bare:x", "no python3"), ("locked:x", "denied"), ("lab1:~/no", "No such file")],
)
def test_a_failure_is_one_line_and_never_0(lab, command, path, said):
    printed = command("report", path)
    assert (printed.status, printed.err.count("\n"), said in printed.err) == (2, 1, True)


def test_bad_hosts_hold_up_no_other_and_a_refused_login_is_not_retried(lab, tmp_path):
    write_build(tmp_path / "runs", "a")
    with watching("dead:x", "locked:x", "lab1:~/runs") as catalog:
        wait_for(lambda: modes(catalog) == [Mode.CONNECTING, Mode.UNREACHABLE, Mode.EVENTS])
        write_build(tmp_path / "runs", "b")
        wait_for(lambda: len(catalog.state.snapshot.runs) == 2)
        assert [state.waits_for_user for state in catalog.state.roots.values()] == [False, True, False]
        assert (lab / "logins").read_text() == "\n"


@needs_corpus
@pytest.mark.parametrize("name", sorted(path.name for path in CORPUS.glob("*/")))
def test_every_format_reads_as_it_does_here(piped, command, name):
    for words in (("report",), ("qa",), ("tensor",)):
        here, far = (command(*words, f"s={at}{CORPUS / name}", "--format", "csv") for at in ("", "lab:"))
        assert (far.status, sorted(far.out.replace("lab:/", "/").splitlines())) == (
            here.status,
            sorted(here.out.splitlines()),
        )


@contextmanager
def running_build(folder, name):
    with subprocess.Popen(["sleep", "60"]) as process:
        token = hashlib.sha256(f"{process.pid}{psutil.Process(process.pid).create_time()}".encode())
        stats = write_build(folder, name, build_status="incomplete")
        (stats.parent / "state.yaml").write_text(f"uid: {token.hexdigest()}\n")
        yield process
        process.kill()


def test_a_lost_link_keeps_its_rows_and_heals(piped, tmp_path):
    cache = tmp_path / "cache"
    gone = write_build(cache, "gone")
    with running_build(cache, "ends") as process, watching(f"lab:{cache}") as catalog:
        wait_for(
            lambda: statuses(catalog.state.snapshot) == {"gone": Status.FINISHED, "ends": Status.RUNNING}
        )
        (piped / "down").touch()
        os.kill(int((piped / "pid").read_text()), signal.SIGKILL)
        wait_for(lambda: modes(catalog) == [Mode.LOST])
        process.kill()
        for name in ("ends", "new"):
            write_build(cache, name)
        gone.unlink()
        gone.parent.rmdir()
        assert statuses(catalog.state.snapshot) == {"gone": Status.FINISHED, "ends": Status.RUNNING}
        (piped / "down").unlink()
        fresh = statuses(read_once([Root(str(cache))])[0])

        def is_healed():
            assert Status.KILLED not in statuses(catalog.state.snapshot).values()
            return statuses(catalog.state.snapshot) == fresh

        wait_for(is_healed)


def test_a_far_process_that_dies_kills_its_build(piped, tmp_path):
    with running_build(tmp_path / "cache", "b") as process, watching(f"lab:{tmp_path}/cache") as catalog:
        wait_for(lambda: statuses(catalog.state.snapshot) == {"b": Status.RUNNING})
        process.kill()
        wait_for(lambda: statuses(catalog.state.snapshot) == {"b": Status.KILLED})


def test_silence_is_a_lost_link(piped, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "SILENT_SECONDS", 1.0)
    with watching(f"lab:{piped}") as catalog:
        wait_for(lambda: modes(catalog) == [Mode.EVENTS])
        (piped / "down").touch()
        os.kill(int((piped / "pid").read_text()), signal.SIGSTOP)
        wait_for(lambda: modes(catalog) == [Mode.LOST])


def test_a_far_clock_and_zone_change_no_status(reach, tmp_path):
    skew = "import time;real=time.time;time.time=lambda:real()+600;import sys"
    reach(
        stand_in_for_ssh(
            tmp_path / "ssh", f'export TZ=XXX-9; last=$(echo "$last"|sed "s/import sys/{skew}/")'
        )
    )
    write_build(tmp_path / "cache", "b", timestamp="2025-01-01 09:00:00")
    root = Root.parse(f"lab:{tmp_path}/cache")
    (run,) = read_once([root])[0].runs_by_id.values()
    assert (run.started, round((root.system.now() - time.time()) / 60)) == (1735689600, 10)


@pytest.mark.parametrize(
    "message",
    [
        ["what"],
        {},
        ["batch", []],
        ["answer", 99, 1],
        ["hello", -1, "", 0],
        ["processes", [["x"]], []],
    ],
)
def test_nonsense_costs_only_that_host(piped, tmp_path, monkeypatch, message):
    write_build(tmp_path / "cache", "b")
    spoil = f"module._Server._send_heartbeats = lambda self: self._writer.send({message!r})"
    monkeypatch.setattr(bundle, "_LOADER", bundle._LOADER.replace("module.main()", f"{spoil}; module.main()"))
    with watching(f"lab:{tmp_path}/cache", str(tmp_path / "cache")) as catalog:
        wait_for(lambda: "protocol" in next(iter(catalog.state.roots.values())).why)
        wait_for(lambda: modes(catalog)[1] is Mode.EVENTS and len(catalog.state.snapshot.runs))


def test_the_far_side_ends_when_we_are_killed(piped, tmp_path):
    code = "import sys, benchtui; benchtui.load(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code, f"lab:{piped}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as ours:
        ours.stdout.readline()
        far = psutil.Process(int((piped / "pid").read_text()))
        ours.kill()
    wait_for(lambda: not far.is_running() or far.status() == psutil.STATUS_ZOMBIE)


def test_ranges_equal_the_file_and_move_little(piped, tmp_path):
    dice = random.Random(2)
    data = b"".join(dice.randbytes(40).hex().encode() + b"\n" for _ in range(100_000))
    (tmp_path / "log").write_bytes(data)
    system = Root.parse("lab:").system
    location = Location(system, system.real_path(f"lab:{tmp_path}/log"))
    assert LogFile(location).page(None, 50).lines[-1].text == data[-81:-1].decode()
    assert system.link.bytes_moved < 100_000
    for _ in range(60):
        start, count = dice.randrange(len(data) + 99), dice.choice([1, 9000, 700_000, 5_000_000])
        assert location.read(start, count) == data[start : start + count]


def test_settings_are_not_sent_and_dumps_only_by_their_heads(piped, tmp_path):
    noise = np.random.default_rng(1).random(500_000)
    write_build(tmp_path / "cache", "b")
    np.save(tmp_path / "cache" / "x.npy", noise)
    (tmp_path / "cache" / ".lemonadecache").touch()
    (tmp_path / "cache" / "config.json").write_text(noise[:3000].tobytes().hex())
    root = Root.parse(f"lab:{tmp_path}/cache")
    root.system.connect()
    before = root.system.link.bytes_moved
    assert len(read_once([root])[0].tensors) == 1
    assert root.system.link.bytes_moved - before < 25_000


async def test_the_app_shows_a_lost_host_and_asks_before_moving_much(piped, tmp_path, monkeypatch):
    monkeypatch.setattr("benchtui.catalog.transfers.LARGE_TRANSFER_BYTES", 1000)
    for side in ("golden", "new"):
        (tmp_path / "dumps" / side).mkdir(parents=True)
        np.save(tmp_path / "dumps" / side / "x.npy", np.full(4096, 7.5))
    async with opened(f"lab:{tmp_path}/dumps") as user:
        await user.sees("x reads 64 KiB over ssh")
        assert "7.50" not in user.text
        await user.press("d")
        await user.sees("up to 128 KiB")
        await user.press("n", "enter")
        await user.sees("t reads the statistics", "7.5")
        await user.press("t", "y")
        await user.sees("mean 7.5")
        (piped / "down").touch()
        os.kill(int((piped / "pid").read_text()), signal.SIGKILL)
        await user.press("escape")
        await user.sees("lab lost since", "4096")


async def test_a_far_log_is_not_read_down_to_a_distant_line_unasked(piped, tmp_path, monkeypatch):
    monkeypatch.setattr("tui.panes.log.LARGE_TRANSFER_BYTES", 1000)
    (tmp_path / "run.log").write_text("".join(f"step {number}.\n" for number in range(1, 1001)))
    root = Root.parse(f"lab:{tmp_path}/run.log")
    root.system.connect()
    async with opened(tmp_path / "none") as user:
        await user.app.screen.mount(LogPane(Log("Log", root.path, 900), Location(root.system, root.path)))
        await user.sees("Large transfer")
        await user.press("y")
        await user.sees("step 900.")


def test_what_is_not_read_costs_no_round_trip_and_is_searched_over_there(piped, tmp_path, monkeypatch):
    dice, home = random.Random(3), tmp_path / "home"
    chatter = "".join(f"served {dice.randbytes(20).hex()} status=200\n" for _ in range(40_000))
    files = {
        **{name: dice.randbytes(300_000) for name in ("a.mp4", "b.unknown", "7", "c.bin")},
        **dict.fromkeys(("a.cfg", "a.yaml", "a.py", "notes.md"), b"timeout = 5\n"),
        "server.log": chatter.encode(),
        "films.csv": b"title,runtime,score\n" + b"A,99,7.5\n" * 100_000,
        "clips.jsonl": b'{"id": 1, "duration": 2.5}\n' * 100_000,
        "boxes.json": b'{\n"images": [' + b'{"id": 1},\n' * 100_000,
    }
    for name, data in files.items():
        write(home / name, data)
    asked, ask = [], link.Link.ask
    monkeypatch.setattr(link.Link, "ask", lambda self, *request: asked.append(request) or ask(self, *request))
    with watching(f"lab:{home}") as catalog:
        assert (len(catalog.state.snapshot.files), asked) == (len(files), [])
        assert catalog.roots[0].system.link.bytes_moved < 250_000
    write(home / "bench.csv", "model,latency_ms\na,1.5\n")
    assert (statuses(read(f"lab:{home}")).keys(), asked) == ({"home"}, [])
    (home / "bench.csv").unlink()
    write(home / "late.log", chatter.replace("=", " ") + "model=a latency_ms=1.5\n")
    write(home / "late.txt", chatter + "=== test session starts ===\n=== 1 passed in 0.01s ===\n")
    assert statuses(read(f"lab:{home}")).keys() == {"late.log", "late.txt"}


@pytest.mark.parametrize(
    ("keys", "lost", "healed"),
    [(["enter"], "Cannot read it", "7.5"), (["d"], "1 pair could not be read", "First divergence: b")],
    ids=["inspector", "diff"],
)
async def test_what_a_lost_link_left_unread_is_read_once_it_heals(
    piped, tmp_path, monkeypatch, keys, lost, healed
):
    for side, value in (("golden", 7.5), ("new", -7.5)):
        (tmp_path / "dumps" / side).mkdir(parents=True)
        np.save(tmp_path / "dumps" / side / "b.npy", np.full(40_000, value))
        if keys == ["d"]:
            np.save(tmp_path / "dumps" / side / "a.npy", np.ones(4))
    is_down, call = [True], host.Host.call

    def failing(self, kind, requests):
        if is_down and requests[0][0].endswith("b.npy") and threading.get_ident() not in self.waiting_threads:
            raise LinkError("the link is lost")
        return call(self, kind, requests)

    monkeypatch.setattr(host.Host, "call", failing)
    async with opened(f"lab:{tmp_path}/dumps", size=(120, 30)) as user:
        await user.press("4")
        await user.sees("unreadable")
        await user.press(*keys)
        await user.sees(lost)
        assert "No divergence" not in user.text
        is_down.clear()
        os.kill(int((piped / "pid").read_text()), signal.SIGKILL)
        await user.loses(lost)
        await user.sees(healed)
        await user.press("escape")
        await user.sees("Tensors", "7.50")
        await user.loses("unreadable")
