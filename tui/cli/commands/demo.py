"""`benchtui demo`: the app on a temporary folder in which synthetic runs are being written."""

import shutil
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from benchtui.demo.player import playing
from tui.cli.commands.watch import open_app

CAPTION = "demo: all runs are synthetic"


def run(arguments: Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="benchtui-demo-") as folder, playing(Path(folder)):
        arguments.paths = [folder]
        return open_app(arguments, CAPTION, partial(shutil.rmtree, folder, ignore_errors=True))
