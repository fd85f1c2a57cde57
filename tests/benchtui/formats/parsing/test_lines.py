import os
import random
import re

import pytest

from benchtui.formats.base import Update
from benchtui.formats.parsing.lines import MAX_LINE_CHARACTERS, VERIFIED_BYTES, LineReader
from benchtui.watch.local import LOCAL
from tests.benchtui.formats.tflm.reading import file_at


class Recorder:
    def __init__(self):
        self.lines = []
        self.tail = ""

    def feed(self, lines, first_number):
        assert first_number == len(self.lines) + 1
        self.lines += lines

    def take_settled(self, file):
        return {}

    def is_whole(self, tail):
        return False

    def fork(self):
        return self

    def finish(self, tail, file):
        self.tail = tail.text
        return Update()


class Log(LineReader):
    def __init__(self, path):
        super().__init__()
        self.path = path

    def new_parser(self, file):
        self.seen = Recorder()
        return self.seen

    def write(self, data, mode="ab"):
        with self.path.open(mode) as stream:
            stream.write(data)
        return list(self.read(file_at(self.path)))


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "console.log")


def test_a_half_written_line_is_held_back(log):
    log.write(b"one\r\r\ntw")
    assert (log.seen.lines, log.seen.tail) == (["one"], "tw")
    (update,) = log.write(b"o\rmore\n")
    assert (log.seen.lines, log.seen.tail, update.whole) == (["one", "two\rmore"], "", False)


@pytest.mark.parametrize("content", [b"new\n", b"new\nand longer than before\n", b""])
def test_a_truncated_or_rewritten_file_is_read_again(log, content):
    log.write(b"one\ntwo\n")
    (update,) = log.write(content, "wb")
    assert update.whole and log.seen.lines == content.decode().splitlines()


def test_a_rewrite_in_the_middle_that_keeps_the_size_is_noticed(log):
    padding = b"x" * 1000
    log.write(padding + b"\nold\n" + padding)
    log.path.write_bytes(padding + b"\nnew\n" + padding)
    os.utime(log.path, (1, 1))
    assert not log.still_owns(file_at(log.path))
    log.write(b"")
    assert log.seen.lines[1] == "new"


def test_a_file_replaced_by_one_that_starts_alike_is_read_again(log):
    log.write(b"one\n")
    other = log.path.with_suffix(".new")
    other.write_bytes(b"one\ntwo\n")
    other.replace(log.path)
    (update,) = log.write(b"")
    assert update.whole and log.seen.lines == ["one", "two"]


def test_rotation_starts_afresh(log):
    log.write(b"one\nhalf")
    log.path.rename(log.path.with_suffix(".1"))
    (update,) = log.write(b"first\nsecond\n")
    assert update.whole and log.seen.lines == ["first", "second"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_text_can_arrive_byte_by_byte(log, encoding):
    mark = "\ufeff" if "16" in encoding else ""
    for byte in f"{mark}5 µs\r\n→\n".encode(encoding):
        log.write(bytes([byte]))
    assert log.seen.lines == ["5 µs", "→"]


def test_bad_bytes_are_replaced(log):
    log.write(b"one\n\xff\xc3\ntwo\n")
    assert log.seen.lines == ["one", "\ufffd\ufffd", "two"]


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("a=1 image={} b=2", r"a=1 image=x+… b=2"),
        ('a,"{} {}",2', r'a,"x+…",2'),
        ('{{"a": 1, "image": "{}", "b": [2]}}', r'\{"a": 1, "image": "x+…", "b": \[2\]\}'),
    ],
)
def test_an_overlong_line_loses_only_its_long_values(log, line, kept):
    data = line.format(*["x" * 2 * MAX_LINE_CHARACTERS] * 2).encode()
    log.write(b"one\n" + data[:-1])
    last = log.write(data[-1:] + b"\nthree\n")[-1]
    assert (log.seen.lines[::2], last.problem, "line 2 " in last.remark) == (["one", "three"], None, True)
    assert re.fullmatch(kept, log.seen.lines[1])


def test_an_endless_line_keeps_its_ends(log, monkeypatch):
    monkeypatch.setattr("benchtui.formats.parsing.lines._MAX_BUFFERED_CHARACTERS", MAX_LINE_CHARACTERS)
    log.write(b"first " + b"1%|\r" * 2 * MAX_LINE_CHARACTERS + b"last\n")
    (line,) = log.seen.lines
    assert (line[:6], line[-5:], len(line) <= MAX_LINE_CHARACTERS) == ("first ", "\rlast", True)


def test_an_edit_anywhere_in_a_large_log_is_found_by_verifying(log):
    rng, data = random.Random(0), bytearray(b"some line\n" * 500_000)
    location = file_at(log.path.touch() or log.path).location
    log.write(data)
    for is_edited in (False, True, True, False, True):
        if is_edited:
            data[rng.randrange(200, 499_000) * 10] = ord("S")
        log.write(data := data + b"one more.\n", "r+b")
        verdicts = []
        while log.has_unverified_bytes:
            verdicts.append(log.verify_some(location))
        assert verdicts and all(verdicts) != is_edited
        log.write(b"")
        assert log.seen.lines == data.decode().splitlines()


def test_any_mix_of_edits_and_appends_gives_what_a_fresh_read_would(log):
    rng = random.Random(0)
    lines = [f"check_{number}_{'x' * 90}: PASSED" for number in range(40)]
    for step in range(60):
        if edited := step and rng.random() < 0.5:
            at = rng.randrange(len(lines))
            lines[at] = lines[at][:-6] + ("PASSED" if lines[at].endswith("FAILED") else "FAILED")
        lines.append(f"more_{step}: PASSED")
        log.path.write_text("\n".join(lines) + "\n")
        if rng.random() < 0.5:
            assert log.still_owns(file_at(log.path)) == (step > 0 and not edited)
        (update,) = log.write(b"")
        assert (log.seen.lines, update.whole) == (lines, step == 0 or edited)


def test_an_append_to_a_large_log_reads_little_of_it(log, monkeypatch):
    log.write(b"some line\n" * (VERIFIED_BYTES // 9))
    sizes, real_open = [], type(LOCAL).open

    class Counting:
        def __init__(self, stream):
            self.stream, self.seek, self.stamp = stream, stream.seek, stream.stamp

        def __enter__(self):
            return self

        def __exit__(self, *error):
            self.stream.__exit__(*error)

        def read(self, count):
            sizes.append(len(data := self.stream.read(count)))
            return data

    monkeypatch.setattr(type(LOCAL), "open", lambda system, path: Counting(real_open(system, path)))
    with log.path.open("ab") as stream:
        stream.write(b"last\n")
    assert log.still_owns(file_at(log.path))
    log.write(b"")
    assert (log.seen.lines[-1], sizes) == ("last", [1024, 1024, 5])
