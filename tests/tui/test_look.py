import subprocess
import sys
from pathlib import Path

import pytest

from screenshots.make import SHOTS

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", [shot.name for shot in SHOTS])
def test_a_screen_looks_as_its_screenshot_does(tmp_path, name):
    """After a change that is meant, `python -m screenshots.make` draws them again."""
    subprocess.run([sys.executable, "-m", "screenshots.make", tmp_path, name], cwd=PROJECT, check=True)
    drawn, kept = (folder / f"{name}.svg" for folder in (tmp_path, PROJECT / "screenshots"))
    assert drawn.read_bytes() == kept.read_bytes(), f"the new look is {drawn}"
