"""What a heading says about its column."""

import re
from collections.abc import Collection
from functools import lru_cache

from benchtui.model import Better
from benchtui.units import SECONDS, parse_unit, split_heading

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def _any(words: str) -> str:
    """A regex for any of these space-separated words. An underscore joins the words of a phrase."""
    return rf"\b(?:{words.replace(' ', '|').replace('_', ' ')})\b"


def any_word(words: str) -> re.Pattern[str]:
    return re.compile(_any(words))


MOMENT = any_word("timestamp date datetime")
PLACE = any_word("host hostname machine branch")
VERSION = any_word("commit sha revision version driver os compiler")
SPREAD = any_word("sd std stdev stddev variance stderr")
SETTING = any_word(
    "timeout limit learning lr temperature dropout top_p ^threshold$ weight_decay momentum request_rate"
)
SIZE = any_word("size params parameters scale sparsity interval window budget target length len")
MEASURED = any_word("value result mean avg median min max total")
OUTCOME = any_word(
    r"total_(?:\w+_)?tokens tokens_generated (?:(?:n|num)_)?(?:completed|failed|succeeded|successful) pid"
)
FAILURES = any_word("(?:(?:n|num)_)?(?:requests_)?(?:failed|failures)(?:_requests)?")
COUNT = any_word("(?:(?:n|num)_)?(?:count|runs|samples|iters|iterations|repeats|reps|trials) n")
DIVERGING = any_word("loss(?!_scale) grad(?:ient)?_norm")
_DEVIATION = any_word("sd std(?:_dev)? stdev stddev")
_MEAN = any_word("mean avg average")
REPEAT = re.compile(
    _any("i iter iteration rep repeat repetition trial run round attempt sample")
    + "(?: (?:id|idx|index|no))?"
)
WARMUP = re.compile(r"(?:is )?warm ?up")
PHASE = any_word("phase stage mode kind type")
_WORKLOAD = any_word(
    "model backend device gpu dtype precision quant dataset batch bs threads case test benchmark scenario config"
)
_REMARK = any_word("note notes remarks? comment comments message msg status run id repeat repetition trial")

_TIME_UNIT = _any("s secs? seconds? ms msecs? us usecs? ns (?:milli|micro|nano)seconds? minutes? hours?")
_THINGS = _any(
    "t tok toks tokens it iters items samples imgs? images frames reqs? requests queries [kmgt]i?b"
)
_RATE = re.compile(
    rf"\bper (?:{_TIME_UNIT}|min\b|h\b)|^(?!.*\b(?:per|time|latency)\b).*{_THINGS} {_TIME_UNIT}"
    rf"|{_THINGS} per (?:w|watt|j|joule)\b"
)
# In `fps_at_10_ms` the time is a condition, and not the unit.
_DURATION = re.compile(rf"^(?!.*\bat \d).*{_TIME_UNIT}")
# Short names count only at the end, since `map_size` and `recall_window` are settings.
_AT_END = "(?=(?: " + _any(r"\d+ mean avg median min max pct percent macro micro at k l val test") + ")*$)"
_HIGHER = _any("throughput tps fps qps ops [gt]?flops bandwidth speed accuracy acc score")
_LOWER = _any("time latency duration elapsed ttft cycles ticks loss errors? perplexity memory mem rss")
_SHORT_HIGHER = _any(
    r"top_[15] m_?ap m_?iou m_io_u f_1 bleu rouge auc auroc recall psnr ssim ndcg mrr exact_match pass_(?:at_)?\d+ "
    "goodput rps ips gbps mbps tops mfu"
)
_SHORT_LOWER = _any("wer cer ppl tpot itl rtf r?mse mae fid runtime walltime energy")
_DIRECTED = re.compile(f"(?P<higher>{_HIGHER}|{_SHORT_HIGHER}{_AT_END})|{_LOWER}|{_SHORT_LOWER}{_AT_END}")
_PERCENTILE = any_word(r"p_(?:50|75|9\d+)")
_TIME = any_word("time latency duration elapsed ttft tpot itl runtime walltime")
_FAULTS = any_word("errors? failures misses faults timeouts cost")
_GAIN = any_word("speedup speed_up improvement gain")
_HARM = any_word("slowdown degradation")
_LESS = any_word("reduction drop decrease saved savings?")
_VAGUE = any_word("errors? s")


@lru_cache(maxsize=4096)
def words_of(heading: str) -> str:
    """`tok/s` is `tok per s`, and `peakRSS` is `peak rss`."""
    spelled = re.sub("[µμ]", "u", heading).replace("/", " per ")
    return " ".join(_WORD.findall(spelled)).lower()


def is_remark(words: str) -> bool:
    """Whether it names a comment or an id: `run` and `run id` do, `time per run` does not."""
    first_words, _, last_word = words.rpartition(" ")
    return " " not in first_words and bool(_REMARK.fullmatch(last_word))


@lru_cache(maxsize=4096)
def direction(words: str, unit: str = "") -> Better | None:
    """A unit outranks a word, so that `Speed (ms)` is a time. Of two words, the last decides."""
    if _GAIN.search(words):
        return Better.HIGHER
    if _HARM.search(words):
        return Better.LOWER
    named = [Better.HIGHER if found["higher"] else Better.LOWER for found in _DIRECTED.finditer(words)]
    better = _by_unit(words_of(unit), words) or _by_unit(words, words) or (named[-1] if named else None)
    better = better or (Better.LOWER if _PERCENTILE.search(words) else None)
    if better and _LESS.search(words):
        return Better.HIGHER if better is Better.LOWER else Better.LOWER
    return better


def _by_unit(unit: str, words: str) -> Better | None:
    if _RATE.search(unit):
        return Better.LOWER if _FAULTS.search(words) else Better.HIGHER
    return Better.LOWER if _DURATION.search(unit) else None


def is_plainly_metric(heading: str, unit: str = "") -> bool:
    """Whether it is clearly enough a metric to justify reading a file that the user did not name."""
    words = words_of(heading)
    if SETTING.search(words) or MOMENT.search(words) or is_remark(words):
        return False
    return direction(words, unit) is not None and not _VAGUE.fullmatch(words)


@lru_cache(maxsize=4096)
def may_be_metric(heading: str) -> bool:
    words = words_of(heading)
    return not (any(kind.search(words) for kind in (SETTING, MOMENT, VERSION, PLACE)) or is_remark(words))


@lru_cache(maxsize=4096)
def names_setup(heading: str) -> bool:
    """Whether it names the workload, the machine or a version."""
    words = words_of(heading)
    return any(kind.search(words) for kind in (_WORKLOAD, PLACE, VERSION)) and not is_remark(words)


@lru_cache(maxsize=4096)
def names_workload(heading: str) -> bool:
    """For a label of a check, which has no column of values to go by."""
    return may_be_metric(heading) and not direction(words_of(heading))


def unit_in(heading: str) -> str:
    """The unit that it ends in. In `tok_s` and `tokens_per_ms`, the time is only the end of a rate."""
    unit = split_heading(heading)[1]
    return "" if parse_unit(unit).base == SECONDS and _RATE.search(words_of(heading)) else unit


def deviations(names: Collection[str]) -> dict[str, str]:
    """For each heading that has one, the heading of its deviation: `std_ms` for `mean_ms` or `latency_ms`."""
    found, previous = {}, ""
    means = {tuple(_MEAN.sub("", words_of(name)).split()): name for name in names}
    for name in names:
        if not _DEVIATION.search(words := words_of(name)):
            previous = name if direction(words) or _MEAN.search(words) else ""
            continue
        rest = _DEVIATION.sub("", words).split()
        is_bare = not rest or rest == words_of(unit_in(previous)).split()
        without_unit = (own for key, own in means.items() if [*key[:-1]] == rest and unit_in(own) and rest)
        if mean := means.get(tuple(rest)) or next(without_unit, previous if is_bare else ""):
            found[mean] = name
    return found


def is_statistic(words: str) -> bool:
    return any(kind.fullmatch(words) for kind in (MEASURED, SPREAD, _PERCENTILE))


def is_time(words: str) -> bool:
    return bool(_TIME.search(words))
