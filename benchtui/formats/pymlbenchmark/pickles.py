"""A pickle as plain data. Nothing that it names is imported or called.

An `Unpickler` with inert classes would do as much, but a few crafted bytes make it fill the memory or
overflow the C stack, and it cannot say where in the file an array's bytes are.
"""

import pickletools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchtui.formats.base import UnreadableError

MAX_OPERATIONS = 5_000_000

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERALS = frozenset(
    {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"}
    | {"STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"}
)
_BYTES_HEADERS = {"SHORT_BINBYTES": 2, "BINBYTES": 5, "BINBYTES8": 9, "BYTEARRAY8": 9}
_FIXED_SEQUENCES = {"EMPTY_TUPLE": 0, "EMPTY_LIST": 0, "EMPTY_SET": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_CALLS = {"REDUCE": 2, "NEWOBJ": 2, "NEWOBJ_EX": 3}


class Span(NamedTuple):
    """Where a string of bytes is in the file."""

    offset: int
    size: int


@dataclass(slots=True, eq=False)
class Instance:
    """A class or a function, or what a call of one would have made."""

    name: str
    arguments: Any = None
    state: Any = None
    items: list[Any] = field(default_factory=list)
    entries: dict[Any, Any] = field(default_factory=dict)


def parse(data: bytes) -> Any:
    """Tuples and sets become lists, bytes a `Span`, and all objects an `Instance`."""
    machine = _Machine()
    try:
        for count, (opcode, argument, position) in enumerate(pickletools.genops(data)):
            if count == MAX_OPERATIONS:
                raise UnreadableError(f"more than the limit of {MAX_OPERATIONS:,} pickle operations")
            machine.step(opcode.name, argument, position or 0)
        return machine.stack.pop()
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise UnreadableError("not a whole pickle: it is cut short or damaged") from error


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def step(self, name: str, argument: Any, position: int) -> None:
        stack = self.stack
        if name in _LITERALS or name in _CONSTANTS:
            stack.append(_CONSTANTS.get(name, argument))
        elif name in ("MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"):
            self._memo[len(self._memo) if argument is None else argument] = stack[-1]
        elif name in ("GET", "BINGET", "LONG_BINGET"):
            stack.append(self._memo[argument])
        elif name == "MARK":
            self._marks.append(len(stack))
        elif name in _BYTES_HEADERS:
            stack.append(Span(position + _BYTES_HEADERS[name], len(argument)))
        elif name in _FIXED_SEQUENCES:
            stack.append(self._take(_FIXED_SEQUENCES[name]))
        elif name in ("TUPLE", "LIST", "FROZENSET"):
            stack.append(self._take_marked())
        elif name in ("EMPTY_DICT", "DICT"):
            stack.append(_entries(self._take_marked()) if name == "DICT" else {})
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            added = self._take(1) if name == "APPEND" else self._take_marked()
            (stack[-1].items if isinstance(stack[-1], Instance) else stack[-1]).extend(added)
        elif name in ("SETITEM", "SETITEMS"):
            entries = _entries(self._take(2) if name == "SETITEM" else self._take_marked())
            (stack[-1].entries if isinstance(stack[-1], Instance) else stack[-1]).update(entries)
        else:
            self._rarer_step(name, argument)

    def _rarer_step(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name == "GLOBAL":
            stack.append(Instance(argument.replace(" ", ".")))
        elif name == "STACK_GLOBAL":
            stack.append(Instance(".".join(part[-200:] for part in self._take(2))))
        elif name in _CALLS:
            called, arguments = self._take(_CALLS[name])[:2]
            stack.append(Instance(called.name, arguments))
        elif name == "BUILD":
            state = stack.pop()
            stack[-1].state = state
        elif name == "POP":
            stack.pop()
        elif name == "POP_MARK":
            self._take_marked()
        elif name == "DUP":
            stack.append(stack[-1])
        elif name not in ("PROTO", "FRAME", "STOP", "READONLY_BUFFER"):
            raise UnreadableError(f"uses the pickle operation {name}, which no error dump does")

    def _take(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _take_marked(self) -> list[Any]:
        return self._take(len(self.stack) - self._marks.pop())


def _entries(flat: list[Any]) -> dict[Any, Any]:
    """Keys that were tuples are dropped: hashing one can take for ever."""
    pairs = zip(flat[::2], flat[1::2], strict=True)
    return {key: value for key, value in pairs if not isinstance(key, list | dict)}
