import ast
import hashlib
import os
import random
import signal
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import benchtui
from benchmarks.lab import CAN_START_SSHD, start_lab
from benchtui.catalog.once import read_once
from benchtui.errors import UsageError
from benchtui.files import Location
from benchtui.logfile import LogFile
from benchtui.model import Log, Status
from benchtui.watch.remote import bundle, host, link
from benchtui.watch.remote.far.frames import FrameReader, FrameWriter
from benchtui.watch.roots import Root
from benchtui.watch.watcher import Mode
from tests.support import CORPUS, needs_corpus, opened, wait_for, watching, write_build, write_junit
from tui.panes.log import LogPane


def stand_in_for_ssh(folder, before=""):
    """Runs the far command here, after some lines of shell. While the file `down` exists, it fails."""
    folder.mkdir(exist_ok=True)
    python = os.environ.get("BENCHTUI_TEST_FAR_PYTHON") or sys.executable
    (folder / "python3").symlink_to(python)
    (folder / "ssh").write_text(
        f"[ -e {folder}/down ] && exit 255\nfor last; do :; done\necho $$ >{folder}/pid\nPATH={folder}:$PATH\n"
        f'{before}\neval "exec $last"\n'
    )
    return f"sh {folder}/ssh"


@pytest.fixture
def reach(monkeypatch):
    """Sets the ssh command, and closes the links afterwards."""
    hosts = []

    class Remembered(host.Host):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            hosts.append(self)

    monkeypatch.setattr(host, "Host", Remembered)
    yield lambda command: monkeypatch.setenv("BENCHTUI_SSH", command)
    for each in hosts:
        each.close()


@pytest.fixture
def lab(tmp_path, reach):
    if not CAN_START_SSHD:
        pytest.skip("no sshd that can be started")
    reach(start_lab(tmp_path / "lab"))
    return tmp_path / "lab"


@pytest.fixture
def piped(tmp_path, reach):
    reach(stand_in_for_ssh(tmp_path / "ssh"))
    return tmp_path / "ssh"


def statuses(snapshot):
    return {run.name: run.status for run in snapshot.runs_by_id.values()}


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
    spoil = f"module._Server._beat = lambda self: self._writer.send({message!r})"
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
