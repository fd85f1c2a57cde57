"""Merges all that a pytest console prints into one list of tests. Without -v it names only failures."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchtui.formats.base import UnreadableError
from benchtui.formats.junit import causes
from benchtui.formats.junit.pytest_lines import LETTERS, SUBTEST_HEADING, WORDS, module, split_id
from benchtui.formats.junit.sessions import MAX_TESTS, TOO_MANY, UNNAMED, Test, with_unnamed
from benchtui.model import Verdict


class Mention(NamedTuple):
    """A line that gives a test's id and a verdict."""

    node_id: str
    word: str
    line: int
    reason: str = ""
    printout: range | None = None


class Marks(NamedTuple):
    """A line of letters, one for each test."""

    file: str
    letters: str
    line: int


class Printout(NamedTuple):
    """A traceback, with what the test printed."""

    phase: str
    heading: str
    start: int
    end: int = 0
    cause: str = ""


def gather(
    results: Sequence[Mention],
    summary: Sequence[Mention],
    marks: Sequence[Marks],
    printouts: Sequence[Printout],
    totals: Counter[Verdict] | None,
    folder: str,
    last_line: int,
) -> list[Test]:
    if len(results) + sum(len(each.letters) for each in marks) > MAX_TESTS:
        raise UnreadableError(TOO_MANY)
    named = [*_named(results, summary, printouts, folder)]
    tests = [test for _, test in named]
    # Subtests and repeats are mentioned, and counted by pytest, more often than they are listed here.
    counted = _verdicts(results) | _verdicts(summary) | Counter(test.verdict for test in tests)
    unnamed = _unnamed(marks, Counter((file, test.verdict) for file, test in named), folder)
    wanted = (totals if totals is not None else _verdicts_of_marks(marks)) - counted
    for test in unnamed:
        if wanted[test.verdict]:
            wanted[test.verdict] -= 1
            tests.append(test)
    return with_unnamed(tests, wanted, last_line, len(unnamed) + len(named))


def _verdicts(mentions: Sequence[Mention]) -> Counter[Verdict]:
    return Counter(WORDS[mention.word] for mention in mentions if mention.word in WORDS)


def _verdicts_of_marks(marks: Sequence[Marks]) -> Counter[Verdict]:
    return Counter(WORDS[LETTERS[letter]] for each in marks for letter in each.letters if letter in LETTERS)


def _named(
    results: Sequence[Mention], summary: Sequence[Mention], printouts: Sequence[Printout], folder: str
) -> Iterator[tuple[str, Test]]:
    """The named tests, with their files. As in pytest's totals, a teardown error counts separately."""
    by_test: defaultdict[str, dict[str, Mention]] = defaultdict(dict)
    for mention in (*results, *summary):
        words, word = by_test[mention.node_id], "FAILED" if mention.word.startswith("SUB") else mention.word
        first = words.get(word, mention)
        words[word] = first._replace(word=word, reason=mention.reason or first.reason)
    reruns = Counter(m.node_id for m in results if m.word == "RERUN")
    reruns |= Counter(m.node_id for m in summary if m.word == "RERUN")
    waiting: defaultdict[tuple[bool, str], deque[Printout]] = defaultdict(deque)
    for each in printouts:
        waiting[each.phase == "call", each.heading].append(each)
        if subtest := SUBTEST_HEADING.fullmatch(each.heading):
            waiting[True, subtest[1]].append(each)
    for node_id, words in by_test.items():
        file, names = split_id(node_id)
        # A module that cannot be collected is a test without a suite.
        *classes, name = module(folder + file), *names
        if "FAILED" in words:
            words.pop("PASSED", None)  # unittest passes a test whose subtests fail.
        words.pop("RERUN", None)
        # A failure comes first, so that it is the one that is followed from run to run.
        for mention in sorted(
            words.values(), key=lambda m: WORDS.get(m.word) in (Verdict.PASSED, Verdict.SKIPPED)
        ):
            verdict = WORDS.get(mention.word, Verdict.CRASHED)
            heading = ".".join(names) or file
            own = waiting.get((mention.word == "FAILED", heading))
            if own is None and "ERROR" not in words:  # pytest-sugar calls an error a failure.
                own = waiting.get((False, heading))
            printout = own.popleft() if own and verdict is Verdict.FAILED else None
            message = causes.one_line(_message(mention, printout))
            lines = range(printout.start, printout.end) if printout else mention.printout
            suite = ".".join(classes) or None
            test = Test(suite, name, verdict, mention.line, message, reruns[node_id], lines)
            yield file, test if names else test._replace(is_nameless=True)


def _message(mention: Mention, printout: Printout | None) -> str:
    """Worded as in the XML report. The summary's reason is cut to the terminal's width, so it is a fallback."""
    if mention.word == "XFAIL":
        return f"expected failure: {mention.reason}"
    if WORDS.get(mention.word) is Verdict.PASSED:
        return ""
    if printout is None:
        return mention.reason.removeprefix("Skipped: ")
    cause = printout.cause.strip() or mention.reason
    if printout.phase == "call":
        return cause
    if printout.phase == "collect":
        cause = cause.rpartition("\n")[2]
    return causes.in_phase(printout.phase, cause)


def _unnamed(marks: Sequence[Marks], named: Counter[tuple[str, Verdict]], folder: str) -> list[Test]:
    """A test for each progress mark, numbered within its file, minus the tests that are named."""
    tests, reruns = [], 0
    positions: Counter[str] = Counter()
    for file, letters, line in marks:
        suite = module(folder + file) if file else None
        for letter in letters:
            reruns += letter == "R"
            if letter not in LETTERS:
                continue
            verdict = WORDS[LETTERS[letter]]
            positions[file] += 1
            if named[file, verdict]:
                named[file, verdict] -= 1
            else:
                name = f"{UNNAMED} {positions[file]}"
                tests.append(Test(suite, name, verdict, line, reruns=reruns, is_named=False))
            reruns = 0
    return tests
