import random

import pytest

from benchtui import logfile
from benchtui.files import Location
from benchtui.logfile import LogFile
from benchtui.watch.local import LOCAL


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pages_searches_and_line_numbers_agree_with_a_list_of_lines(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(logfile, "_BLOCK_BYTES", 256)
    rng = random.Random(8)
    lines = [f"{n} {'é' * rng.randrange(20)}" if n % 7 else "" for n in range(1, 300)]
    (tmp_path / "log").write_bytes("\r\n".join(lines).encode(encoding))
    log = LogFile(Location(LOCAL, str(tmp_path / "log")))
    assert [line.text for line in log.page(None, 5).lines] == lines[-5:]
    for _ in range(60):
        number, shift = rng.randrange(1, 300), rng.randint(-9, 9)
        place = log.place_of_line(number)
        first = max(min(number - 1 + shift, len(lines) - 5), 0)
        assert [line.text for line in log.page(place, 5, shift).lines] == lines[first : first + 5]
        backwards = rng.random() < 0.5
        matches = [n for n, line in enumerate(lines, 1) if "33 " in line and (n < number) == backwards]
        expected = log.place_of_line(matches[-1 if backwards else 0]) if matches else None
        assert log.find(lambda text: "33 " in text, place, backwards=backwards) == expected


def test_colours_are_the_only_escapes_kept(tmp_path):
    (tmp_path / "log").write_bytes(b"10%\r\x1b[31mred\x1b[0m\x1b[2J\x1b]0;title\x07\xc2\x9b\xff\n")
    assert (
        LogFile(Location(LOCAL, str(tmp_path / "log"))).page(0, 3).lines[0].text
        == "\x1b[31mred\x1b[0m\\x9b\ufffd"
    )


def test_the_end_of_a_huge_log_is_read_without_the_rest(tmp_path):
    with (tmp_path / "log").open("wb") as sparse:
        sparse.seek(1 << 40)
        sparse.write(b"\nlast\n")
    assert LogFile(Location(LOCAL, str(tmp_path / "log"))).page(None, 3).lines[-1].text == "last"
