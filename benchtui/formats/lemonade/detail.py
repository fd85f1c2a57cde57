"""What a build shows when it is opened."""

import csv
import io
import os
from contextlib import suppress

from benchtui.formats.base import UnreadableError, read_text
from benchtui.formats.lemonade import environment
from benchtui.formats.lemonade.columns import is_score
from benchtui.formats.lemonade.yaml_files import MAX_BYTES, Document, load_mapping
from benchtui.formats.values import count, flatten, items, label, mapping, number
from benchtui.model import Column, Fields, Grid, Kind, Label, Log, Prose, Role, Section
from benchtui.text import strip_escapes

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


def log_name(tool: str) -> str:
    return f"log_{tool}.txt"


def is_state_file(name: str) -> bool:
    return name == "state.yaml" or name.endswith("_state.yaml")


def load_state(folder: str, names: list[str]) -> Document | None:
    """None if the state file is there but unreadable, as it is for a moment after each tool."""
    name = min(filter(is_state_file, names), key=len, default=None)
    try:
        return load_mapping(os.path.join(folder, name)) if name else {}
    except (UnreadableError, OSError):
        return None


def build_detail(stats_path: str) -> list[Section]:
    folder = os.path.dirname(stats_path)
    names = [entry.name for entry in os.scandir(folder) if entry.is_file()]
    stats = load_mapping(stats_path)
    state = load_state(folder, names) or {}
    tools = [str(tool) for tool in items(stats.get("selected_sequence_of_tools"))]
    settings = {
        key: value
        for key, value in stats.items()
        if key not in _NOT_SETTINGS
        and not key.startswith(("tool_", "std_dev_"))
        and not is_score(key.removesuffix("_units"))
    }
    arguments = mapping(state.get("sequence_info"))
    versions = [entry.replace("==", ": ").partition(": ") for entry in environment.versions(stats, state)]
    memory = {
        "at start": stats.get("tool_memory:__init__"),
        **{t: stats.get(f"tool_memory:{t}") for t in tools},
    }
    logs = dict.fromkeys([*map(log_name, tools), *sorted(n for n in names if n.startswith("log_"))])
    return [
        Prose("Error", strip_escapes(label(stats.get("error_log")) or ""), alarming=True),
        Grid("MMLU subjects", _MMLU_COLUMNS, _mmlu_subjects(folder, stats), bar="accuracy"),
        Prose("Prompt", label(stats.get("prompt")) or ""),
        Prose("Response", "\n\n".join(map(str, items(stats.get("response"))))),
        Fields("Settings", flatten(settings)),
        Fields("Arguments", [(t, " ".join(map(str, items(arguments[t])))) for t in tools if t in arguments]),
        Fields("Memory after each stage", [pair for pair in flatten(memory) if pair[1] != "-"]),
        Fields("System", flatten(environment.system_facts(stats))),
        Fields("Versions", [(name, version) for name, _, version in versions]),
        *(
            Log(name.removeprefix("log_").removesuffix(".txt"), os.path.join(folder, name))
            for name in logs
            if name in names
        ),
    ]


def _mmlu_subjects(folder: str, stats: Document) -> list[list[Label]]:
    questions: dict[str, dict[str, str]] = {}
    with suppress(OSError, UnreadableError, csv.Error):
        summary = read_text(os.path.join(folder, "mmlu", "summary_results.csv"), MAX_BYTES)
        questions = {row.get("Subject", ""): row for row in csv.DictReader(io.StringIO(summary))}
    rows: list[list[Label]] = []
    for key, accuracy in stats.items():
        if key.startswith("mmlu_") and is_score(key):
            subject = key.removeprefix("mmlu_").removesuffix("_accuracy")
            counts = questions.get(subject, {})
            asked = count(counts.get("Evaluated Questions"))
            rows.append([subject, count(counts.get("Correct Answers")), asked, number(accuracy)])
    return rows
