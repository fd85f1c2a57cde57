"""Readers must work on any machine's files, so only the file system may touch a disk."""

import ast
from pathlib import Path

import benchtui

LIBRARY = Path(benchtui.__file__).parent
READERS = ("formats", "tensors", "catalog", "frames", "logfile.py")
TOUCH_THE_DISK = {
    "open",
    "Path",
    "time.time",
    *(f"os.{name}" for name in ("open", "stat", "lstat", "fstat", "listdir", "scandir", "walk")),
    *(
        f"os.path.{name}"
        for name in ("exists", "lexists", "isfile", "isdir", "realpath", "getsize", "getmtime")
    ),
    *(f"np.{name}" for name in ("load", "fromfile", "memmap", "loadtxt")),
}


def offences(source):
    calls = (ast.unparse(node.func) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return TOUCH_THE_DISK.intersection(calls)


def test_no_reader_touches_the_disk_itself():
    assert offences("def f(p):\n    return open(p), os.stat(p), p.open()") == {"open", "os.stat"}
    files = [path for path in LIBRARY.rglob("*.py") if path.relative_to(LIBRARY).parts[0] in READERS]
    assert len(files) > 100
    assert {path.name: found for path in files if (found := offences(path.read_text("utf-8")))} == {}
