"""What the columns of a user's own table are, going by their headings and values alone."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from benchtui.formats.columns import count_column, free_names, metric_column, plain, table_of
from benchtui.formats.values import instant, number
from benchtui.model import Better, Column, Kind, Role, Table, Tier

BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")


def _words(words: str) -> re.Pattern[str]:
    """Finds any of these. An underscore joins the words of a phrase."""
    return re.compile(rf"\b(?:{words.replace(' ', '|').replace('_', ' ')})\b")


_MOMENT = _words("timestamp date datetime")
_PLACE = _words("host hostname machine branch")
_VERSION = _words("commit sha revision version driver os compiler")
_REMARK = _words("note notes comment comments message status run id repeat repetition trial")
_SPREAD = _words("sd std stdev stddev variance")
_SETTING = _words("timeout limit learning lr temperature")
_HIGHER = _words(
    "throughput tps fps qps ops [gt]?flops bandwidth speed speedup accuracy acc score "
    "per_s(?:ec|econd)? (?:tok|tokens|it|items|samples|[kmg]b)_s(?:ec)?"
)
_LOWER = _words(
    "time latency duration elapsed seconds secs? ms us ns s ttft cycles ticks loss errors? perplexity memory mem rss"
)
_MEASURED = _words("value result mean avg median min max total")


def guess_table(name: str, headings: Sequence[str], rows: Sequence[Mapping[str, str]]) -> Table:
    """The first column of text names the rows, and merges them."""
    columns = []
    for heading, column_name in free_names(headings).items():
        texts = {text for row in rows if (text := row.get(heading, "")).lower() not in BLANKS}
        columns.append(_column(column_name, heading, texts))
    key = next((c for c in columns if c.role is Role.IDENTITY and c.kind is Kind.TEXT), None)
    ranked = tuple(replace(column, importance=Tier.ALWAYS) if column is key else column for column in columns)
    return table_of(name, ranked, (key.name,) if key else (), key.name if key else "")


def _column(name: str, title: str, texts: Collection[str]) -> Column:
    words = " ".join(_WORD.findall(title)).lower()
    if texts and all(_ISO_TIME.fullmatch(text) and instant(text) for text in texts):
        return Column(name, title, Role.INFO, Kind.TIME, importance=45)
    if _MOMENT.search(words) or _is_remark(words):
        return Column(name, title, Role.INFO, importance=45)
    if _VERSION.search(words) and not _direction(words):
        return Column(name, title, Role.VERSION, importance=60)
    if _PLACE.search(words) and not _direction(words):
        return Column(name, title, Role.PLACE, importance=60, may_not_repeat="branch" not in words)
    if _is_metric(words, texts):
        better = None if _SPREAD.search(words) else _direction(words)
        return metric_column(name, title, better, 90 if better else 70)
    if all(not isinstance(plain(text), str) for text in texts):
        return count_column(name, title, Role.IDENTITY, 82)
    return Column(name, title, Role.IDENTITY, importance=85)


def _is_remark(words: str) -> bool:
    """`run` and `run id` are, but not `time per run`."""
    first_words, _, last_word = words.rpartition(" ")
    return " " not in first_words and bool(_REMARK.fullmatch(last_word))


def _direction(words: str) -> Better | None:
    if _HIGHER.search(words):
        return Better.HIGHER
    return Better.LOWER if _LOWER.search(words) else None


def _is_metric(words: str, texts: Collection[str]) -> bool:
    numbers = [found for found in map(number, texts) if found is not None]
    # A few words among the figures, such as `timeout`, do not make the column text.
    if _SETTING.search(words) or 2 * len(numbers) < len(texts):
        return False
    is_named_so = _direction(words) or _MEASURED.fullmatch(words) or _SPREAD.search(words)
    return bool(is_named_so) or any(not found.is_integer() for found in numbers)
