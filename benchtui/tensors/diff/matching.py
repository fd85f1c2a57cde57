"""Which golden tensor each candidate is compared with."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchtui.errors import UsageError
from benchtui.tensors.listing.naming import Entry
from benchtui.text import common_start

_WRAPPERS = re.compile(
    r"(?<![^./])(?:module|_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module|base_model\.model)\."
)
_SEPARATOR = re.compile(r"[./]")
_DEEPEST_PREFIX = 4
_PATTERN_SECONDS = 1.0


def partners(
    golden: Sequence[Entry],
    golden_names: Sequence[str],
    candidate: Sequence[Entry],
    names: Sequence[str],
    renames: Sequence[tuple[str, str]] = (),
) -> dict[int, int]:
    """For the position of a candidate, that of its golden. Each step pairs only what those before it left."""
    found: dict[int, int] = {}
    left = [dict(enumerate(golden_names)), dict(enumerate(names))]

    def pair_by(golden_key: Callable[[str], str], candidate_key: Callable[[str], str]) -> None:
        for side, key in zip(left, (golden_key, candidate_key), strict=True):
            side.update({at: key(name) for at, name in side.items()})
        by_name = {name: at for at, name in reversed(left[0].items())}
        for at, name in [*left[1].items()]:
            if (other := by_name.pop(name, None)) is not None:
                found[at] = other
                del left[0][other], left[1][at]

    rename, unwrap = partial(_renamed, renames=renames), partial(_WRAPPERS.sub, "")
    pair_by(rename, rename)
    if all(left):
        pair_by(_without_stem(golden), _without_stem(candidate))
        pair_by(unwrap, unwrap)
    if prefix := _wrapper_prefix([*left[0].values()], {*left[1].values()}, is_alone=not found):
        pair_by(_remover(prefix), str)
    if prefix := _wrapper_prefix([*left[1].values()], {*left[0].values()}, is_alone=not found):
        pair_by(str, _remover(prefix))
    are_files = all(len({entry.tensor.path for entry in side}) == 1 for side in (golden, candidate))
    return _by_position(golden, candidate) if are_files and not found else found


def _renamed(name: str, renames: Sequence[tuple[str, str]]) -> str:
    for pattern, text in renames:
        import regex

        try:
            name = regex.sub(pattern, text, name, timeout=_PATTERN_SECONDS)
        except TimeoutError:
            raise UsageError(f"--rename: the pattern {pattern} takes too long") from None
    return name


def _without_stem(side: Sequence[Entry]) -> Callable[[str], str]:
    """Where all arrays come from one file or folder, a function that removes its name from theirs."""
    nested = [entry.operator for entry in side if "/" in entry.operator.name]
    shared = common_start(operator.name for operator in nested if operator.saved)
    stems = {operator.saved.stem for operator in nested if operator.saved}
    return _remover(shared[: shared.find("/") + 1] if len(stems) == 1 else "")


def _remover(prefix: str) -> Callable[[str], str]:
    return lambda name: next((rest for found, rest in _splits(name) if found == prefix), name)


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Each prefix that the name could do without, at its start or after a slash, and what would remain."""
    starts = [0, *(at + 1 for at, letter in enumerate(name) if letter == "/")][:_DEEPEST_PREFIX]
    for start in starts:
        for end in [found.end() for found in _SEPARATOR.finditer(name, start)][:_DEEPEST_PREFIX]:
            yield name[start:end], name[:start] + name[end:]


def _wrapper_prefix(names: Sequence[str], others: set[str], *, is_alone: bool) -> str:
    """A prefix that explains at least half of what is unpaired. One name is chance, unless nothing else pairs."""
    votes = Counter(prefix for name in names if others for prefix, rest in _splits(name) if rest in others)
    if not votes:
        return ""
    prefix, count = votes.most_common(1)[0]
    is_common = 2 * count >= min(len(names), len(others)) and (count > 1 or is_alone)
    is_layer = re.search(r"\d\.", prefix)
    return prefix if is_common and not is_layer else ""


def _by_position(golden: Sequence[Entry], candidate: Sequence[Entry]) -> dict[int, int]:
    """Two files are paired whatever they are called: by slot, and else outputs first."""

    def positions(side: Sequence[Entry]) -> list[int]:
        return sorted(range(len(side)), key=lambda at: side[at].tensor.role != "output")

    theirs, ours = ({entry.tensor.slot: at for at, entry in enumerate(side)} for side in (golden, candidate))
    if len(theirs) == len(golden) and len(ours) == len(candidate) and theirs.keys() & ours.keys():
        return {at: theirs[slot] for slot, at in ours.items() if slot in theirs}
    return dict(zip(positions(candidate), positions(golden), strict=False))
