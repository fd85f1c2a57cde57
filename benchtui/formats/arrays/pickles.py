"""Reads a pickle as data. Nothing is imported or called: a call becomes a record of what it asked for."""

import pickletools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from benchtui.formats.base import UnreadableError

MAX_OPCODES = 1_000_000

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERALS = frozenset(
    {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"}
    | {"STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"}
    | {"BINBYTES", "SHORT_BINBYTES", "BINBYTES8", "BYTEARRAY8"}
)
_SHORT_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


@dataclass(frozen=True, slots=True)
class Global:
    name: str


@dataclass(slots=True, eq=False)
class Call:
    name: str
    arguments: tuple[Any, ...]


@dataclass(slots=True, eq=False)
class Persistent:
    id: Any


@dataclass(slots=True, eq=False)
class Pairs:
    """A dict, as keys and values in turn. Hashing a hostile key could take for ever."""

    flat: list[Any] = field(default_factory=list)


def interpret(data: bytes, is_allowed: Callable[[str], bool]) -> Any:
    """Raises `UnreadableError` for a pickle that is damaged, or names a global that is not allowed."""
    machine = _Machine(is_allowed)
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            if count > MAX_OPCODES:
                raise UnreadableError(f"refused: its pickle has more than {MAX_OPCODES:,} instructions")
            machine.step(opcode.name, argument)
        return machine.stack.pop()
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise UnreadableError(f"damaged: its pickle does not parse ({str(error)[:100]})") from error


class _Machine:
    def __init__(self, is_allowed: Callable[[str], bool]) -> None:
        self.stack: list[Any] = []
        self._below_marks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._is_allowed = is_allowed

    def step(self, name: str, argument: Any) -> None:
        if name in _LITERALS:
            self.stack.append(argument)
        elif name in ("BINPUT", "LONG_BINPUT", "PUT", "MEMOIZE"):
            self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
        elif name == "MARK":
            self._below_marks.append(self.stack)
            self.stack = []
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            added = self._take(1) if name == "APPEND" else self._take_to_mark()
            self.stack[-1].extend(added)
        elif name in ("SETITEM", "SETITEMS"):
            added = self._take(2) if name == "SETITEM" else self._take_to_mark()
            self.stack[-1].flat.extend(added)
        elif name in ("BUILD", "POP"):
            # The state of an allowed object, such as the `_metadata` of a state dict, holds no tensors.
            self.stack.pop()
        elif name not in ("PROTO", "FRAME", "STOP"):
            made = self._make(name, argument)
            self.stack.append(made)

    def _make(self, name: str, argument: Any) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _SHORT_TUPLES:
            return tuple(self._take(_SHORT_TUPLES[name]))
        match name:
            case "BINGET" | "LONG_BINGET" | "GET":
                return self._memo[argument]
            case "TUPLE" | "FROZENSET":
                return tuple(self._take_to_mark())
            case "EMPTY_LIST" | "EMPTY_SET":
                return []
            case "LIST":
                return self._take_to_mark()
            case "EMPTY_DICT":
                return Pairs()
            case "DICT":
                return Pairs(self._take_to_mark())
            case "BINPERSID":
                return Persistent(self.stack.pop())
            case "GLOBAL" | "INST":
                named = self._global(argument.replace(" ", ".", 1))
                return named if name == "GLOBAL" else self._call(named, tuple(self._take_to_mark()))
            case "STACK_GLOBAL":
                return self._global(".".join(self._take(2)))
            case "REDUCE" | "NEWOBJ":
                return self._call(*self._take(2))
        raise UnreadableError(f"refused: its pickle uses {name}, which tensors do not need")

    def _global(self, name: str) -> Global:
        if not self._is_allowed(name):
            raise UnreadableError(
                f"refused: its pickle names {name[:100]}, and nothing in a file is executed"
            )
        return Global(name)

    def _call(self, function: object, arguments: object) -> Call | Pairs:
        if not isinstance(function, Global) or not isinstance(arguments, tuple):
            raise TypeError("a call of something that is no function")
        return Pairs() if function.name == "collections.OrderedDict" else Call(function.name, arguments)

    def _take(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _take_to_mark(self) -> list[Any]:
        taken, self.stack = self.stack, self._below_marks.pop()
        return taken
