import subprocess
import sys
from pathlib import Path

from screenshots.make import SHOTS

PROJECT = Path(__file__).parents[2]


def test_every_screen_looks_as_its_screenshot_does(tmp_path):
    """After a change that is meant, `python -m screenshots.make` draws them again."""
    subprocess.run([sys.executable, "-m", "screenshots.make", tmp_path], cwd=PROJECT, check=True)
    names = [f"{shot.name}.svg" for shot in SHOTS]
    changed = [
        name
        for name in names
        if (tmp_path / name).read_bytes() != (PROJECT / "screenshots" / name).read_bytes()
    ]
    assert changed == [], f"the new look is in {tmp_path}"
