"""The records in llama-bench's Markdown tables, under the names that its JSON has for them."""

import re
from collections import Counter, defaultdict
from typing import Any

from benchtui.formats.llama_bench.records import BenchCommand, Parsed
from benchtui.formats.parsing.logs import strip_decoration
from benchtui.formats.parsing.markdown import cells_of, is_cut, is_rule
from benchtui.units import parse_unit

_FIELDS = {
    "model": "model_type",
    "size": "model_size",
    "params": "model_n_params",
    "backend": "backends",
    "ngl": "n_gpu_layers",
    "threads": "n_threads",
    "sm": "split_mode",
    "nkvo": "no_kv_offload",
    "fa": "flash_attn",
    "mmap": "use_mmap",
    "dio": "use_direct_io",
    "lm": "load_mode",
    "embd": "embeddings",
    "nopo": "no_op_offload",
    "noh": "no_host",
    "dev": "devices",
    "ts": "tensor_split",
    "ot": "tensor_buft_overrides",
    "fitt": "fit_target",
    "fitc": "fit_min_ctx",
    "rpk": "repack",
    "mmq": "mul_mat_q",
}
# A table omits a setting that is at its default, and a sweep of it prints the default too. The two must pair.
_OMITTED = {"n_batch": 2048, "n_ubatch": 512, "type_k": "f16", "type_v": "f16"}
_FIRST_AUTO_BUILD = 9437
"""From this build on, `-ngl` and `-fa` default to -1."""
_MILLION_AND_BILLION = {"M": 1e6, "B": 1e9}
# It prints two decimals, and some builds take the decimal mark from the locale.
_NUMBER = r"(\d{1,15}(?:\.\d+|,\d\d)?|-?nan|inf)"
_QUANTITY = re.compile(rf"{_NUMBER} *([MG]iB|M|B)")
# The ± comes out as other signs where a console has changed its encoding.
_RATE = re.compile(rf"{_NUMBER}(?: *[^\d\s.,]{{1,4}} *{_NUMBER})?")
_TEST = re.compile(r"(?:pp ?(\d{1,9}))?\+?(?:tg ?(\d{1,9}))?(?: @ d(\d{1,9}))?")
_BUILD = re.compile(r"build: (\S+) \((\d{1,9})\)")
_DEVICE = re.compile(r"Device \d+: ([^,]+),|ggml_vulkan: \d+ = (.+?)(?: \([^()]*\))? \| ")
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)

_Fields = dict[str, Any]


def has_table(text: str) -> bool:
    return any(_headings(strip_decoration(line).strip()) for line in text.splitlines() if "t/s" in line)


def is_document(text: str) -> bool:
    """One heading may be a title."""
    return len(_HEADING.findall(text)) > 1


def from_markdown(text: str) -> Parsed:
    """A command for each table. Its `build:` line closes it, and stderr may be mixed in anywhere."""
    tables: list[list[_Fields]] = []
    bad_lines: dict[int, str] = {}
    builds: dict[int, _Fields] = {}
    headings: list[str] = []
    gpus: list[str] = []
    gpu_info = ""
    lines = [line.strip() for line in strip_decoration(text).replace("\xa0", " ").split("\n")]
    for number, line in enumerate(lines, 1):
        if found := _headings(line):
            headings, gpu_info, gpus = found, ", ".join(gpus), []
            tables.append([])
        elif device := _DEVICE.match(line):
            gpus.append(device[1] or device[2])
        elif headings and (build := _BUILD.fullmatch(line)):
            builds[len(tables) - 1], headings = {"build_commit": build[1], "build_number": build[2]}, []
        elif headings and line.startswith("|") and not is_rule(line):
            if number == len(lines) and is_cut(line, len(headings)):
                break
            try:
                tables[-1].append({**_record(line, headings), "gpu_info": gpu_info})
            except ValueError as error:
                bad_lines[number] = str(error)
    for table in tables:
        _name_models(table)
    commands = [
        BenchCommand(
            [_with_defaults(record | builds.get(at, {})) for record in table], is_closed=at in builds
        )
        for at, table in enumerate(tables)
    ]
    return commands, bad_lines


def _with_defaults(record: _Fields) -> _Fields:
    is_auto = record.get("n_gpu_layers") == "-1" or int(record.get("build_number", 0)) >= _FIRST_AUTO_BUILD
    return record | {k: v for k, v in (*_OMITTED.items(), ("flash_attn", -is_auto)) if k not in record}


def _headings(line: str) -> list[str]:
    """Empty unless it is llama-bench's header. Which settings it has depends on the command."""
    if not line.startswith("|") or "t/s" not in line:
        return []
    cells = [cell.lower() for cell in cells_of(line)]
    return cells if cells[0] == "model" and "backend" in cells and cells[-2:] == ["test", "t/s"] else []


def _record(line: str, headings: list[str]) -> _Fields:
    # A pattern under `ot` may hold bars, but has no spaces around them.
    cells = cells_of(line, bars_have_spaces=line.strip("|").count("|") >= len(headings))
    if len(cells) != len(headings):
        raise ValueError(f"it has {len(cells)} cells under {len(headings)} headings")
    record: _Fields = {_FIELDS.get(name, name): cell for name, cell in zip(headings, cells, strict=True)}
    test, rate = _TEST.fullmatch(record.pop("test")), _RATE.fullmatch(record.pop("t/s"))
    if test is None or not (test[1] or test[2]):
        raise ValueError(f"the test {cells[-2][:40]!r} is not one such as pp512 or tg128")
    if rate is None:
        raise ValueError("t/s is not a number")
    record |= {
        name: int(n or 0) for name, n in zip(("n_prompt", "n_gen", "n_depth"), test.groups(), strict=True)
    }
    # A deviation of 0.00 is one repetition, or too small to show.
    record |= {"avg_ts": _number(rate[1]), "stddev_ts": _number(rate[2] or "0") or None}
    record["model"] = record["model_type"], record.get("model_size")
    for name in ("model_size", "model_n_params"):
        record[name] = _quantity(record.get(name, ""))
    return record


def _quantity(text: str) -> float | None:
    """A size in bytes, or a number of parameters."""
    if found := _QUANTITY.fullmatch(text):
        scale = _MILLION_AND_BILLION.get(found[2]) or parse_unit(found[2]).size
        return round(_number(found[1]) * scale, 0)
    return None


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _name_models(table: list[_Fields]) -> None:
    """The table gives a model's type, not its file. Two of one type differ by size, or else by their order."""
    sizes: defaultdict[str, set[str]] = defaultdict(set)
    for kind, size in (record["model"] for record in table):
        sizes[kind].add(size)
    seen: Counter[object] = Counter()
    for record in table:
        setup = tuple(item for item in record.items() if item[0] not in ("avg_ts", "stddev_ts"))
        seen[setup] += 1
        kind, size = record["model"]
        name = f"{kind} ({size})" if len(sizes[kind]) > 1 else kind
        record["model"] = f"{name} #{seen[setup]}" if seen[setup] > 1 else name
