"""A lemonade or turnkeyml cache: one folder for each build, with a stats file that is rewritten in place."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import lru_cache

from benchtui.formats.base import File, Format, Reader, UnreadableError, Update
from benchtui.formats.lemonade import environment
from benchtui.formats.lemonade.build import FORMAT_NAME, read_status, to_run
from benchtui.formats.lemonade.build_files import LEMONADE_STATS, STATS_FILES, TURNKEY_STATS, load_state
from benchtui.formats.lemonade.columns import BUILDS, is_score, score_column
from benchtui.formats.lemonade.yaml_files import YamlDocument, load_stats
from benchtui.formats.parsing.dates import instant
from benchtui.model import Column, Run, Status
from benchtui.watch.portable.admission import SETTINGS
from benchtui.watch.portable.tree import Folder, Skip

_CACHE_SETTINGS = ("user_models.json", "recipe_options.json", "user_settings.json", "app_settings.json")
_SETTINGS = (*_CACHE_SETTINGS, "config.json", "aliases.json", "jobs.json")
_CACHE_MARKERS = (".lemonadecache", ".turnkeycache")
_BUILD_MARKERS = (".lemonadebuild", ".turnkeybuild")
_MARKERS = (*_CACHE_MARKERS, *_BUILD_MARKERS)
_IN_CACHE = (*_CACHE_MARKERS, *_CACHE_SETTINGS)
_IN_BUILD = (*STATS_FILES, *_BUILD_MARKERS)
_CACHE_FOLDERS = {
    "oga_models": "converted models",
    "model_builder": "downloads",
    "mcp-images": "images",
    "bin": "backend programs",
    "data": "test questions",
}
_STATE, _LOGS = r"(?:.*_)?state\.yaml", r"log_.*\.txt"
_SCORE_SHORTHANDS = {"mmlu": "average_mmlu_accuracy", "perplexity": "perplexity_score"}

_NO_RESULTS_YET = """\
This looks like a current lemonade install. It keeps settings and programs here, but no results:
`lemonade bench` writes them only where you ask, and overwrites the file. Use a new name each time:

    lemonade bench MODEL --output {example}"""


def default_cache() -> str:
    return os.path.expanduser(os.environ.get("LEMONADE_CACHE_DIR") or os.path.join("~", ".cache", "lemonade"))


class LemonadeCache(Format):
    name = FORMAT_NAME
    tables = (BUILDS,)
    run_labels = ("model", "device", "dtype", "backend")
    retried_by = ("model",)
    repeats_its_checks = False
    paths_tell_configurations = False
    matrix = ("model", "tool")
    looks_for = "lemonade builds: folders with lemonade_stats.yaml or turnkey_stats.yaml"
    claimed_names = (
        ".cache/lemonade",
        ".cache/turnkey",
        *_MARKERS,
        *STATS_FILES,
        "state.yaml",
        "*_state.yaml",
    )
    siblings = re.compile(f"{_STATE}|{_LOGS}")
    skipped_folders = (
        *(
            Skip(name, f"lemonade keeps {what} here", (*_IN_CACHE, "builds"), "lemonade")
            for name, what in _CACHE_FOLDERS.items()
        ),
        Skip("exported_model", "lemonade keeps an exported model here", _IN_BUILD),
        Skip("mmlu|lm_eval_results|humaneval|perplexity", "", _IN_BUILD),
    )
    skipped_files = (
        Skip("|".join(map(re.escape, _SETTINGS)), "settings, which may hold a key", _IN_CACHE, "lemonade"),
        Skip("|".join(map(re.escape, _MARKERS)), ""),
        Skip(_STATE, "", _IN_BUILD, is_consulted=True),
        Skip(f"(?i:{_STATE})", SETTINGS),
        Skip(f"{_LOGS}|memory_usage.*", "", _IN_BUILD),
    )

    def claim(self, file: File) -> Reader | None:
        name = file.name.lower()
        if name == TURNKEY_STATS and LEMONADE_STATS in file.folder.files and not file.named:
            return None
        return _StatsReader(self.options.checks) if name in STATS_FILES else None

    def added_column(self, name: str) -> Column | None:
        key = _SCORE_SHORTHANDS.get(name, name)
        return score_column(key, "%") if is_score(key) else None

    def process_token(self, pid: int, create_time: float) -> str:
        return hashlib.sha256(f"{pid}{create_time}".encode()).hexdigest()

    def advice(self, folder: Folder) -> str | None:
        settings = {*folder.files, *folder.ignored}.intersection(_SETTINGS)
        # A new install has its backend programs before it has any settings.
        if len(settings) > 1 or ("bin" in folder.ignored and (settings or folder.name == "lemonade")):
            return _NO_RESULTS_YET.format(example=os.path.join(folder.path, "NAME.json"))
        return None


class _StatsReader(Reader):
    __slots__ = ("_inode", "_keys", "_started", "_state", "_with_checks")

    def __init__(self, with_checks: bool) -> None:
        self._with_checks = with_checks
        self._inode: int | None = None
        self._keys: frozenset[str] = frozenset()
        self._started: float | None = None
        self._state: YamlDocument = {}

    def still_owns(self, file: File) -> bool:
        return True

    def depends_on(self, sibling: str) -> bool:
        return True

    def read(self, file: File) -> Iterator[Update]:
        stats = load_stats(file.location)
        self._refuse_half_written(file, stats)
        ended = read_status(stats.get("build_status")) not in (None, Status.INCOMPLETE)
        if not ended or not environment.lists_packages(stats):
            state = load_state(file.location.parent, [*file.folder.files])
            if state is not None:
                self._state = {key: state.get(key) for key in ("uid", "lemonade_version", "turnkey_version")}
        run = to_run(file, stats, self._state, self._started, self._with_checks)
        problem = "cut short: it reports success, but not of all its tools" if _is_cut(stats, run) else None
        yield Update({"": run}, whole=True, problem=problem)

    def _refuse_half_written(self, file: File, stats: YamlDocument) -> None:
        """A truncated file may still parse. lemonade never removes a key, so a lost key means truncation."""
        started = instant(stats.get("timestamp"))
        same_build = file.stamp.inode == self._inode and started in (None, self._started)
        if same_build and (lost := self._keys.difference(stats)):
            raise UnreadableError(f"half-written: it has lost {len(lost)} of its keys")
        self._inode, self._started, self._keys = file.stamp.inode, started, _interned(frozenset(stats))


def _is_cut(stats: YamlDocument, run: Run) -> bool:
    """Keys are sorted, so a truncated file keeps `build_status` but loses `timestamp` or `tool_status:*`."""
    if read_status(stats.get("build_status")) is not Status.FINISHED:
        return False
    if not run.stages:
        return max(stats) < "timestamp"
    return any(stage.status is None and max(stats) <= f"tool_status:{stage.name}" for stage in run.stages)


@lru_cache(maxsize=256)
def _interned(keys: frozenset[str]) -> frozenset[str]:
    """Most builds have the same keys, and need only one copy of them."""
    return keys
