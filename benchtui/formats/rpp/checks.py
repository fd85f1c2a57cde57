"""One check for each variant, however many files and lines mention it."""

from collections import defaultdict, deque
from collections.abc import Sequence
from enum import IntEnum

from benchtui.formats.rpp import commands, names
from benchtui.formats.rpp.cases import RANDOM, VOXEL
from benchtui.formats.rpp.evidence import RunEvidence
from benchtui.formats.rpp.names import LAYOUTS, Variant
from benchtui.formats.rpp.places import Purpose
from benchtui.formats.rpp.transcript import Attempt, BadExit, Listed, Transcript
from benchtui.model import Check, Verdict

JUDGED = (Verdict.PASSED, Verdict.FAILED)
_NOT_IMPLEMENTED = "RPP_ERROR_NOT_IMPLEMENTED"


class _Match(IntEnum):
    """How well an entry of the not-run list matches an attempt. Higher is better."""

    NONE = 0
    SAME_VARIANT_UNCRASHED = 1
    CRASH = 2
    CRASH_IN_ITS_LAYOUT = 3


class Checklist:
    def __init__(self, evidence: RunEvidence) -> None:
        self.checks: list[Check] = []
        self.timed: list[Check] = []
        """Hidden checks. A timed variant has no verdict, but it clears an earlier crash."""
        self.pending: str | None = None
        """The variant that a file ends on, with nothing to show whether it crashed."""
        self._evidence = evidence
        self._is_performance = evidence.purpose is Purpose.PERFORMANCE
        kind = "performance" if self._is_performance else "correctness"
        self._context = evidence.suite, evidence.backend, kind, evidence.single_image
        self._unjudged: defaultdict[str, list[tuple[Variant, Check]]] = defaultdict(list)
        # A console repeats the attempts of the raw logs, in less detail.
        if evidence.raw_logs:
            for log in evidence.raw_logs:
                self._add_attempts(log)
        else:
            for console in evidence.consoles:
                self._add_new_attempts(console)
        # The speed-up table goes first: it has the same verdicts as the list, plus the speed-up.
        for console in evidence.consoles:
            self._merge(console.speedups, console.path)
        for transcript in (*evidence.consoles, *evidence.qa_files):
            self._merge(transcript.listed, transcript.path)
        if evidence.consoles:
            console = max(evidence.consoles, key=lambda each: len(each.bad_exits))
            for bad_exit in console.bad_exits:
                self._add_bad_exit(bad_exit, console.path)

    def _add_attempts(self, transcript: Transcript) -> None:
        pending = None if self._moved_on_from(transcript) else transcript.pending
        named_in_full, path = self._evidence.suite != VOXEL, transcript.path
        for attempt, variant in self._evidence.attempts(transcript):
            verdict = attempt.verdict
            if verdict in JUDGED and attempt.result_name and named_in_full:
                self.checks.append(
                    self._check(attempt.result_name, verdict, attempt.message, path, attempt.line)
                )
            elif attempt is pending:
                self.pending = self._name(variant)
            elif attempt.timing is not None:
                check = self._check_of(variant, Verdict.PASSED, "", path, attempt.line)
                check.name = attempt.running.name if attempt.running else check.name
                check.silent = True
                self.timed.append(check)
            else:
                self._add_by_variant(attempt, variant, path)

    def _add_by_variant(self, attempt: Attempt, variant: Variant, path: str) -> None:
        """For an attempt with no verdict line, or with one that lacks the full variant name."""
        if attempt.verdict:
            verdict, message = attempt.verdict, attempt.message
        else:
            verdict, message = self._infer_verdict(attempt, variant)
        check = self._check_of(variant, verdict, message, path, attempt.line)
        if self._is_performance and attempt.running:
            check.name = attempt.running.name
        self.checks.append(check)
        if verdict not in JUDGED:
            self._unjudged[variant.augmentation].append((variant, check))

    def _add_new_attempts(self, console: Transcript) -> None:
        """A run's second console may be a copy of the first, or another part of it."""
        count, known = len(self.checks), {check.name for check in self.checks}
        self._add_attempts(console)
        self.checks[count:] = [check for check in self.checks[count:] if check.name not in known]

    def _moved_on_from(self, transcript: Transcript) -> bool:
        """Whether another file shows that the runner went on after this one's last attempt."""
        evidence = self._evidence
        if transcript.pending is None or not evidence.raw_logs:
            return False
        if evidence.ended:
            return True
        # Each case is run on one layout after another, each with a log of its own.
        ends = {
            log.path: (commands.parse(log.attempts[-1].arguments, evidence.suite).case, _layout_index(log))
            for log in evidence.raw_logs
            if log.echoes and log.attempts
        }
        case, index = ends.get(transcript.path, (None, 0))
        return case is not None and any(
            other_index > index if other_case == case else other_index < index
            for other_case, other_index in ends.values()
        )

    def _infer_verdict(self, attempt: Attempt, variant: Variant) -> tuple[Verdict, str]:
        if attempt.result_name or (attempt.garbled and not attempt.computed):
            return Verdict.UNCHECKED, "its result could not be read"
        if self._evidence.purpose is Purpose.UNIT and (attempt.running or attempt.computed):
            return Verdict.UNCHECKED, "run without QA mode, so its output was not compared"
        if not attempt.computed:
            return Verdict.CRASHED, "the driver ended without a result"
        if variant.augmentation in RANDOM:
            return Verdict.UNCHECKED, "its output is random, so it is never compared"
        return Verdict.UNCHECKED, "it ran, and its output was not compared"

    def _merge(self, entries: Sequence[Listed], path: str) -> None:
        """Adds the verdicts that are not known yet. Repeats of a name pair in order."""
        if not entries:
            return
        judged = [check for check in self.checks if check.verdict in JUDGED]
        if [(check.name, check.verdict) for check in judged] == [(e.name, e.verdict) for e in entries]:
            return
        known: defaultdict[str, deque[Check]] = defaultdict(deque)
        # A variant whose verdict line was damaged has its verdict in the list.
        unjudged = [] if self._is_performance else [c for c in self.checks if c.verdict not in JUDGED]
        for check in (*judged, *unjudged):
            known[check.name].append(check)
        for name, verdict, line, message in entries:
            if not known.get(name):
                self.checks.append(self._check(name, verdict, message, path, line))
            elif (check := known[name].popleft()).verdict is not verdict:
                check.verdict, check.message, check.path, check.line = verdict, message, path, line

    def _add_bad_exit(self, bad_exit: BadExit, path: str) -> None:
        listed = names.parse(bad_exit.name)
        verdict = Verdict.SKIPPED if bad_exit.reason == _NOT_IMPLEMENTED else Verdict.CRASHED
        status = f"exit status {bad_exit.status}"
        message = f"{bad_exit.reason} ({status})" if bad_exit.reason else status
        candidates = self._unjudged[listed.augmentation]
        matches = [_match(listed, *candidate) for candidate in candidates]
        if not any(matches):
            self.checks.append(self._check_of(listed, verdict, message, path, bad_exit.line))
            return
        variant, check = candidates.pop(matches.index(max(matches)))
        check.verdict, check.message = verdict, message
        if check.path != path:
            check.path, check.line = path, bad_exit.line
        # The not-run list is reliable for the depth and layouts, and the echoed command for the parameter.
        layouts = listed if listed.source else variant
        both = Variant(
            listed.augmentation,
            listed.depth or variant.depth,
            layouts.source,
            layouts.target,
            variant.parameter or listed.parameter,
        )
        if both.operands != variant.operands:
            renamed = self._check_of(both, verdict, message, path, bad_exit.line)
            check.name, check.labels, check.key = renamed.name, renamed.labels, renamed.key

    def _name(self, variant: Variant) -> str:
        evidence = self._evidence
        if self._is_performance:
            return names.performance_name(variant, evidence.suite, evidence.backend, evidence.generation)
        return names.qa_name(variant, evidence.suite, evidence.generation)

    def _check(self, name: str, verdict: Verdict, message: str, path: str, line: int) -> Check:
        """Labels come from the name alone, so that they are the same from any file."""
        labels, key = names.check_identity(names.parse(name), *self._context)
        return Check(name, verdict, labels, message, path, line, key=key)

    def _check_of(self, variant: Variant, verdict: Verdict, message: str, path: str, line: int) -> Check:
        check = self._check(self._name(variant), verdict, message, path, line)
        if self._is_performance:
            check.labels, check.key = names.check_identity(variant, *self._context)
        return check


def _layout_index(log: Transcript) -> int:
    """The position of the log's layout in the runner's order."""
    return next((at for at, layout in enumerate(LAYOUTS) if f"_{layout.lower()}_raw_" in log.path), 0)


def _match(listed: Variant, variant: Variant, check: Check) -> _Match:
    """Both variants are of one augmentation."""
    if check.verdict in JUDGED:
        return _Match.NONE
    if check.verdict is not Verdict.CRASHED:
        is_same = listed.operands == variant.operands and listed.parameter == variant.parameter
        return _Match.SAME_VARIANT_UNCRASHED if is_same else _Match.NONE
    for theirs, ours in ((listed.depth, variant.depth), (listed.parameter, variant.parameter)):
        if theirs and ours and theirs != ours:
            return _Match.NONE
    same_layout = listed.source in (None, variant.source) and listed.target == variant.target
    return _Match.CRASH_IN_ITS_LAYOUT if same_layout else _Match.CRASH
