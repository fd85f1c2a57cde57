"""Reads a capture, and reports the runs that each append changes."""

import copy
from typing import Self

from benchtui.formats.base import File, Options, Update
from benchtui.formats.parsing.lines import LineParser, Tail
from benchtui.formats.parsing.logs import LogReader
from benchtui.formats.tflm.boot import Boot
from benchtui.formats.tflm.printouts import is_whole
from benchtui.formats.tflm.runs import RunMaker
from benchtui.formats.tflm.splitter import LINE_END_CHARACTERS, BootSplitter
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
        self._splitter = BootSplitter()
        self._open_boots: dict[int, tuple[int, float]] = {}
        """For each boot last reported before it closed: its last line, and the time of that write. Forks share it."""

    def feed(self, lines: list[str], first_number: int) -> None:
        self._splitter.feed(lines, first_number)

    def take_settled(self, file: File) -> dict[str, Run]:
        closed, self._splitter.closed = self._splitter.closed, []
        return {
            str(boot.line): self._maker.make(boot, self._written(boot, file), is_last=False)
            for boot in closed
        }

    def is_whole(self, tail: str) -> bool:
        return is_whole(tail[-LINE_END_CHARACTERS:])

    def fork(self) -> Self:
        other = copy.copy(self)
        other._splitter = self._splitter.fork()
        return other

    def finish(self, tail: Tail, file: File) -> Update:
        splitter = self._splitter
        splitter.finish()
        if splitter.boot is None:
            return Update(problem=splitter.unread or _why_empty(tail))
        boots = [(boot, self._written(boot, file)) for boot in (*splitter.closed, splitter.boot)]
        self._open_boots.clear()
        self._open_boots |= {boot.line: (boot.last_line, written) for boot, written in boots}
        runs = {
            str(boot.line): self._maker.make(boot, written, is_last=boot is splitter.boot)
            for boot, written in boots
        }
        return Update(runs, problem=splitter.unread)

    def _written(self, boot: Boot, file: File) -> float:
        """A run that is over keeps its time while others are written after it."""
        last_line, written = self._open_boots.get(boot.line, (0, 0))
        return written if last_line == boot.last_line and boot.is_over else file.stamp.mtime


def _why_empty(tail: Tail) -> str:
    reason = "looks like TFLite Micro output, but holds no whole event, summary, memory figure or error"
    return f"{reason}; its last line has no end yet" if tail.is_cut else reason
