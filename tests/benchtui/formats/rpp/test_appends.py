"""However a file is cut into appends, it gives what one read gives."""

import os
import random
from dataclasses import replace

import pytest

from benchtui.files import Stamp
from benchtui.formats.base import File, Options
from benchtui.formats.rpp.format import Rpp
from benchtui.formats.rpp.readers import TextReader
from benchtui.formats.rpp.transcript import FileKind
from benchtui.watch.local import LOCAL
from benchtui.watch.portable.tree import Folder
from tests.benchtui.formats.rpp import samples

AUDIO = samples.audio_console(to_decibels="PASSED", resample="FAILED")
MISC_ECHO = "./Tensor_misc_host 2 1 0 2 3 10"
MISC = [MISC_ECHO, samples.running("log", 10), samples.timing(1.25) * 2, MISC_ECHO, MISC_ECHO]
MISC += [samples.running("log", 10), "inside", "The functionality log doesn't yet exist in RPP"]
CTEST = [
    "    Start 1: rpp_qa_tests_tensor_image_host_all",
    *(f"1: {line}" for line in samples.IMAGE_CONSOLE),
    "1/2 Test #1: rpp_qa_tests_tensor_image_host_all ...   Passed    1.00 sec",
    "größer \x1b[31mjunk\x1b[0m",
    *AUDIO[:10],
    *AUDIO,
    *MISC,
    *samples.not_run(("log_f16_", "-6 what()\n ( SIGABRT ) "), driver="Tensor_misc_host"),
    "slice_Tensor_PKD3: FAILED",
]
QA_FILE = samples.qa_file(**{f"flip_u8_Tensor_PLN1_mode{n}": "PASSED" for n in range(12)})
FILES = {
    "ctest.log": (FileKind.CONSOLE, CTEST),
    "QA_results.txt": (FileKind.QA_FILE, QA_FILE),
    "Tensor_misc_host_raw_performance_log.txt": (FileKind.RAW_LOG, MISC),
}


class Follower:
    def __init__(self, path, file_kind):
        self.path, self.format, self.pieces, self.problem = path, Rpp(Options()), {}, None
        self.reader = TextReader(file_kind)

    def file(self):
        status = os.stat(self.path)
        stamp = Stamp(0.0, status.st_size, status.st_ino, 0.0)
        return File(LOCAL, Folder(str(self.path.parent), {self.path.name: stamp}), self.path.name)

    def read(self):
        changed = set()
        for update in self.reader.read(self.file()):
            self.pieces = {**({} if update.whole else self.pieces), **update.pieces}
            self.problem = update.problem
            changed.update(update.pieces)
        return changed

    def state(self):
        parts = {key: part for key, part in self.pieces.items() if part}
        runs = {key: replace(self.format.assemble([part])[0], detail=tuple) for key, part in parts.items()}
        return parts, runs, self.problem


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_any_cutting_equals_one_read(tmp_path, name, encoding, line_end):
    file_kind, lines = FILES[name]
    data, path, rng = line_end.join(lines).encode(encoding), tmp_path / name, random.Random(1)
    for longest in (2, 40, 400, 400, 4000):
        growing, end = Follower(path, file_kind), 0
        with path.open("wb", buffering=0) as stream:
            while end < len(data):
                end += stream.write(data[end : end + rng.randint(1, longest)])
                growing.read()
                if end >= len(data) or rng.random() < longest / 400:
                    once = Follower(path, file_kind)
                    once.read()
                    assert growing.state() == once.state()


def test_one_more_line_changes_the_last_run_alone(write):
    path = write("console.log", *samples.IMAGE_CONSOLE * 400, *samples.IMAGE_CONSOLE[:4])
    follower = Follower(path, FileKind.CONSOLE)
    assert len(follower.read()) == 401
    with path.open("a") as stream:
        stream.write("PASSED!\n")
    assert follower.read() == {"400"}
