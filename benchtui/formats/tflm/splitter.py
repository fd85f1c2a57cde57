"""Goes through a log line by line, and says which boot and inference each line belongs to."""

from collections.abc import Callable

from benchtui.formats.tflm import failures, inferences
from benchtui.formats.tflm.boot import Arena, Boot, Program
from benchtui.formats.tflm.inferences import EVENT_CSV, EVENT_LINES, MAX_EVENTS, SUMMARY, Inference
from benchtui.formats.tflm.printouts import PLAIN_EVENT, Form, Printout, classify
from benchtui.formats.tflm.tracker import MAX_LISTED, BootTracker

LINE_END_CHARACTERS = 500
"""TFLM prints at most 256 characters at a time: anything earlier on a line is other output."""
_MAX_BUILD_LINES = 10_000
_MAX_LOST_ROWS = 8
_ARENA_PARTS = {
    "total": "total",
    "nonpersistent": "head",
    "head": "head",
    "persistent": "tail",
    "tail": "tail",
}
_ARENA_NUMBERS = 1  # bytes
_ALLOCATION_NUMBERS = 4  # id, used, requested, count
_LAST_ALLOCATION = "Operation data"


class BootSplitter(BootTracker):
    """Has a handler for each form of line, which returns whether the line was the program's own."""

    def __init__(self) -> None:
        super().__init__()
        self.unread: str | None = None
        """Names the first line that is recognised and cannot be read."""
        self._interrupted = False
        """An unrelated line has come since the program's last line."""
        self._csv_next: int | None = None
        """The index that the next row of an event CSV should have."""
        self._csv_first_tag = ""

    def feed(self, lines: list[str], first_number: int) -> None:
        if max(map(len, lines)) > LINE_END_CHARACTERS:
            lines = [text[-LINE_END_CHARACTERS:] for text in lines]
        block: Inference | None = None
        for number, text in enumerate(lines, first_number):
            # Fast path past `_event` for the commonest line: an operator's event straight after another.
            if block is not None:
                if (event := PLAIN_EVENT.match(text)) and len(block.tags) < MAX_EVENTS:
                    block.tags.append(event[1])
                    block.ticks.append(int(event[2]))
                    continue
                self._leave_block(number - 1)
                block = None
            line = classify(text)
            handler = _HANDLERS.get(line.form)
            self._number = number
            if handler is not None and handler(self, line):
                self._interrupted = False
                if (
                    handler is BootSplitter._event
                    and self.boot
                    and self.boot.inferences[-1].views == EVENT_LINES
                ):
                    block = self.boot.inferences[-1]
            elif self._build_lines is None:
                self._interrupted = self._interrupted or line.form not in _NOT_INTERRUPTING
            elif len(self._build_lines) < _MAX_BUILD_LINES:
                self._build_lines.append(text)
        if block is not None:
            self._leave_block(first_number + len(lines) - 1)

    def _leave_block(self, last_line: int) -> None:
        if self.boot is not None:
            self.boot.last_line = last_line

    def _banner(self, line: Printout) -> bool:
        (capacity,) = line.numbers
        self._start(Program.GENERIC).capacity = capacity
        self._build_lines = []
        return True

    def _startup(self, line: Printout) -> bool:
        (ticks,) = line.numbers
        boot = self.boot
        if boot is None or not _is_starting_up(boot, line):
            boot = self._start(Program.GENERIC)
        self._touch(boot).startup += ((line.text, ticks),)
        self._in_summary = False
        return True

    def _runner(self, line: Printout) -> bool:
        (ticks,) = line.numbers
        boot = self._start(Program.KEYWORD if "Keyword" in line.text else Program.PERSON_DETECTION)
        boot.startup = ((line.text, ticks),)
        return True

    def _total(self, line: Printout) -> bool:
        case, (iterations, ticks) = line.text, line.numbers
        program = _program_of(case)
        boot = self._open_boot() if program is Program.APPLICATION else self.boot
        repeated = False
        if boot is not None and boot.is_fixed_benchmark:
            repeated = any((done.case, done.iterations) == (case, iterations) for done in boot.inferences)
            if not boot.inferences:
                boot.program = program  # Other benchmarks open with InitializeBenchmarkRunner too.
        if boot is None or boot.program is not program or boot.is_over or repeated:
            boot = self._start(program)
        total = self._new_inference(self._touch(boot))
        total.case, total.iterations, total.printed_total = case, iterations, ticks
        boot.ended = case == "NoPersonData" and iterations > 1
        return True

    def _input_crc(self, line: Printout) -> bool:
        boot = self._open_boot()
        if boot.program is not Program.GENERIC and boot.line != self._number:
            boot = self._start(Program.GENERIC)
        boot.program = Program.GENERIC
        last = boot.last_inference
        if last is None or last.views or last.output_crcs or len(last.input_crcs) > MAX_LISTED:
            last = self._new_inference(boot)
        last.input_crcs += line.numbers
        return True

    def _output_crc(self, line: Printout) -> bool:
        boot = self._open_boot()
        if boot.program is Program.APPLICATION:
            boot.program = Program.GENERIC
        if boot.inferences and len(boot.inferences[-1].output_crcs) <= MAX_LISTED:
            boot.inferences[-1].output_crcs += line.numbers
        return True

    def _event(self, line: Printout) -> bool:
        tag, (ticks,) = line.text, line.numbers
        boot = self._open_boot()
        last = boot.last_inference
        if last is not None and last.views & SUMMARY and tag.startswith("Decompress"):
            if len(last.decompression) < MAX_EVENTS:
                last.decompression += ((tag, ticks),)
            return True
        inference = self._inference_for_event(boot, tag)
        if len(inference.tags) >= MAX_EVENTS:
            inference.overflowed = True
            inference = self._new_inference(boot)
            inference.overflowed = True
        inference.views = EVENT_LINES
        inference.tags.append(tag)
        inference.ticks.append(ticks)
        return True

    def _inference_for_event(self, boot: Boot, tag: str) -> Inference:
        last = boot.last_inference
        if last is None or last.settled or last.views & (EVENT_CSV | SUMMARY) or last.output_crcs:
            return self._new_inference(boot)
        if last.case is not None:
            # A total of one iteration comes before its events.
            is_complete = self._interrupted and last.printed_total and last.adds_up
            if last.iterations == 1 and not is_complete:
                return last
            return self._new_inference(self._start(Program.APPLICATION) if boot.is_fixed_benchmark else boot)
        # The generic benchmark marks its own inferences, so an unrelated line does not split them.
        is_interrupted = self._interrupted and boot.program is not Program.GENERIC
        if is_interrupted and not inferences.continues(boot.inferences, tag):
            return self._new_inference(boot)
        return last

    def _damaged_event(self, line: Printout) -> bool:
        last = self._last_inference
        if last is not None and last.views == EVENT_LINES and not last.settled and not self._interrupted:
            last.lost_events = True
        return False

    def _unread_event(self, line: Printout) -> bool:
        self.unread = self.unread or f"line {self._number} {line.text}"
        return False

    def _csv_header(self, line: Printout) -> bool:
        self._csv_next = 0
        return True

    def _csv_row(self, line: Printout) -> bool:
        index, ticks = line.numbers
        expected = self._csv_next
        if expected and index == 0 and line.text == self._csv_first_tag:
            expected = 0  # Its header was lost.
        if expected is None or not expected <= index <= expected + _MAX_LOST_ROWS:
            return False
        last = self._last_inference
        if expected == 0:
            last, self._csv_first_tag = self._new_inference(self._open_boot(), EVENT_CSV), line.text
        elif last is None or last.views != EVENT_CSV or last.settled:
            return False
        self._csv_next = index + 1
        last.lost_events = last.lost_events or index != expected
        last.tags.append(line.text)
        last.ticks.append(ticks)
        return True

    def _tag_header(self, line: Printout) -> bool:
        self._in_summary, self._summarised = True, False
        return True

    def _tag_row(self, line: Printout) -> bool:
        if not self._in_summary:
            return False
        boot = self._open_boot()
        if not self._summarised:
            inferences.settle(boot.inferences)
            last = boot.last_inference
            if line.text.startswith("Decompress") and last is not None and last.views & SUMMARY:
                return True
            if last is None or last.views & SUMMARY or last.iterations != 1:
                last = self._new_inference(boot)
            last.views |= SUMMARY
            self._in_summary = self._summarised = True
        last, (ticks,) = boot.inferences[-1], line.numbers
        if len(last.summary) < MAX_EVENTS:
            last.summary += ((line.text, ticks),)
        return True

    def _tag_footer(self, line: Printout) -> bool:
        boot, summarised = self.boot, self._summarised
        self._in_summary = self._summarised = False
        if boot is not None and boot.inferences and not boot.ended:
            inferences.settle(boot.inferences)
            last = boot.inferences[-1]
            if summarised or (last.tags and last.printed_total is None and not last.views & SUMMARY):
                last.views |= SUMMARY
                (total,) = line.numbers
                inferences.close_summary(self._touch(boot).inferences, total)
        return True

    def _table_title(self, line: Printout) -> bool:
        boot = self.boot
        if boot is None or boot.is_over or boot.is_fixed_benchmark or boot.table == line.text:
            boot = self._start(Program.GENERIC)
        self._touch(boot).program, boot.table = Program.GENERIC, line.text
        self._in_summary = False
        return True

    def _table_row(self, line: Printout) -> bool:
        boot = self.boot
        if boot is None or not boot.table:
            return False
        if line.form is Form.DAMAGED_ROW:
            # Only the 2023 layout has uninitialised padding. Elsewhere the damage is this line's alone.
            boot.garbled = boot.garbled or (boot.table.startswith("TABLE") and not boot.ended)
        elif len(line.numbers) == _ARENA_NUMBERS and line.text.lower() in _ARENA_PARTS and not boot.ended:
            boot.arena = boot.arena._replace(**{_ARENA_PARTS[line.text.lower()]: line.numbers[0]})
        elif (
            len(line.numbers) == _ALLOCATION_NUMBERS
            and line not in boot.allocations
            and len(boot.allocations) < MAX_LISTED
        ):
            boot.allocations += (line,)
        boot.last_line = self._number
        boot.ended = boot.ended or line.text == _LAST_ALLOCATION
        return True

    def _blank(self, line: Printout) -> bool:
        boot = self.boot
        if boot is not None and boot.allocations and boot.table.endswith("Allocations"):
            boot.ended = True
        return False

    def _allocator_line(self, line: Printout) -> bool:
        boot, size = self.boot, line.numbers[0]
        opens = line.form is Form.ARENA_LINE and line.text == "total"
        if boot is None or boot.table or (opens and boot.ended):
            boot = self._start(Program.APPLICATION)
        elif opens and boot.arena.total not in (None, size):
            boot = self._start_other_model(boot)
        self._touch(boot)
        if opens:
            inferences.settle(boot.inferences)
            boot.arena, boot.allocations = Arena(size), ()
            boot.inferences_before_arena = len(boot.inferences)
        elif line.form is Form.ARENA_LINE:
            boot.arena = boot.arena._replace(**{line.text: size})
        elif len(boot.allocations) < MAX_LISTED:
            boot.allocations += (line,)
        boot.ended = boot.ended or (boot.program is Program.KEYWORD and bool(boot.inferences))
        return True

    def _start_other_model(self, old: Boot) -> Boot:
        """Where the arena is printed after the inferences, those since the last printout go with this one."""
        inferences.settle(old.inferences)
        kept = old.inferences_before_arena or len(old.inferences)
        old.inferences, moved = old.inferences[:kept], old.inferences[kept:]
        boot = self._start(Program.APPLICATION)
        boot.inferences, boot.line = moved, moved[0].line if moved else boot.line
        return boot

    def _error(self, line: Printout) -> bool:
        boot = self.boot
        if boot is not None and failures.is_follow_up_crash(line.text, boot.errors):
            return False
        if boot is None or boot.ended or failures.starts_another_boot(line.text, boot.errors):
            boot = self._start(Program.APPLICATION)
        if len(self._touch(boot).errors) < MAX_LISTED:
            boot.errors += (failures.Error(self._number, line.text),)
        boot.aborted = boot.aborted or boot.program is Program.GENERIC or failures.is_fatal(line.text)
        return False  # It separates inferences, as an unrelated line does.

    def _tests_passed(self, line: Printout) -> bool:
        if self.boot is not None and self.boot.program is Program.APPLICATION:
            self.boot.ended = True
        return False


def _is_starting_up(boot: Boot, step: Printout) -> bool:
    """Whether this step can be the next of this boot's start-up."""
    if boot.program is not Program.GENERIC or boot.inferences or boot.errors or boot.table:
        return False
    is_repeated = boot.startup and (step.form is Form.GET_MODEL or step.text in dict(boot.startup))
    return not is_repeated and len(boot.startup) <= MAX_LISTED


def _program_of(case: str) -> Program:
    if "Keyword" in case:
        return Program.KEYWORD
    return Program.PERSON_DETECTION if "Person" in case else Program.APPLICATION


_NOT_INTERRUPTING = frozenset({Form.JUNK, Form.DAMAGED_EVENT})
_HANDLERS: dict[Form, Callable[[BootSplitter, Printout], bool]] = {
    Form.BLANK: BootSplitter._blank,
    Form.BANNER: BootSplitter._banner,
    Form.GET_MODEL: BootSplitter._startup,
    Form.STARTUP_ROW: BootSplitter._startup,
    Form.RUNNER: BootSplitter._runner,
    Form.TOTAL: BootSplitter._total,
    Form.INPUT_CRC: BootSplitter._input_crc,
    Form.OUTPUT_CRC: BootSplitter._output_crc,
    Form.EVENT: BootSplitter._event,
    Form.DAMAGED_EVENT: BootSplitter._damaged_event,
    Form.UNREAD_EVENT: BootSplitter._unread_event,
    Form.CSV_HEADER: BootSplitter._csv_header,
    Form.CSV_ROW: BootSplitter._csv_row,
    Form.TAG_HEADER: BootSplitter._tag_header,
    Form.TAG_ROW: BootSplitter._tag_row,
    Form.TAG_FOOTER: BootSplitter._tag_footer,
    Form.TABLE_TITLE: BootSplitter._table_title,
    Form.TABLE_ROW: BootSplitter._table_row,
    Form.DAMAGED_ROW: BootSplitter._table_row,
    Form.ARENA_LINE: BootSplitter._allocator_line,
    Form.ALLOCATION_LINE: BootSplitter._allocator_line,
    Form.ERROR: BootSplitter._error,
    Form.TESTS_PASSED: BootSplitter._tests_passed,
}
