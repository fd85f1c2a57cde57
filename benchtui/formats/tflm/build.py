"""The block in which the generic benchmark says how it was built."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

_WRAP_COLUMN = 90
_RULE = "-" * 20
_HEADINGS = {
    "Compiled on:": "compiled_on",
    "Git status:": "git_status",
    "Version:": "version",
    "Flags:": "flags",
    "Target information:": "",
    "NN library download URLs:": "nn_library_urls",
    "NN library MD5 checksums:": "nn_library_checksums",
    "Model SHA1:": "model_sha1",
    "Model analysis:": "analysis",
}
_SETTING = re.compile(r"(TARGET|TARGET_ARCH|OPTIMIZATION|BUILD_TYPE|XTENSA_\w+)=(.*)")
_GIT_SHA = re.compile(r"Git SHA: ([0-9a-f]{7,})")
_COMPILER = re.compile(r"(C|C\+\+) compiler: (.*)")
_LEVELS = re.compile(r"Optimization: kernel= *(\S*) +core= *(\S*) +third-party-kernel= *(\S*)")
_LIBRARY = re.compile(r"(NatureDSP|NNLIB)\b.*")
_HASH = re.compile(r"\b([0-9a-f]{32,40})\b")
_MODEL_NAME = re.compile(r"-DGENERIC_BENCHMARK_MODEL_NAME=(\S+)")
_OPERATOR = re.compile(r"Op#\d+ (\w+)\([^#]*(?:T#[^#]*)*?-> \[T#(\d+)")
_TENSOR = re.compile(r"T#(\d+)\((\S*)\) shape(?:_signature)?:\[([-\d, ]*)\], type:(\w+)")
_MODEL_SIZE = re.compile(r"Model size: +(\d+) bytes")


class Layer(NamedTuple):
    operator: str
    output: str
    shape: str


class Build(NamedTuple):
    facts: Mapping[str, str]
    layers: tuple[Layer, ...] = ()
    git_status: str = ""


NO_BUILD = Build({})


# Every boot of one binary prints the same block, so they share one object.
@lru_cache(maxsize=16)
def parse_build(lines: tuple[str, ...]) -> Build:
    facts, blocks = _scan(lines)
    git_status = "\n".join(blocks.pop("git_status", ()))
    analysis = _unwrap(blocks.pop("analysis", []))
    for name, block in blocks.items():
        facts[name] = block[0] if name.endswith(("version", "compiled_on")) else _unwrap(block)
    facts["model_name"] = _found(_MODEL_NAME, facts.get("cxx_flags", ""))
    facts["model_bytes"] = _found(_MODEL_SIZE, analysis)
    facts["model_sha1"] = _found(_HASH, facts.get("model_sha1", ""))
    return Build({name: value for name, value in facts.items() if value}, _layers(analysis), git_status)


def _scan(lines: tuple[str, ...]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The single-line facts, and the block of lines under each heading."""
    facts: dict[str, str] = {}
    blocks: dict[str, list[str]] = {}
    heading = language = ""
    for line in map(str.rstrip, lines):
        if line == _RULE:
            heading = ""
        elif line in _HEADINGS:
            heading = _HEADINGS[line]
            heading = f"{language}_{heading}" if heading in ("version", "flags") else heading
        elif found := _COMPILER.match(line):
            heading, language = "", "c" if found[1] == "C" else "cxx"
            facts[f"{language}_compiler"] = found[2]
        elif found := _LEVELS.match(line):
            heading = ""
            facts.update(zip(("kernel_opt", "core_opt", "third_party_opt"), found.groups(), strict=True))
        elif found := _SETTING.match(line):
            setting, value = found.groups()
            facts["optimized_kernels" if setting == "OPTIMIZATION" else setting.lower()] = value.strip()
        elif found := _GIT_SHA.match(line):
            facts["git_sha"] = found[1]
        elif found := _LIBRARY.match(line):
            library = found[1].lower()
            facts[library] = f"{facts.get(library, '')} {line}".strip()
        elif line and heading:
            blocks.setdefault(heading, []).append(line)
    return facts, blocks


def _found(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return found[1] if found else ""


def _unwrap(lines: list[str]) -> str:
    """Undoes line wrapping, which breaks after a space, or inside a word that fills the line."""
    return "".join(line if len(line) == _WRAP_COLUMN else f"{line} " for line in lines).strip()


def _layers(analysis: str) -> tuple[Layer, ...]:
    """Of the first subgraph: the others number their tensors from 0 again."""
    operators, _, rest = analysis.partition("Tensors of Subgraph#0")
    tensors = {
        number: (name, f"{shape.replace(', ', '×')} {kind.lower()}".strip())
        for number, name, shape, kind in _TENSOR.findall(rest.partition("Subgraph#1")[0])
    }
    return tuple(
        Layer(operator, *tensors.get(output, ("", ""))) for operator, output in _OPERATOR.findall(operators)
    )
