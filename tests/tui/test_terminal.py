"""The real program in a pseudo-terminal, directly and through an sshd that the tests start on loopback."""

import base64
import getpass
import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.support import PATIENCE, wait_for, write_build

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")

BENCHTUI = [sys.executable, "-c", "import sys; from tui.cli import main; sys.exit(main())"]
LEAVES_THE_SCREEN = b"\x1b[?1049l"
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")


class Session:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.seen = descriptor, process, b""

    def sees(self, *texts):
        start = len(self.seen)
        while not all(text in self.seen[start:] for text in texts):
            assert select.select([self.descriptor], [], [], PATIENCE)[0], self.seen[start:]
            self.seen += os.read(self.descriptor, 65536)

    def type(self, keys):
        os.write(self.descriptor, keys)


@contextmanager
def terminal(command, **environment):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("LC_", "LANG", "NO_COLOR", "COLORTERM"))
    }
    environment = {**kept, "TERM": "xterm-256color", "LANG": "C.UTF-8", **environment}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        try:
            yield Session(ours, process)
        finally:
            process.kill()
            os.close(theirs)
            if os.path.exists(f"/dev/fd/{ours}"):
                os.close(ours)


@pytest.mark.parametrize("ending", [b"q", b"\x03", signal.SIGTERM, signal.SIGHUP])
def test_the_demo_says_it_is_synthetic_restores_the_terminal_and_cleans_up(tmp_path, ending):
    with terminal([*BENCHTUI, "demo"], TMPDIR=str(tmp_path)) as session:
        session.sees(b"all runs are synthetic", b"Tokens/s")
        assert any(tmp_path.iterdir())
        session.type(ending) if isinstance(ending, bytes) else session.process.send_signal(ending)
        session.sees(LEAVES_THE_SCREEN)
        assert session.process.wait(PATIENCE) == 0
        assert termios.tcgetattr(session.descriptor)[3] & termios.ECHO
    assert not any(tmp_path.iterdir())


def test_it_ends_when_its_terminal_goes_without_a_signal(tmp_path):
    with terminal([*BENCHTUI, tmp_path]) as session:
        session.sees(b"Looked for")
        os.close(session.descriptor)
        assert session.process.wait(PATIENCE) is not None


@pytest.mark.parametrize("locale", [{"LANG": "C"}, {"LC_ALL": "POSIX"}, {"LANG": "de_DE.ISO-8859-1"}])
def test_a_locale_that_is_not_utf_8_gets_ascii(tmp_path, locale):
    write_build(tmp_path, "b", std_dev_tokens_per_second=0.5)
    with terminal([*BENCHTUI, tmp_path], **locale) as session:
        session.sees(b"20.0 ~0.5")
        assert session.seen.isascii()


@pytest.mark.parametrize("colours", [{"TERM": "xterm"}, {"NO_COLOR": "1"}, {"COLORTERM": "truecolor"}])
def test_the_cursor_shows_with_any_colours(tmp_path, colours):
    write_build(tmp_path, "b")
    with terminal([*BENCHTUI, tmp_path], **colours) as session:
        session.sees(b"Tokens/s: ")
        assert re.search(rb"\x1b\[(?:1;)?7;[\d;]*m +20\.0", session.seen)  # Reverse video.


def test_a_key_from_a_latin_1_keyboard_does_not_end_it(tmp_path):
    write_build(tmp_path, "b")
    with terminal([*BENCHTUI, tmp_path], LANG="de_DE.ISO-8859-1") as session:
        session.sees(b"Tokens/s: ")
        session.type("ü?".encode("latin-1"))
        session.sees(b"all commands")


def test_it_follows_the_size_of_its_window_through_a_tiny_one(tmp_path):
    write_build(tmp_path, "b")
    with terminal([*BENCHTUI, tmp_path]) as session:
        session.sees(b"Tokens/s: ")
        assert b"c columns" not in re.sub(rb"\x1b\[[\d;]*m", b"", session.seen)
        for size, expected in (((2, 14), b"bench"), ((60, 240), b"columns")):
            termios.tcsetwinsize(session.descriptor, size)
            session.process.send_signal(signal.SIGWINCH)
            session.sees(expected)


def test_ctrl_z_suspends_it_and_it_comes_back_whole(tmp_path):
    write_build(tmp_path, "b")
    as_a_job = "import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])"
    with terminal([sys.executable, "-c", as_a_job, *BENCHTUI, tmp_path]) as session:
        session.sees(b"Tokens/s: ")
        session.type(b"\x1a")
        session.sees(LEAVES_THE_SCREEN)
        wait_for(lambda: psutil.Process(session.process.pid).status() == psutil.STATUS_STOPPED)
        session.process.send_signal(signal.SIGCONT)
        session.sees(b"Model", b"alpha", b"quit")


def test_a_closed_pipe_gives_no_traceback(tmp_path):
    write_build(tmp_path, "b")
    with subprocess.Popen(
        [*BENCHTUI, "report", tmp_path], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_version_and_a_mistyped_command(command):
    assert subprocess.run([*BENCHTUI, "--version"], capture_output=True).stdout.startswith(b"benchtui 0.")
    assert "did you mean 'compare'" in command("comprae", "a", "b").err


@pytest.fixture
def ssh(tmp_path_factory):
    if SSHD is None or (os.geteuid() == 0 and not os.path.isdir("/run/sshd")):
        pytest.skip("no sshd that can be started")
    folder = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "PidFile": "none",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
    }
    (folder / "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    with subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "config"], stderr=subprocess.PIPE) as server:
        try:
            assert any(b"Server listening" in line for line in server.stderr)
            options = ["-F", "none", "-o", f"UserKnownHostsFile={folder / 'known'}", "-o", "BatchMode=yes"]
            yield [
                "ssh",
                "-tt",
                *options,
                "-i",
                folder / "user",
                "-p",
                str(port),
                f"{getpass.getuser()}@127.0.0.1",
            ]
        finally:
            server.kill()


def test_over_ssh_copy_arrives_and_a_dropped_connection_ends_it(ssh, tmp_path):
    write_build(tmp_path, "b")
    with terminal(
        [*ssh, f"trap '' HUP; LANG=C.UTF-8 exec {shlex.join([*BENCHTUI, str(tmp_path)])}"]
    ) as session:
        session.sees(b"Tokens/s: ")
        session.type(b"y")
        session.sees(b"\x1b]52;c;", b"Copied")
        assert b"| lab/alpha |" in base64.b64decode(re.search(rb"\x1b\]52;c;([\w+/=]+)", session.seen)[1])
        (remote,) = (
            p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == [*BENCHTUI, str(tmp_path)]
        )
        session.process.kill()
        wait_for(lambda: not remote.is_running() or remote.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize("how", ["hang up", "SIGTERM"])
def test_it_ends_in_the_middle_of_heavy_drawing_that_nobody_takes(tmp_path, how):
    for number in range(60):
        write_build(tmp_path, f"b{number}", number, checkpoint=f"lab/model{number}")
    with terminal([*BENCHTUI, tmp_path]) as session:
        session.sees(b"Tokens/s: ")
        session.type(b"w" * 500)
        # Nothing is read any more, so the terminal fills, and then the app's own queue.
        process = psutil.Process(session.process.pid)
        wait_for(lambda: process.cpu_percent(0.2) > 0)
        wait_for(lambda: process.cpu_percent(0.5) < 5)
        os.close(session.descriptor) if how == "hang up" else session.process.terminate()
        assert session.process.wait(PATIENCE) == 0


def test_ctrl_c_at_a_prompt_skips_that_host_and_keeps_the_others(lab, tmp_path):
    """Both hosts ask about their key. The first is answered, and the second skipped twice."""
    write_build(tmp_path / "runs", "b")
    asking = f"Host lab*\n UserKnownHostsFile {lab}/new\n StrictHostKeyChecking ask\n HashKnownHosts no\n"
    (lab / "config").write_text(asking + (lab / "config").read_text())
    as_a_login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    with terminal([sys.executable, "-c", as_a_login, *BENCHTUI, "lab1:~/runs", "lab2:~/runs"]) as session:
        session.sees(b"Connecting to lab1", b"yes/no")
        session.type(b"yes\n")
        session.sees(b"Connecting to lab2", b"yes/no")
        app = psutil.Process(session.process.pid)
        (first,) = (child for child in app.children() if "lab1" in child.cmdline())
        for then in (b"R", b""):
            # ssh misses a signal that comes between its prompt and its read.
            wait_for(lambda: all(child.status() == psutil.STATUS_SLEEPING for child in app.children()))
            session.type(b"\x03")
            session.sees(b"lab2: skipped", b"alpha", b"1 connected")
            assert app.children() == [first]
            if then:
                session.type(then)
                session.sees(b"Connecting to lab2", b"yes/no")
        session.type(b"q")
        session.sees(LEAVES_THE_SCREEN)
        assert session.process.wait(PATIENCE) == 0
