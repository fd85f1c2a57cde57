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


@pytest.fixture
def command(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        # A command turns the collector off, since its process is about to end.
        gc.unfreeze()
        gc.enable()
        return Printed(status, *capsys.readouterr())

    return run
