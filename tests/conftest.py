import gc
import json
from typing import NamedTuple

import pytest

from benchmarks.lab import CAN_START_SSHD, start_lab
from benchtui.watch.remote import host
from tests.support import stand_in_for_ssh
from tui.cli import main


class Printed(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))


@pytest.fixture(autouse=True, scope="session")
def _no_real_config(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        for name in ("COLUMNS", "LINES"):  # xdist sets them, and they would override a terminal's own size.
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def config(tmp_path_factory, monkeypatch):
    """The path of a `config.toml` that is this test's alone."""
    folder = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    (folder / "benchtui").mkdir()
    return folder / "benchtui" / "config.toml"


@pytest.fixture
def with_watchdog(monkeypatch):
    """The events of macOS and Windows, in place of inotify."""
    monkeypatch.setattr("benchtui.watch.local.USES_INOTIFY", False)


@pytest.fixture
def command(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        # A command turns the collector off, since its process is about to end.
        gc.unfreeze()
        gc.enable()
        return Printed(status, *capsys.readouterr())

    return run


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
