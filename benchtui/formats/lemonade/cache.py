"""A lemonade or turnkeyml cache: one folder for each build, with a stats file that is rewritten in place."""

import hashlib
import os
from collections.abc import Iterator
from functools import lru_cache

from benchtui.formats.base import File, Format, Reader, UnreadableError, Update
from benchtui.formats.lemonade import environment
from benchtui.formats.lemonade.build import FORMAT_NAME, read_status, to_run
from benchtui.formats.lemonade.build_files import (
    LEMONADE_STATS,
    STATS_FILES,
    TURNKEY_STATS,
    is_state_file,
    load_state,
)
from benchtui.formats.lemonade.columns import BUILDS, is_score, score_column
from benchtui.formats.lemonade.yaml_files import Document, load_stats
from benchtui.formats.values import instant
from benchtui.model import Column, Status, Table
from benchtui.watch.tree import Folder

_LEMONADE_MARKER = ".lemonadebuild"
_BUILD_MARKERS = (_LEMONADE_MARKER, ".turnkeybuild")
_CACHE_MARKERS = (".lemonadecache", ".turnkeycache")
_SETTINGS = frozenset(
    {"config.json", "user_models.json", "recipe_options.json", "user_settings.json", "app_settings.json"}
    | {"aliases.json", "jobs.json"}
)
_BULK_FOLDERS = {
    "oga_models": "converted models",
    "model_builder": "downloads",
    "mcp-images": "images",
    "exported_model": "an exported model",
}
# These names are common, so they are passed over only where the folder shows what they are.
_CACHE_FOLDERS = {"bin": "backend programs", "data": "test questions"}
_BUILD_FOLDERS = frozenset({"mmlu", "lm_eval_results", "humaneval", "perplexity"})
_CACHE_SIGNS = (*_CACHE_MARKERS, "builds", "user_models.json", "recipe_options.json")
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
    series = ("model",)
    repeats_its_checks = False
    matrix = ("model", "tool")
    looks_for = "lemonade builds: folders with lemonade_stats.yaml or turnkey_stats.yaml"

    def claim(self, file: File) -> Reader | None:
        name = file.name.lower()
        if name == TURNKEY_STATS and LEMONADE_STATS in file.folder.files and not file.named:
            return None
        return _StatsReader(self.options.checks) if name in STATS_FILES else None

    def skip_folder(self, parent: str, name: str) -> str | None:
        if name in _BULK_FOLDERS:
            return f"lemonade keeps {_BULK_FOLDERS[name]} here"
        if name in _CACHE_FOLDERS and (
            os.path.basename(parent) == "lemonade" or _holds(parent, _CACHE_SIGNS)
        ):
            return f"lemonade keeps {_CACHE_FOLDERS[name]} here"
        return "" if name in _BUILD_FOLDERS and _holds(parent, STATS_FILES) else None

    def skip_file(self, folder: Folder, name: str) -> str | None:
        if name in _SETTINGS:
            return "settings, which may hold a key"
        if name in _BUILD_MARKERS or name in _CACHE_MARKERS:
            return ""
        files = folder.files
        in_build = LEMONADE_STATS in files or TURNKEY_STATS in files or _LEMONADE_MARKER in files
        return "" if in_build and (_is_companion(name) or name.startswith("memory_usage")) else None

    def added_column(self, table: Table, name: str) -> Column | None:
        key = _SCORE_SHORTHANDS.get(name, name)
        return score_column(key, "%") if is_score(key) else None

    def process_token(self, pid: int, create_time: float) -> str:
        return hashlib.sha256(f"{pid}{create_time}".encode()).hexdigest()

    def advice(self, folder: Folder) -> str | None:
        settings = _SETTINGS.intersection(folder.files)
        if len(settings) > 1 or (settings and "bin" in folder.ignored):
            return _NO_RESULTS_YET.format(example=os.path.join(folder.path, "NAME.json"))
        return None


class _StatsReader(Reader):
    __slots__ = ("_inode", "_keys", "_started", "_state", "_with_checks")

    def __init__(self, with_checks: bool) -> None:
        self._with_checks = with_checks
        self._inode: int | None = None
        self._keys: frozenset[str] = frozenset()
        self._started: float | None = None
        self._state: Document = {}

    def still_owns(self, file: File) -> bool:
        return True

    def depends_on(self, sibling: str) -> bool:
        return _is_companion(sibling)

    def read(self, file: File) -> Iterator[Update]:
        stats = load_stats(file.path)
        self._refuse_half_written(file, stats)
        ended = read_status(stats.get("build_status")) not in (None, Status.INCOMPLETE)
        if not ended or not environment.lists_packages(stats):
            state = load_state(file.folder.path, [*file.folder.files])
            if state is not None:
                self._state = {key: state.get(key) for key in ("uid", "lemonade_version", "turnkey_version")}
        yield Update({"": to_run(file, stats, self._state, self._with_checks)}, whole=True)

    def _refuse_half_written(self, file: File, stats: Document) -> None:
        """A cut-off file may still parse. lemonade never removes a key, so one that lost any is cut."""
        started = instant(stats.get("timestamp"))
        same_build = file.stamp.inode == self._inode and started in (None, self._started)
        if same_build and (lost := self._keys.difference(stats)):
            raise UnreadableError(f"half-written: it has lost {len(lost)} of its keys")
        self._inode, self._started, self._keys = file.stamp.inode, started, _shared(frozenset(stats))


@lru_cache(maxsize=256)
def _shared(keys: frozenset[str]) -> frozenset[str]:
    """Most builds have the same keys, and need only one copy of them."""
    return keys


@lru_cache(maxsize=256)
def _is_companion(name: str) -> bool:
    return is_state_file(name) or (name.startswith("log_") and name.endswith(".txt"))


def _holds(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)
