"""Reads a capture, and reports the runs that each append changes."""

from benchtui.formats.base import File, Options
from benchtui.formats.parsing.lines import LineParser
from benchtui.formats.parsing.logs import LogReader
from benchtui.formats.tflm.boot import Boot
from benchtui.formats.tflm.printouts import is_whole
from benchtui.formats.tflm.runs import RunMaker
from benchtui.formats.tflm.splitter import LINE_END_CHARACTERS, Splitter
from benchtui.model import Run


class CaptureReader(LogReader):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options = options

    def new_parser(self, file: File) -> LineParser:
        return CaptureParser(RunMaker(file.path, self._options.tick_rate))


class CaptureParser:
    def __init__(self, maker: RunMaker) -> None:
        self._maker = maker
        self._splitter = Splitter()
        self._next_number = 1
        self._provisional: dict[int, tuple[int, float]] = {}
        """For each boot last reported before it closed: its last line, and the time of that write."""
        self._problem: str | None = None

    def feed(self, lines: list[str], first_number: int) -> None:
        self._splitter.feed(lines, first_number)
        self._next_number = first_number + len(lines)

    def take_changes(self, tail: str, file: File) -> dict[str, Run | None]:
        closed, self._splitter.closed = self._splitter.closed, []
        # What holds for now is worked out on a fork, since further lines may change it.
        now = self._splitter.fork()
        if is_whole(tail[-LINE_END_CHARACTERS:]):
            now.feed([tail], self._next_number)
        now.finish()
        provisional = [*now.closed, now.boot] if now.boot else []

        pieces: dict[str, Run | None] = dict.fromkeys(map(str, self._provisional))
        written = {boot.line: self._written(boot, file) for boot in (*closed, *provisional)}
        for boot in (*closed, *provisional):
            pieces[str(boot.line)] = self._maker.make(boot, written[boot.line], is_last=boot is now.boot)
        self._provisional = {boot.line: (boot.last_line, written[boot.line]) for boot in provisional}
        self._problem = now.unread or (None if now.boot else _why_empty(tail))
        return pieces

    def problem(self) -> str | None:
        return self._problem

    def _written(self, boot: Boot, file: File) -> float:
        """A run that is over keeps its time while others are written after it."""
        last_line, written = self._provisional.get(boot.line, (0, 0))
        return written if last_line == boot.last_line and boot.is_over else file.stamp.mtime


def _why_empty(tail: str) -> str:
    reason = "looks like TFLite Micro output, but holds no whole event, summary, memory figure or error"
    return f"{reason}; its last line has no end yet" if tail.strip() else reason
