"""Reads a pickle as data. Nothing is imported or called: a call becomes a record of what it asked for.

An `Unpickler` with inert classes would do as much, but a few crafted bytes make it fill the memory or
overflow the C stack, and it cannot say where in the file an array's bytes are.
"""

import io
import os
import pickletools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple, cast

from benchtui.formats.base import UnreadableError

_LITERALS = frozenset(
    {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"}
    | {"STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE"}
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
# The size of each opcode's length prefix, in bytes.
_BYTES = {"SHORT_BINBYTES": 1, "BINBYTES": 4, "BINBYTES8": 8, "BYTEARRAY8": 8}
_TEXTS = {"SHORT_BINUNICODE": 1, "BINUNICODE": 4, "BINUNICODE8": 8}
_SEQUENCE_LENGTHS = {"EMPTY_TUPLE": 0, "EMPTY_LIST": 0, "EMPTY_SET": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_NAME_CHARACTERS = 200
_LONGEST_TEXT_BYTES = 1024
_MAX_READ_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Span:
    """Where a string of bytes is in the pickle."""

    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class TextSpan:
    """Where a UTF-8 string is. Protocol 2, torch's default, stores bytes as a Latin-1 string."""

    offset: int
    size: int


@dataclass(frozen=True, slots=True)
class Global:
    """A class or a function."""

    name: str


@dataclass(slots=True, eq=False)
class PickledCall:
    """A placeholder for the object that the call would have returned."""

    name: str
    arguments: list[Any]
    state: Any = None
    items: list[Any] = field(default_factory=list)
    entries: dict[Any, Any] = field(default_factory=dict)
    """`items` holds what the pickle appended to it, and `entries` the keys that it set."""


@dataclass(slots=True, eq=False)
class Persistent:
    """A reference to something outside the pickle."""

    id: Any


class Pickle(NamedTuple):
    content: Any
    references: list[Persistent]


def interpret(data: bytes, max_opcodes: int) -> Any:
    """Tuples and sets become lists, an `OrderedDict` a dict, and bytes a `Span` or a `TextSpan`.

    Raises `UnreadableError` for a pickle that is damaged or too long.
    """
    return _run(_Reader(io.BytesIO(data), len(data), len(data)), max_opcodes).content


def read_pickle(stream: IO[bytes], max_opcodes: int) -> Pickle:
    """As `interpret`, up to the end of the stream's next pickle. Bytes and long texts are skipped, not read."""
    return _run(_Reader(stream, _MAX_READ_BYTES, _LONGEST_TEXT_BYTES), max_opcodes)


def _run(reader: "_Reader", max_opcodes: int) -> Pickle:
    machine = _Machine(reader.texts)
    try:
        for count, (name, argument) in enumerate(reader.instructions()):
            if count == max_opcodes:
                raise UnreadableError(f"refused: its pickle has more than {max_opcodes:,} instructions")
            machine.step(name, argument)
        return machine.result()
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = str(error)[:100]
        raise UnreadableError(f"cut short or damaged: its pickle does not parse ({cause})") from error


def is_plain(value: object) -> bool:
    """Whether it is cheap to hash and to print, which a crafted tuple or long integer is not."""
    return value is None or isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)


class _Reader:
    def __init__(self, stream: IO[bytes], max_bytes: int, longest_text: int) -> None:
        self._stream = stream
        self._bytes_left = max_bytes
        self._longest_text = longest_text
        start = stream.tell()
        self._end = stream.seek(0, os.SEEK_END)
        stream.seek(start)
        self.texts: dict[str, TextSpan] = {}
        """Where each text that was read is, in case it stands for bytes."""

    def instructions(self) -> Iterator[tuple[str, Any]]:
        name = ""
        while name != "STOP":
            if (opcode := _OPCODES.get(code := self._stream.read(1))) is None:
                raise ValueError(f"{code!r} is no instruction" if code else "it has no end")
            name = opcode.name
            if name in _BYTES or name in _TEXTS:
                yield name, self._string(name)
            else:
                yield name, opcode.arg.reader(cast(IO[bytes], self)) if opcode.arg else None

    def read(self, count: int) -> bytes:
        return self._counted(self._stream.read(min(count, self._bytes_left + 1)))

    def readline(self) -> bytes:
        return self._counted(self._stream.readline(self._bytes_left + 1))

    def _counted(self, data: bytes) -> bytes:
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise UnreadableError("refused: its pickle takes more than the limit of 16 MiB, arrays aside")
        return data

    def _string(self, name: str) -> str | Span | TextSpan:
        size = int.from_bytes(self.read(_BYTES.get(name) or _TEXTS[name]), "little")
        offset = self._stream.tell()
        if offset + size > self._end:
            raise ValueError(f"a string of {size:,} bytes runs past its end")
        if name in _TEXTS and size <= self._longest_text:
            text = self.read(size).decode(errors="surrogatepass")
            self.texts[text] = TextSpan(offset, size)
            return text
        self._stream.seek(offset + size)
        return TextSpan(offset, size) if name in _TEXTS else Span(offset, size)


class _Machine:
    def __init__(self, texts: dict[str, TextSpan]) -> None:
        self._stack: list[Any] = []
        self._below_marks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._texts = texts
        self._references: list[Persistent] = []

    def result(self) -> Pickle:
        return Pickle(self._stack.pop(), self._references)

    def step(self, name: str, argument: Any) -> None:
        if name in _LITERALS or name in _TEXTS or name in _BYTES:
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
                made = self._make(name, argument)
                self._stack.append(made)

    def _make(self, name: str, argument: Any) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _SEQUENCE_LENGTHS:
            return self._take(_SEQUENCE_LENGTHS[name])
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
                self._references.append(Persistent(self._stack.pop()))
                return self._references[-1]
            case "GLOBAL":
                return _global(argument.split(" ", 1))
            case "STACK_GLOBAL":
                return _global(self._take(2))
            case "INST":
                return self._call(_global(argument.split(" ", 1)), self._take_to_mark())
            case "REDUCE" | "NEWOBJ":
                return self._call(*self._take(2))
            case "NEWOBJ_EX":
                function, arguments, _keywords = self._take(3)
                return self._call(function, arguments)
        raise UnreadableError(f"refused: its pickle uses {name}, which tensors do not need")

    def _call(self, function: object, arguments: object) -> Any:
        if not isinstance(function, Global | PickledCall) or not isinstance(arguments, list):
            raise TypeError("a call of something that is no function")
        match function.name, arguments:
            case "collections.OrderedDict", []:
                return {}
            case "_codecs.encode", [TextSpan() as span, "latin1"]:
                return span
            case "_codecs.encode", [str(text), "latin1"] if text in self._texts:
                return self._texts[text]
        return PickledCall(function.name, arguments)

    def _add_items(self, added: list[Any]) -> None:
        target = self._stack[-1]
        (target.items if isinstance(target, PickledCall) else target).extend(added)

    def _add_entries(self, keys_and_values: list[Any]) -> None:
        target = self._stack[-1]
        (target.entries if isinstance(target, PickledCall) else target).update(_as_dict(keys_and_values))

    def _set_state(self, state: Any) -> None:
        # A dict's state, such as the `_metadata` of a state dict, holds no tensors.
        if isinstance(target := self._stack[-1], PickledCall):
            target.state = state

    def _take(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _take_to_mark(self) -> list[Any]:
        taken, self._stack = self._stack, self._below_marks.pop()
        return taken


def _global(module_and_name: list[str]) -> Global:
    return Global(".".join(part[-_NAME_CHARACTERS:] for part in module_and_name))


def _as_dict(keys_and_values: list[Any]) -> dict[Any, Any]:
    """A key that could take for ever to hash is replaced by one that equals no other."""
    pairs = zip(keys_and_values[::2], keys_and_values[1::2], strict=True)
    return {
        key if is_plain(key) or isinstance(key, PickledCall | Span | TextSpan) else object(): value
        for key, value in pairs
    }
