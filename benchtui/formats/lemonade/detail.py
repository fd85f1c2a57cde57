"""What a build shows when it is opened."""

import os
from contextlib import suppress

from benchtui.files import Location
from benchtui.formats.base import UnreadableError, read_text
from benchtui.formats.lemonade import environment
from benchtui.formats.lemonade.build_files import load_state, log_name, selected_tools
from benchtui.formats.lemonade.columns import is_score
from benchtui.formats.lemonade.yaml_files import MAX_BYTES, YamlDocument, load_mapping
from benchtui.formats.parsing.delimited import has_all, read_sheet
from benchtui.formats.parsing.values import count, flatten, items, label, mapping
from benchtui.model import Column, Fields, Grid, Kind, Label, Log, Prose, Role, Section
from benchtui.text import strip_escapes
from benchtui.units import number

# Shown in other sections, or in the rows.
_NOT_SETTINGS = frozenset(
    {"build_name", "build_status", "timestamp", "selected_sequence_of_tools", "system_info", "error_log"}
    | {"prompt", "prompts", "prompt_tokens", "response", "response_tokens", "seconds_to_first_token"}
    | {"token_generation_tokens_per_second", "prefill_tokens_per_second", "max_memory_used_gbyte"}
)
_MMLU_COLUMNS = (
    Column("subject", "Subject", Role.IDENTITY),
    Column("correct", "Correct", Role.INFO, Kind.NUMBER, exact=True),
    Column("asked", "Asked", Role.INFO, Kind.NUMBER, exact=True),
    Column("accuracy", "Accuracy", Role.METRIC, Kind.NUMBER, "%"),
)


def build_detail(stats_file: Location) -> list[Section]:
    folder, stats = stats_file.parent, load_mapping(stats_file)
    names = folder.names()
    state = load_state(folder, names) or {}
    tools = selected_tools(stats)
    return [
        Prose("Error", strip_escapes(label(stats.get("error_log")) or ""), alarming=True),
        Grid("MMLU subjects", _MMLU_COLUMNS, _mmlu_subjects(folder, stats), bar="accuracy"),
        Prose("Prompt", label(stats.get("prompt")) or ""),
        Prose("Response", "\n\n".join(map(str, items(stats.get("response"))))),
        Fields("Settings", flatten({key: value for key, value in stats.items() if _is_setting(key)})),
        Fields("Arguments", _arguments(state, tools)),
        Fields("Memory after each stage", _memory(stats, tools)),
        Fields("System", flatten(environment.system_facts(stats))),
        Fields("Versions", [*map(_name_and_version, environment.versions(stats, state))]),
        *_logs(folder.path, names, tools),
    ]


def _is_setting(key: str) -> bool:
    return not (
        key in _NOT_SETTINGS or key.startswith(("tool_", "std_dev_")) or is_score(key.removesuffix("_units"))
    )


def _arguments(state: YamlDocument, tools: list[str]) -> list[tuple[str, str]]:
    by_tool = mapping(state.get("sequence_info"))
    return [(tool, " ".join(map(str, items(by_tool[tool])))) for tool in tools if tool in by_tool]


def _memory(stats: YamlDocument, tools: list[str]) -> list[tuple[str, str]]:
    by_stage = {"at start": stats.get("tool_memory:__init__")}
    by_stage |= {tool: stats.get(f"tool_memory:{tool}") for tool in tools}
    return [(stage, amount) for stage, amount in flatten(by_stage) if amount != "-"]


def _name_and_version(entry: str) -> tuple[str, str]:
    name, _, version = entry.replace("==", ": ").partition(": ")
    return name, version


def _logs(folder: str, names: list[str], tools: list[str]) -> list[Log]:
    """The tools' logs come first, in the order in which they ran."""
    in_order = dict.fromkeys([*map(log_name, tools), *sorted(names)])
    return [
        Log(name.removeprefix("log_").removesuffix(".txt"), os.path.join(folder, name))
        for name in in_order
        if name.startswith("log_") and name in names
    ]


def _mmlu_subjects(folder: Location, stats: YamlDocument) -> list[list[Label]]:
    questions: dict[str, dict[str, str]] = {}
    with suppress(OSError, UnreadableError):
        summary = read_text(folder.child("mmlu", "summary_results.csv"), MAX_BYTES)
        questions = {
            row.cells.get("Subject", ""): row.cells for row in read_sheet(summary, has_all("subject")).rows
        }
    rows: list[list[Label]] = []
    for key, accuracy in stats.items():
        if key.startswith("mmlu_") and is_score(key):
            subject = key.removeprefix("mmlu_").removesuffix("_accuracy")
            counts = questions.get(subject, {})
            asked = count(counts.get("Evaluated Questions"))
            rows.append([subject, count(counts.get("Correct Answers")), asked, number(accuracy)])
    return rows
