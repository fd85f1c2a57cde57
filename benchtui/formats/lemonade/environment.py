"""The system and the software versions that a build ran with."""

import sys
from functools import lru_cache

from benchtui.formats.lemonade.yaml_files import Document
from benchtui.formats.values import flatten, items, label, mapping
from benchtui.model import LIST_SEPARATOR

PACKAGES = "Python Packages"
DRIVERS = "Driver Versions"
_PACKAGES_THAT_MATTER = ("onnxruntime", "transformers", "lemonade-sdk", "turnkeyml", "voe")


def system_facts(stats: Document) -> Document:
    facts = mapping(stats.get("system_info"))
    return {name: value for name, value in facts.items() if name not in (PACKAGES, DRIVERS)}


def lists_packages(stats: Document) -> bool:
    return PACKAGES in mapping(stats.get("system_info"))


def reported_versions(stats: Document) -> list[str]:
    """The versions that lemonade's own report lists, in its words and order."""
    facts = mapping(stats.get("system_info"))
    drivers = [f"{name}: {version}" for name, version in mapping(facts.get(DRIVERS)).items()]
    packages = _packages_that_matter("\n".join(map(str, items(facts.get(PACKAGES)))))
    artifacts = mapping(stats.get("ryzen_ai_version_info")).values()
    return [*drivers, *packages, *(f"Ryzen AI: {name}" for name in artifacts if "artifacts" in str(name))]


def versions(stats: Document, state: Document) -> list[str]:
    """Also what later releases record elsewhere, so that an upgrade still splits a group."""
    found = reported_versions(stats)
    if llama := label(stats.get("llama_cli_version_info")):
        found.append(f"llama.cpp: {llama}")
    if not lists_packages(stats):
        found += [f"{name}: {v}" for name in ("lemonade", "turnkey") if (v := state.get(f"{name}_version"))]
    return sorted(found)


def describe_system(stats: Document) -> str | None:
    return _listing(sorted(f"{name}: {value}" for name, value in flatten(system_facts(stats))))


def describe_software(stats: Document, state: Document) -> str | None:
    return _listing(versions(stats, state))


def _listing(entries: list[str]) -> str | None:
    # Thousands of builds share one description.
    return sys.intern(LIST_SEPARATOR.join(entries)) or None


@lru_cache(maxsize=64)
def _packages_that_matter(packages: str) -> list[str]:
    return [line for line in packages.split("\n") if any(name in line for name in _PACKAGES_THAT_MATTER)]
