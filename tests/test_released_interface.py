"""`released.json` was printed by the last release. Flags and JSON keys may be added; nothing else may change."""

import gc
import json
from pathlib import Path

import pytest

from tests.released import describe

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    yield describe(tmp_path_factory.mktemp("every_format"))
    gc.unfreeze()
    gc.enable()


def test_programs_written_against_the_release_still_work(today):
    for part in ("flags", "json"):
        lost = {
            name: {*items.split()} - {*today[part][name].split()} for name, items in RELEASED[part].items()
        }
        assert not any(lost.values()), lost
    assert today["status"] == RELEASED["status"]
    assert today["csv"] == RELEASED["csv"]
    for name, columns in RELEASED["load"].items():
        assert sorted(today["load"][name].split()) == sorted(columns.split())
