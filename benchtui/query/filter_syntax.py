"""The text of a filter, to terms and back."""

import re

from benchtui.query.query import QueryError, Term, Value

_NAME = r"[A-Za-z_][\w@./]*"
_HEAD = re.compile(
    rf"(?P<not>[-!](?=\S))?(?:(?P<fields>{_NAME}(?:,{_NAME})*)(?P<operator>!=|>=|<=|==|[:=<>]))?"
)
_VALUE = re.compile(
    r'"(?P<quoted>(?:[^"]|"")*)"(?![^\s,])|/(?P<pattern>(?:\\.|[^\\])+?)/(?![^\s,])|(?P<bare>[^\s,]*)',
    re.DOTALL,
)
_PLAIN = re.compile(r'[^\s,"/!:=<>-][^\s,":=<>]*')
_NOT_SPACE = re.compile(r"\S")


def parse_filter(text: str) -> tuple[Term, ...]:
    terms = []
    position = 0
    while found := _NOT_SPACE.search(text, position):
        term, position = _parse_term(text, found.start())
        terms.append(term)
    return tuple(terms)


def quote(value: str) -> str:
    """Text that a filter reads as just this value."""
    return value if _PLAIN.fullmatch(value) else '"' + value.replace('"', '""') + '"'


def _parse_term(text: str, start: int) -> tuple[Term, int]:
    head = _HEAD.match(text, start)
    assert head is not None  # Every part of it is optional.
    fields = tuple(head["fields"].split(",")) if head["fields"] else ()
    operator, negated = head["operator"] or ":", bool(head["not"])
    if operator in ("!=", "=="):
        operator, negated = "=", negated != (operator == "!=")
    values = []
    position = head.end()
    while True:
        found = _VALUE.match(text, position)
        assert found is not None  # A bare value may be empty.
        if found["bare"] is not None:
            _check_bare(found["bare"], text[start:position], has_field=bool(fields))
            values.append(Value(found["bare"]))
        elif found["pattern"] is not None:
            values.append(Value(found["pattern"], is_pattern=True))
        else:
            values.append(Value(found["quoted"].replace('""', '"')))
        position = found.end()
        if not text.startswith(",", position):
            return Term(fields, operator, tuple(values), negated), position
        position += 1


def _check_bare(word: str, before: str, *, has_field: bool) -> None:
    if not word:
        raise QueryError(
            f"a value is missing after {before!r}" if before else "a value is missing before ','"
        )
    if word.startswith('"'):
        raise QueryError(f"the quote in {before + word!r} is not closed, or text follows it")
    if word.startswith("/") and re.search(r"[\[\](){}\\*+?|^$]", word):
        raise QueryError(f"the pattern {word!r} needs a closing /")
    if word[0] in "<>=":
        if has_field:
            raise QueryError(f"{before + word!r} has two operators")
        raise QueryError(f"{word!r} needs a column before it, with no spaces, as in tps>20")
