"""The system and the software versions that a build ran with."""

import re
import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from benchtui.formats.lemonade.yaml_files import Shared, YamlDocument
from benchtui.formats.parsing.values import flatten, items, label, mapping
from benchtui.model import LIST_SEPARATOR
from benchtui.text import joined

_PACKAGES = "Python Packages"
_DRIVERS = "Driver Versions"
_RYZEN, _LLAMA = "ryzen_ai_version_info", "llama_cli_version_info"
_RELEVANT_PACKAGE = re.compile("onnxruntime|transformers|lemonade-sdk|turnkeyml|voe")
# Momentary readings, which do not identify the machine.
_VOLATILE = re.compile(
    r"^model_storage$|(?<![a-z])(?:free|used|usage|utilization|temperature|uptime|current)(?![a-z])",
    re.IGNORECASE,
)
_CORE_COUNT = re.compile(r" \(\d+ cores?, \d+ logical processors?\)")
_NOT_DETECTED = re.compile(r"^error\b|not found", re.IGNORECASE)
_BUILT_IN_GPU = re.compile(r"Radeon (\d+\w)\b", re.IGNORECASE)


class Description(NamedTuple):
    system: str | None
    hardware: str
    software: str | None


def system_facts(stats: YamlDocument) -> YamlDocument:
    return _without_versions(mapping(stats.get("system_info")))


def lists_packages(stats: YamlDocument) -> bool:
    return _PACKAGES in mapping(stats.get("system_info"))


def reported_versions(stats: YamlDocument) -> list[str]:
    """The versions that lemonade's own report lists, in its words and order."""
    artifacts = mapping(stats.get(_RYZEN)).values()
    ryzen = [f"Ryzen AI: {name}" for name in artifacts if "artifacts" in str(name)]
    return [*_drivers_and_packages(_system_info(stats)), *ryzen]


def versions(stats: YamlDocument, state: YamlDocument) -> list[str]:
    """Adds the versions that later releases record elsewhere, so that an upgrade still splits a group."""
    found = reported_versions(stats)
    ryzen = label(mapping(stats.get(_RYZEN)).get("version"))
    if ryzen and not any(entry.startswith("Ryzen AI") and ryzen in entry for entry in found):
        found.append(f"Ryzen AI: {ryzen}")
    if llama := label(stats.get(_LLAMA)):
        found.append(f"llama.cpp: {llama}")
    if not lists_packages(stats):
        found += [f"{name}: {v}" for name in ("lemonade", "turnkey") if (v := state.get(f"{name}_version"))]
    return sorted(found)


def describe(stats: YamlDocument, state: YamlDocument) -> Description:
    facts = _system_info(stats)
    if _PACKAGES in facts and _RYZEN not in stats and _LLAMA not in stats:
        return _described(facts)
    return _described(facts)._replace(software=_listing(versions(stats, state)))


@lru_cache(maxsize=32)
def _described(facts: Shared) -> Description:
    system = sorted(f"{name}: {value}" for name, value in flatten(_stable_facts(_without_versions(facts))))
    return Description(_listing(system), _hardware(facts), _listing(sorted(_drivers_and_packages(facts))))


def _hardware(facts: Shared) -> str:
    devices = mapping(facts.get("devices") or facts.get("Devices"))
    kinds = [kind for kind in devices if "gpu" in str(kind) and "igpu" not in str(kind)]
    cpu = label(facts.get("Processor"))
    if cpu is None or _NOT_DETECTED.search(cpu):
        cpu = mapping(devices.get("cpu")).get("name")
    return hardware_text(cpu, (gpu for kind in kinds for gpu in items(devices[kind])))


def hardware_text(cpu: object, gpus: Iterable[object]) -> str:
    """The GPU and CPU models, normalised so that all lemonade releases give the same text.

    An integrated GPU is left out: the CPU implies it, old releases omit it, and new ones give it a number.
    """
    model = _CORE_COUNT.sub("", " ".join(str(cpu or "").split()))
    built_in = _BUILT_IN_GPU.search(model)
    present = (gpu for gpu in map(mapping, gpus) if gpu.get("available", True) and not gpu.get("integrated"))
    names = [str(gpu.get("name") or "").strip() for gpu in present]
    return joined(", ", *sorted(name for name in names if not (built_in and built_in[1] in name)), model)


def _system_info(stats: YamlDocument) -> Shared:
    facts = stats.get("system_info")
    return facts if isinstance(facts, Shared) else Shared(mapping(facts))


def _stable_facts(facts: object) -> object:
    if isinstance(facts, dict):
        return {
            name: _stable_facts(value) for name, value in facts.items() if not _VOLATILE.search(str(name))
        }
    return [*map(_stable_facts, facts)] if isinstance(facts, list) else facts


@lru_cache(maxsize=32)
def _drivers_and_packages(facts: Shared) -> list[str]:
    drivers = [f"{name}: {version}" for name, version in mapping(facts.get(_DRIVERS)).items()]
    return [*drivers, *filter(_RELEVANT_PACKAGE.search, map(str, items(facts.get(_PACKAGES))))]


def _without_versions(facts: Mapping[Any, Any]) -> YamlDocument:
    return {name: value for name, value in facts.items() if name not in (_PACKAGES, _DRIVERS)}


def _listing(entries: list[str]) -> str | None:
    # Thousands of builds share one description.
    return sys.intern(LIST_SEPARATOR.join(entries)) or None
