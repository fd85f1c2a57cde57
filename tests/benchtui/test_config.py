import itertools
import os
import subprocess
import sys
import tomllib

import pytest

from benchtui.config import save_view
from benchtui.errors import UsageError

TABLES = {
    "a": "[view.a]  # mine\nsort = 'x'\n",
    "f": "[format.f]\nfiles = ['*.log']\n",
    "b": "# about b\n[view.b]\nwide = true\nsort = 'y'\n",
    "c": "[format.f.columns]\nms = 'metric'\n",
}


@pytest.mark.parametrize("name", ["a", "b", "new one"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tables_in_any_order_take_a_view_and_keep_all_else(config, name, newline):
    for order in itertools.permutations(TABLES.values()):
        config.write_text(text := "\n".join(order).rstrip(), newline=newline)
        save_view(str(config), name, flags := {"paths": ["x"], "sort": "-tps"})
        wanted = tomllib.loads(text)
        wanted["view"][name] = flags
        assert tomllib.loads(saved := config.read_text()) == wanted
        assert "# mine" in saved and "# about b" in saved


@pytest.mark.parametrize(
    "text", ["view = { a = { wide = true } }\n", "[view]\na.wide = true\n", "view.a.wide = true"]
)
@pytest.mark.parametrize("name", ["a", "b"])
def test_other_spellings_of_a_view(config, text, name):
    config.write_text(text)
    save_view(str(config), name, {"sort": "x"})
    assert tomllib.loads(config.read_text())["view"] == {"a": {"wide": True}, name: {"sort": "x"}}


def test_apps_that_save_at_once_lose_nothing(config):
    code = (
        "import sys; from benchtui.config import save_view; print(flush=True); input()\n"
        "for n in range(15): save_view(sys.argv[1], f'{sys.argv[2]}{n}', {'wide': True})"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    apps = [subprocess.Popen([sys.executable, "-c", code, config, name], **pipes) for name in "abc"]
    for app in apps:
        app.stdout.readline()
    for app in apps:
        app.stdin.write(b"\n")
        app.stdin.flush()
    for app in apps:
        app.communicate()
    assert len(tomllib.loads(config.read_text())["view"]) == 45


def test_a_read_only_file_stays_as_it_is(config):
    config.write_text(TABLES["a"])
    config.chmod(0o444)
    with pytest.raises(UsageError, match="read-only"):
        save_view(str(config), "b", {"wide": True})
    assert (config.read_text(), os.listdir(config.parent)) == (TABLES["a"], [config.name])


def test_a_path_that_toml_cannot_hold_is_named(config):
    with pytest.raises(UsageError, match="not UTF-8"):
        save_view(str(config), "b", {"paths": [os.fsdecode(b"caf\xe9")]})
    assert not config.exists()
