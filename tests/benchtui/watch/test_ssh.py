"""The user's own ssh and its config, against an sshd that the tests start."""

import os
import shlex
import subprocess
import sys
import tempfile

import pytest

import benchtui
from benchtui.watch.portable.watcher import Mode
from benchtui.watch.remote import link
from benchtui.watch.roots import Root
from tests.support import wait_for, watching, write_build


@pytest.fixture
def configure(lab, tmp_path):
    """Puts lines at the top of the ssh config."""
    write_build(tmp_path / "runs", "a")

    def prepend(*lines):
        (lab / "config").write_text("\n".join([*lines, "Host *", (lab / "config").read_text()]))

    return prepend


@pytest.fixture
def sockets():
    with tempfile.TemporaryDirectory() as folder:  # The path of a socket must be short.
        yield folder


def own_ssh(*words):
    return [*shlex.split(os.environ["BENCHTUI_SSH"]), *words]


@pytest.mark.parametrize("persist", ["no", "60"])
def test_it_never_becomes_the_master(configure, sockets, persist):
    configure("ControlMaster auto", f"ControlPath {sockets}/%n", f"ControlPersist {persist}")
    with watching("lab1:~/runs") as catalog:
        wait_for(lambda: len(catalog.state.snapshot.runs))
        assert os.listdir(sockets) == []


def test_nor_does_the_ssh_of_a_jump_host(configure, sockets, lab):
    hop = f"{os.environ['BENCHTUI_SSH']} -T lab1 exec /usr/sbin/sshd -i -f {lab}/sshd"
    configure("ControlMaster auto", f"ControlPath {sockets}/%n", "Host behind", f"ProxyCommand {hop}")
    with watching("behind:~/runs") as catalog:
        wait_for(lambda: len(catalog.state.snapshot.runs))
        assert os.listdir(sockets) == []


def test_it_uses_a_master_that_exists_and_leaves_it_running(configure, sockets, lab):
    configure("ControlMaster auto", f"ControlPath {sockets}/%n")
    with subprocess.Popen(own_ssh("-N", "-T", "lab1"), stdin=subprocess.DEVNULL) as master:
        try:
            wait_for(lambda: os.listdir(sockets))
            (lab / "user.pub").write_text("")  # No new login can succeed.
            assert len(benchtui.load("lab1:~/runs").runs) == 1
            Root.parse("lab1:").system.close()
            assert subprocess.run(own_ssh("-T", "lab1", "true"), stdin=subprocess.DEVNULL).returncode == 0
        finally:
            master.kill()


@pytest.mark.parametrize(
    "lines",
    [
        ["StdinNull yes"],
        ["SessionType none"],
        ["ForkAfterAuthentication yes"],
        ["RemoteCommand tmux attach", "LogLevel DEBUG3"],
        ["PermitLocalCommand yes", "LocalCommand touch %d/../../nowhere/x; exec sleep 100"],
        ["IgnoreUnknown UseKeychain", "UseKeychain yes"],
    ],
    ids=lambda lines: lines[0],
)
def test_what_suits_a_login_does_not_break_the_link(configure, lines):
    configure(*lines)
    assert len(benchtui.load("lab1:~/runs").runs) == 1


@pytest.mark.parametrize(
    ("host", "flags"), [("locked", "-W"), *(("behind", each) for each in ("-W", "-q -W", "-qW"))]
)
def test_a_quiet_refusal_is_not_tried_again(configure, lab, host, flags):
    configure(
        "LogLevel QUIET", "Host behind", f"ProxyCommand {os.environ['BENCHTUI_SSH']} {flags} %h:%p locked"
    )
    with watching(f"{host}:x") as catalog:
        (state,) = wait_for(lambda: [s for s in catalog.state.roots.values() if s.mode is Mode.UNREACHABLE])
    assert (state.waits_for_user, "Permission denied" in state.why) == (True, True)
    assert (lab / "logins").read_text() == "\n"


def test_neither_a_banner_nor_a_login_script_is_the_cause(configure, lab):
    (lab / "banner").write_text("Authentication failed? Permission denied (ask us).\nAuthorized users only\n")
    server = (lab / "sshd").read_text().replace("echo Welcome", "echo Welcome >&2")
    (lab / "sshd").write_text(f"Banner {lab}/banner\n{server}")
    with pytest.raises(OSError, match="publickey"):
        benchtui.load("locked:x")
    system = Root.parse("lab1:").system
    system.connect()
    system.link._outbox.put(None)  # The far side ends with its input.
    wait_for(lambda: system.failure)
    assert (system.failure.strerror, system.failure.is_final) == ("the connection ended", False)


@pytest.mark.parametrize(("lines", "is_reached"), [(["ConnectTimeout 60"], True), ([], False)])
def test_a_slow_login_has_the_time_that_the_config_gives_it(configure, lab, monkeypatch, lines, is_reached):
    monkeypatch.setattr(link, "_LOGIN_SECONDS", 0.1)
    slow = f"{sys.executable} -c 'import os, sys, time; time.sleep(2); os.execv(sys.argv[1], sys.argv[1:])'"
    configure(*lines, f"ProxyCommand {slow} /usr/sbin/sshd -i -f {lab}/sshd")
    system = Root.parse("lab1:").system
    system.start()
    system.wait()
    assert system.is_connected == is_reached
    timeouts = [word for word in system._attempt._process.args if "Timeout" in word]
    assert timeouts == []
