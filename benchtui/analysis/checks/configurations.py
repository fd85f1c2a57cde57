"""Which runs are of one configuration, so that a later one speaks for an earlier."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise, takewhile

from benchtui.catalog.catalog import Snapshot
from benchtui.frames.keys import COPY_SECONDS
from benchtui.model import Run
from benchtui.path_names import SAME_NIGHT_SECONDS, bare_numbers, configuration_of, folder_of, job_words
from benchtui.text import joined, printable, short_path

_MOST_COMPARED = 10_000


def named_configurations(snapshot: Snapshot, runs: Iterable[Run]) -> dict[str, str]:
    """By run id: the lasting words of its path below the roots, and its variant if one such file has several."""
    runs, tops = [*runs], _top_folders(snapshot)
    variants = defaultdict(set)
    for run in runs:
        if run.variant:
            variants[run.path].add(run.variant)
    names = {}
    for run in runs:
        known = snapshot.formats.get(run.format)
        below = run.path.removeprefix(tops.get(run.source, "")) or os.path.basename(run.path)
        names[run.id] = configuration_of(below) if known is None or known.paths_tell_configurations else ""
    _split_by_recurring_numbers(names, runs)
    # Where each file has just one, a new variant is an upgrade.
    is_split = {(run.source, names[run.id]) for run in runs if len(variants.get(run.path, ())) > 1}
    return {
        run.id: joined(" ", names[run.id], (run.source, names[run.id]) in is_split and run.variant)
        for run in runs
    }


def _split_by_recurring_numbers(names: dict[str, str], runs: Iterable[Run]) -> None:
    """`resnet-18` and `resnet-50` are no counters if they stand side by side night after night."""
    folders: defaultdict[tuple[str, str], defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    numbered = [
        (run, own) for run in runs if names[run.id] and (own := bare_numbers(os.path.basename(run.path)))
    ]
    for run, own in numbered:
        folders[run.source, names[run.id]][folder_of(run.path)].add(own)
    nights = {
        key: Counter(frozenset(own) for own in found.values() if len(own) > 1)
        for key, found in folders.items()
    }
    settings = {key for key, counts in nights.items() if max(counts.values(), default=0) > 1}
    names |= {
        run.id: f"{names[run.id]} {own}" for run, own in numbered if (run.source, names[run.id]) in settings
    }


def with_renamings(names: Mapping[str, str], runs: Iterable[Run]) -> dict[str, str]:
    """A name that never comes again is taken for an earlier name of a later night's, as with `v1` and `fixed`."""
    by_name: defaultdict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        by_name[run.source, names[run.id]].append(run)
    singles = sorted(
        (source, min(run.when or 0 for run in own), name)
        for (source, name), own in by_name.items()
        if _is_one_job(own)
    )
    nights: list[list[tuple[str, float, str]]] = []
    for single in singles:
        if not nights or single[0] != nights[-1][-1][0] or single[1] - nights[-1][-1][1] > SAME_NIGHT_SECONDS:
            nights.append([])
        nights[-1].append(single)
    successors: dict[tuple[str, str], str] = {}
    for later, earlier in pairwise(reversed(nights)):
        if later[0][0] == earlier[0][0] and len(later) * len(earlier) <= _MOST_COMPARED:
            for source, _, name in earlier:
                nearest = max(later, key=lambda other: len({*name.split()} & {*other[2].split()}))[2]
                successors[source, name] = successors.get((source, nearest), nearest)
    return {run.id: successors.get(key, key[1]) for key, own in by_name.items() for run in own}


def order_warnings(snapshot: Snapshot) -> list[str]:
    """One, if the order of a configuration's runs rests on file times that look like those of one copy."""
    undated = [run for run in snapshot.runs_by_id.values() if run.started is None]
    names = named_configurations(snapshot, undated)
    written: defaultdict[object, dict[str, Run]] = defaultdict(dict)
    for run in undated:
        written[run.source, run.format, names[run.id]][run.path] = run
    for files in written.values():
        runs = sorted(files.values(), key=lambda run: run.recency)
        is_copy = all((later.when or 0) - (run.when or 0) < COPY_SECONDS for run, later in pairwise(runs))
        if is_copy and not _is_one_job(runs):
            first, second, *_ = map(short_path, sorted(files))
            said = f"{first} and {second} hold no date, and their file times look like one copy"
            return [printable(f"{said}, so they are ordered by name. Put a date in their paths.")]
    return []


def are_one_job(run: Run, other: Run) -> bool:
    """Two files that one job wrote, such as `job.out` and `job.err`. Neither is a later run than the other."""
    if run.path == other.path:
        return run.format != other.format
    (folder, name), (other_folder, other_name) = os.path.split(run.path), os.path.split(other.path)
    is_near = abs((run.when or 0) - (other.when or 0)) < SAME_NIGHT_SECONDS
    return is_near and folder == other_folder and job_words(name) == job_words(other_name)


def _is_one_job(runs: list[Run]) -> bool:
    return all(run.path == runs[0].path or are_one_job(run, runs[0]) for run in runs)


def _top_folders(snapshot: Snapshot) -> dict[str, str]:
    """For each source, the path that its roots share."""
    steps = defaultdict(list)
    for root, real_path in snapshot.real_paths.items():
        steps[root.source].append(real_path.split(os.sep))
    return {
        source: os.sep.join(
            same[0] for same in takewhile(lambda names: len({*names}) == 1, zip(*own, strict=False))
        )
        for source, own in steps.items()
    }
