import os
import random
import shutil
import subprocess

import pytest

from tests.benchtui.formats.tools.reading import write
from tests.support import opened, write_build
from tui.shell_words import shell_line

ESCAPE = r"\u001b]0;title\u0007\u009b2J"
DEFINITION = f"""
[format.f]
files = ["*.json", "{ESCAPE}"]
records = "rows"
fields = {{ "host{ESCAPE}" = "host" }}
rename = {{ old = "new{ESCAPE}" }}
columns.date = "time"
columns.latency = {{ unit = "ms{ESCAPE}", better = "lower" }}
columns."new{ESCAPE}" = {{ unit = "{ESCAPE}", better = "higher" }}

[format.wrong]
files = "x"
"{ESCAPE}" = 1
"""


def has_controls(text):
    return not text.replace("\n", "").replace("\xa0", "").isprintable()


@pytest.fixture
def hostile(tmp_path):
    write(tmp_path / "benchtui.toml", DEFINITION)
    for day in range(1, 21):
        row = f'"date": "2025-01-{day:02}", "latency": {10 + day // 11 * 9}.{day}, "old": {day}.5, "rss{ESCAPE}": 1.5'
        rows = ", ".join(f'{{"model": "m", "batch": {batch}, {row}}}' for batch in (1, 2))
        write(tmp_path / f"{day}.json", f'{{"host": "h",\n"rows": [{rows}]}}')
    return tmp_path


async def test_nothing_that_a_definition_supplies_reaches_the_terminal_raw(hostile):
    async with opened(hostile, size=(160, 48)) as user:
        await user.sees("latency")
        for keys in (
            "w",
            "p",
            "p x",
            "i",
            "c",
            "v enter",
            "enter",
            "space j space d",
            "y",
            "5",
            "6",
            "6 enter enter",
        ):
            for key in keys.split():
                await user.press(key)
                assert not has_controls(user.text + user.app.clipboard), keys
            await user.press("escape", "escape", "1")
        await user.press("p")
        await user.sees(r"ms\x1b]0;title")


@pytest.mark.parametrize("kind", ["table", "markdown", "csv"])
def test_nor_a_commands_output(hostile, command, kind):
    for words in (["report"], ["history"], ["compare"], ["compare", hostile / "1.json"]):
        printed = command(*words, hostile, "--format", kind)
        assert printed.out and not has_controls((printed.out + printed.err).replace("\r\n", "\n"))


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
def test_a_copied_command_line_means_the_same_in_every_shell(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"no {shell}")
    rng, pieces = random.Random(0), [*"'\"\\$`*?~=%!#&;|<>(){}[] \n\t\x1bé", "a", "self", "\udce9", "\\\\"]
    words = ["", *("".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(200))]
    line = shell_line(["printf", "%s\\0", *words])
    assert not has_controls(line)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"}
    printed = subprocess.run([shell, "-c", line], capture_output=True, check=True, env=environment).stdout
    assert os.fsdecode(printed).split("\0")[:-1] == words


async def test_a_view_of_a_path_that_is_not_utf_8_is_copied(tmp_path):
    write_build(folder := tmp_path / os.fsdecode(b"caf\xe9"), "a")
    async with opened(folder) as user:
        await user.press("C")
        await user.sees("Copied the view")
        assert user.app.clipboard == f"benchtui '{tmp_path}/caf'\"$(printf '\\351')\" --merge"
