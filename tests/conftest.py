import gc
import json
from typing import NamedTuple

import pytest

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
def command(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        # A command turns the collector off, since its process is about to end.
        gc.unfreeze()
        gc.enable()
        return Printed(status, *capsys.readouterr())

    return run
