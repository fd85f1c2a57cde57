"""One table's rows at one moment. A frame never changes, so any thread may read it."""

import math
import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len

from benchtui.model import Column, Kind, Label, Role, Table
from benchtui.text import printable

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]
Ids = NDArray[np.int64]

T = TypeVar("T")

_DIGITS = re.compile(r"\d+")


def _natural(word: str) -> tuple[str, str]:
    """Sorts `p32` before `p128`, and ignores case."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), word.casefold()), word


class Vocabulary:
    """The distinct texts of a column. Rows hold codes into it; code 0 is a blank. It only grows."""

    def __init__(self, synonyms: tuple[tuple[str, str], ...] = ()) -> None:
        self.words: list[str] = [""]
        self._codes: dict[object, int] = {None: 0, "": 0}
        self._synonyms = dict(synonyms)
        self._hashes = np.zeros(0, np.int64)
        self._widths = np.zeros(0, np.int64)
        self._sort_keys: list[tuple[str, str]] = []
        self._ranks = self._plain_ranks = np.zeros(0, np.intp)

    def encode(self, values: Sequence[Any]) -> list[int]:
        codes = self._codes
        for value in dict.fromkeys(values):
            if value not in codes:
                codes[value] = len(self.words)
                self.words.append(str(value))
        return [*map(codes.__getitem__, values)]

    def usual(self, word: str) -> str:
        return self._synonyms.get(word.lower(), word.lower()) if self._synonyms else word

    def hashes(self) -> Ids:
        """By code. Synonyms hash alike."""
        if new := self.words[len(self._hashes) :]:
            self._hashes = np.append(self._hashes, [hash(self.usual(word)) for word in new])
        return self._hashes

    def widths(self) -> Ids:
        """By code, in terminal cells."""
        if new := self.words[len(self._widths) :]:
            self._widths = np.append(self._widths, [cell_len(printable(word[:1000])) for word in new])
        return self._widths

    def plain_ranks(self) -> Indices:
        """By code, in the order of code points, which is much quicker to find than `ranks`."""
        size = len(self.words)
        if len(self._plain_ranks) < size:
            self._plain_ranks = np.argsort(sorted(range(size), key=self.words.__getitem__))
        return self._plain_ranks

    def ranks(self) -> Indices:
        """By code, in natural order. Synonyms rank alike."""
        if new := self.words[len(self._sort_keys) :]:
            self._sort_keys += [_natural(self.usual(word)) for word in new]
            rank_of = {key: rank for rank, key in enumerate(sorted(self._sort_keys))}
            self._ranks = np.array([rank_of[key] for key in self._sort_keys], np.intp)
        return self._ranks


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Beside the declared columns, arrays hold a metric's parts (`tps.sd`) and bookkeeping (`_id`)."""

    table: Table
    columns: Mapping[str, Column]
    arrays: Mapping[str, NDArray[Any]]
    vocabularies: Mapping[str, Vocabulary]
    rows: Indices
    """The positions in the arrays that are in use, ascending."""
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        """What depends on the frame alone is worked out once, however often it is sorted or filtered."""
        if key not in self._memo:
            self._memo[key] = work()
        found: T = self._memo[key]
        return found

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> Ids:
        return self.arrays["_id"]

    @property
    def metrics(self) -> list[Column]:
        return [column for column in self.columns.values() if column.role is Role.METRIC]

    @property
    def holds_results(self) -> bool:
        """Its rows are what runs measured."""
        return "status" in self.columns and bool(self.metrics)

    def only(self, rows: Indices) -> "Frame":
        return replace(self, rows=np.sort(rows))

    def where(self, name: str, words: Collection[str]) -> Indices:
        """The rows that hold one of these words."""
        return self.rows[self.has_word(name, self.rows, words)]

    def with_texts(
        self, column: Column, rows: Indices, texts: Sequence[str | None], after: str = ""
    ) -> "Frame":
        """This frame and a column that is worked out from it, placed after another or at the end."""
        vocabulary = Vocabulary()
        return self.with_codes(column, rows, vocabulary.encode(texts), vocabulary, after)

    def with_codes(
        self, column: Column, rows: Indices, own: Any, vocabulary: Vocabulary, after: str = ""
    ) -> "Frame":
        codes = np.zeros(len(self.ids), np.int32)
        codes[rows] = own
        columns = [*self.columns.values()]
        names = [*self.columns]
        columns.insert(names.index(after) + 1 if after in names else len(names), column)
        arrays, vocabularies = (
            {**self.arrays, column.name: codes},
            {**self.vocabularies, column.name: vocabulary},
        )
        return replace(self, columns={c.name: c for c in columns}, arrays=arrays, vocabularies=vocabularies)

    def with_numbers(self, name: str, rows: Indices, numbers: NDArray[Any]) -> "Frame":
        array = np.full(len(self.ids), np.nan)
        array[rows] = numbers
        return replace(self, arrays={**self.arrays, name: array})

    def numbers(self, name: str, rows: Indices) -> Numbers:
        """NaN where blank."""
        array = self.arrays.get(name)
        return np.full(len(rows), np.nan) if array is None else array[rows]

    def codes(self, name: str, rows: Indices) -> Indices:
        array = self.arrays.get(name)
        return np.zeros(len(rows), np.intp) if array is None else array[rows]

    def vocabulary(self, name: str) -> Vocabulary:
        return self.vocabularies.get(name) or Vocabulary()

    def filled(self, name: str, rows: Indices) -> Mask:
        if name not in self.arrays:
            return np.zeros(len(rows), np.bool_)
        if name in self.vocabularies:
            return np.asarray(self.codes(name, rows) != 0)
        return ~np.isnan(self.numbers(name, rows))

    def has_word(self, name: str, rows: Indices, words: Collection[str]) -> Mask:
        return np.array([word in words for word in self.vocabulary(name).words])[self.codes(name, rows)]

    def ranks(self, name: str, rows: Indices) -> Numbers:
        """Numbers that sort as the column's values do."""
        if name not in self.vocabularies:
            return self.numbers(name, rows)
        return self.vocabularies[name].ranks()[self.codes(name, rows)].astype(np.float64)

    def value(self, name: str, row: int) -> Label:
        return self.values(name, np.array([row]))[0]

    def number(self, name: str, row: int) -> float | None:
        array = self.arrays.get(name)
        value = math.nan if array is None else float(array[row])
        return None if math.isnan(value) else value

    def text(self, name: str, row: int) -> str:
        return str(self.vocabularies[name].words[self.arrays[name][row]]) if name in self.vocabularies else ""

    def values(self, name: str, rows: Indices) -> list[Label]:
        """Plain Python values, None where blank."""
        if name in self.vocabularies:
            words = self.vocabularies[name].words
            return [words[code] or None for code in self.codes(name, rows).tolist()]
        numbers = self.numbers(name, rows).tolist()
        column = self.columns.get(name)
        if name.endswith(".n") or (column is not None and column.exact and column.kind is Kind.NUMBER):
            numbers = [int(value) if value.is_integer() else value for value in numbers]
        return [None if math.isnan(value) else value for value in numbers]
