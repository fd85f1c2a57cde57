"""Reads a pickle as data. Nothing is imported or called: a call becomes a record of what it asked for.

An `Unpickler` with inert classes would do as much, but a few crafted bytes make it fill the memory or
overflow the C stack, and it cannot say where in the file an array's bytes are.
"""

import pickletools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchtui.formats.base import UnreadableError

_LITERALS = frozenset(
    {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"}
    | {"STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"}
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_BYTES_HEADER_SIZES = {"SHORT_BINBYTES": 2, "BINBYTES": 5, "BINBYTES8": 9, "BYTEARRAY8": 9}
_SEQUENCE_LENGTHS = {"EMPTY_TUPLE": 0, "EMPTY_LIST": 0, "EMPTY_SET": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_NAME_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Span:
    """Where a string of bytes is in the pickle."""

    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class Global:
    """A class or a function."""

    name: str


@dataclass(slots=True, eq=False)
class Call:
    """Stands for what the call would have made. Items that the pickle adds to it are dropped."""

    name: str
    arguments: list[Any]
    state: Any = None


@dataclass(slots=True, eq=False)
class Persistent:
    """A reference to something outside the pickle."""

    id: Any


def interpret(data: bytes, max_opcodes: int, is_allowed: Callable[[str], bool] = lambda name: True) -> Any:
    """Tuples and sets become lists, an `OrderedDict` a dict, and bytes a `Span`.

    Raises `UnreadableError` for a pickle that is damaged, too long, or names a global that is not allowed.
    """
    machine = _Machine(is_allowed)
    try:
        for count, (opcode, argument, position) in enumerate(pickletools.genops(data)):
            if count == max_opcodes:
                raise UnreadableError(f"refused: its pickle has more than {max_opcodes:,} instructions")
            machine.step(opcode.name, argument, position or 0)
        return machine.result()
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = str(error)[:100]
        raise UnreadableError(f"cut short or damaged: its pickle does not parse ({cause})") from error


def is_plain(value: object) -> bool:
    """Whether it is cheap to hash and to print, which a crafted tuple or long integer is not."""
    return value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)


class _Machine:
    def __init__(self, is_allowed: Callable[[str], bool]) -> None:
        self._stack: list[Any] = []
        self._below_marks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._is_allowed = is_allowed

    def result(self) -> Any:
        return self._stack.pop()

    def step(self, name: str, argument: Any, position: int) -> None:
        if name in _LITERALS:
            self._stack.append(argument)
            return
        match name:
            case "MEMOIZE":
                self._memo[len(self._memo)] = self._stack[-1]
            case "BINPUT" | "LONG_BINPUT" | "PUT":
                self._memo[argument] = self._stack[-1]
            case "MARK":
                self._below_marks.append(self._stack)
                self._stack = []
            case "APPEND":
                self._add_items(self._take(1))
            case "APPENDS" | "ADDITEMS":
                self._add_items(self._take_to_mark())
            case "SETITEM":
                self._add_entries(self._take(2))
            case "SETITEMS":
                self._add_entries(self._take_to_mark())
            case "BUILD":
                self._set_state(self._stack.pop())
            case "POP":
                self._stack.pop()
            case "POP_MARK":
                self._take_to_mark()
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _:
                # In two steps, since taking to a mark changes which list is the stack.
                made = self._make(name, argument, position)
                self._stack.append(made)

    def _make(self, name: str, argument: Any, position: int) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _SEQUENCE_LENGTHS:
            return self._take(_SEQUENCE_LENGTHS[name])
        if name in _BYTES_HEADER_SIZES:
            return Span(position + _BYTES_HEADER_SIZES[name], len(argument))
        match name:
            case "BINGET" | "LONG_BINGET" | "GET":
                return self._memo[argument]
            case "DUP":
                return self._stack[-1]
            case "TUPLE" | "LIST" | "FROZENSET":
                return self._take_to_mark()
            case "EMPTY_DICT":
                return {}
            case "DICT":
                return _as_dict(self._take_to_mark())
            case "BINPERSID":
                return Persistent(self._stack.pop())
            case "GLOBAL":
                return self._global(argument.split(" ", 1))
            case "STACK_GLOBAL":
                return self._global(self._take(2))
            case "INST":
                return _call(self._global(argument.split(" ", 1)), self._take_to_mark())
            case "REDUCE" | "NEWOBJ":
                return _call(*self._take(2))
            case "NEWOBJ_EX":
                function, arguments, _keywords = self._take(3)
                return _call(function, arguments)
        raise UnreadableError(f"refused: its pickle uses {name}, which tensors do not need")

    def _global(self, module_and_name: list[str]) -> Global:
        name = ".".join(part[-_NAME_CHARACTERS:] for part in module_and_name)
        if not self._is_allowed(name):
            raise UnreadableError(
                f"refused: its pickle names {name[:100]}, and nothing in a file is executed"
            )
        return Global(name)

    def _add_items(self, added: list[Any]) -> None:
        if not isinstance(target := self._stack[-1], Call):
            target.extend(added)

    def _add_entries(self, keys_and_values: list[Any]) -> None:
        if not isinstance(target := self._stack[-1], Call):
            target.update(_as_dict(keys_and_values))

    def _set_state(self, state: Any) -> None:
        # A dict's state, such as the `_metadata` of a state dict, holds no tensors.
        if isinstance(target := self._stack[-1], Call):
            target.state = state

    def _take(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _take_to_mark(self) -> list[Any]:
        taken, self._stack = self._stack, self._below_marks.pop()
        return taken


def _call(function: object, arguments: object) -> Call | dict[Any, Any]:
    if not isinstance(function, Global | Call) or not isinstance(arguments, list):
        raise TypeError("a call of something that is no function")
    return {} if function.name == "collections.OrderedDict" else Call(function.name, arguments)


def _as_dict(keys_and_values: list[Any]) -> dict[Any, Any]:
    """A key that could take for ever to hash is replaced by one that equals no other."""
    pairs = zip(keys_and_values[::2], keys_and_values[1::2], strict=True)
    return {key if is_plain(key) or isinstance(key, Call | Span) else object(): value for key, value in pairs}
