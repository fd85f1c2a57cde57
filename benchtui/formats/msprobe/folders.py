"""What the folders of a dump say of it."""

import os
import re
from typing import NamedTuple

FORMAT_NAME = "msprobe"
DATA_FOLDER = "dump_tensor_data"
ENDINGS = (".pt", ".npy")

_PROCESS_FOLDER = re.compile(r"rank([0-9]{0,9})|proc[0-9]+")
_STEP_FOLDER = re.compile(r"step([0-9]{1,15})")


class Place(NamedTuple):
    root: str
    step: int | None
    rank: int | None


def locate(folder: str) -> Place:
    step = rank = None
    if process := _PROCESS_FOLDER.fullmatch(os.path.basename(folder)):
        folder, rank = os.path.dirname(folder), int(process[1]) if process[1] else None
    if numbered := _STEP_FOLDER.fullmatch(os.path.basename(folder)):
        folder, step = os.path.dirname(folder), int(numbered[1])
    return Place(folder, step, rank)
