"""The system and the software versions that a build ran with."""

import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from benchtui.formats.lemonade.yaml_files import Document, Shared
from benchtui.formats.values import flatten, items, label, mapping
from benchtui.model import LIST_SEPARATOR
from benchtui.text import joined

_PACKAGES = "Python Packages"
_DRIVERS = "Driver Versions"
_PACKAGE_THAT_MATTERS = re.compile("onnxruntime|transformers|lemonade-sdk|turnkeyml|voe")


def system_facts(stats: Document) -> Document:
    return _without_versions(mapping(stats.get("system_info")))


def lists_packages(stats: Document) -> bool:
    return _PACKAGES in mapping(stats.get("system_info"))


def reported_versions(stats: Document) -> list[str]:
    """The versions that lemonade's own report lists, in its words and order."""
    artifacts = mapping(stats.get("ryzen_ai_version_info")).values()
    ryzen = [f"Ryzen AI: {name}" for name in artifacts if "artifacts" in str(name)]
    return [*_drivers_and_packages(_system_info(stats)), *ryzen]


def versions(stats: Document, state: Document) -> list[str]:
    """Also what later releases record elsewhere, so that an upgrade still splits a group."""
    found = reported_versions(stats)
    if llama := label(stats.get("llama_cli_version_info")):
        found.append(f"llama.cpp: {llama}")
    if not lists_packages(stats):
        found += [f"{name}: {v}" for name in ("lemonade", "turnkey") if (v := state.get(f"{name}_version"))]
    return sorted(found)


def describe_system(stats: Document) -> str | None:
    return _describe_facts(_system_info(stats))


def describe_hardware(stats: Document) -> str:
    return _hardware(_system_info(stats))


@lru_cache(maxsize=32)
def _hardware(facts: Shared) -> str:
    devices = mapping(facts.get("devices") or facts.get("Devices"))
    gpus = (
        mapping(gpu).get("name") for kind in devices if "gpu" in str(kind) for gpu in items(devices[kind])
    )
    return joined(", ", *gpus, facts.get("Processor"))


def describe_software(stats: Document, state: Document) -> str | None:
    return _listing(versions(stats, state))


def _system_info(stats: Document) -> Shared:
    facts = stats.get("system_info")
    return facts if isinstance(facts, Shared) else Shared(mapping(facts))


@lru_cache(maxsize=32)
def _describe_facts(facts: Shared) -> str | None:
    return _listing(sorted(f"{name}: {value}" for name, value in flatten(_without_versions(facts))))


@lru_cache(maxsize=32)
def _drivers_and_packages(facts: Shared) -> list[str]:
    drivers = [f"{name}: {version}" for name, version in mapping(facts.get(_DRIVERS)).items()]
    return [*drivers, *filter(_PACKAGE_THAT_MATTERS.search, map(str, items(facts.get(_PACKAGES))))]


def _without_versions(facts: Mapping[Any, Any]) -> Document:
    return {name: value for name, value in facts.items() if name not in (_PACKAGES, _DRIVERS)}


def _listing(entries: list[str]) -> str | None:
    # Thousands of builds share one description.
    return sys.intern(LIST_SEPARATOR.join(entries)) or None
