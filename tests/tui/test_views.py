"""Views that last, and tables for a terminal or a pull request."""

import shlex
import sys
import tomllib

import pytest

from benchtui.config import save_view
from benchtui.errors import UsageError
from benchtui.query.completion import complete
from tests.nights import write_night
from tests.support import opened, read, write_build
from tui.cli.arguments import parse
from tui.cli.request import settings_from

# Every key that the first release with views could store. It must open for good.
STORED = """\
[view.nightly]
paths = ["lab={folder}"]
tab = "results"
table = "lemonade-bench"
filter = "scenario:chat"
only-faults = false
latest = true
sort = "-tps"
merge = true
group = "model"
columns = "fork_id,tps"
wide = true
baseline = "previous"
threshold = 2.5
tick-rate = 1000.0

[view.forks]
paths = ["{folder}"]
pivot = "fork_id"
"""


@pytest.fixture
def nightly(tmp_path):
    for night in range(2):
        write_night(tmp_path, night, {"chat": 100 - 50 * night, "code": 7}, fork="A")
        write_night(tmp_path, night, {"chat": 200, "code": 7}, fork="B")
    return tmp_path


def test_a_stored_view_keeps_opening_and_a_typed_flag_wins(command, config, nightly):
    config.write_text(STORED.format(folder=nightly))
    assert command("report", "--view", "nightly", "--format", "csv").out == "fork_id,tps\nB,200.0\nA,50.0\n"
    assert command(
        "report", "--view", "nightly", "--format", "csv", "--sort", "tps", "--filter", "code"
    ).out.endswith(",7.0\n")
    (chat, _) = sorted(
        command("report", "--view", "forks", "--format", "json").json["pivot"],
        key=lambda row: row["scenario"],
    )
    assert (chat["A"], chat["B"], chat["B_ratio"]) == (50, 200, 4)
    assert command("report", "--view", "nightly", "--no-config").status == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[view.a]\nsrot = 'x'", "view.a.srot: no flag"),
        ("[view.a]\nthreshold = 'x'", "view.a.threshold"),
        ("[view", "line 1"),
        ("[view.b]", "there are b"),
    ],
)
def test_a_wrong_view_is_named(command, config, text, said):
    config.write_text(text + "\n")
    printed = command("report", "--view", "a")
    assert (printed.status, said in printed.err) == (2, True)


def test_saving_keeps_all_else_and_never_spoils_the_file(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "config.toml"
    before = "# mine\n[view.a]\nsort = 'x'  # why\nfilter = 'old'\n\n[format.f]  # kept\nfiles = ['*.log']\n"
    real.write_text(before)
    link.symlink_to(real)
    save_view(str(link), "a", {"sort": "x"})
    save_view(str(link), "new one", {"paths": ["~/x"], "filter": 'a "b c"'})
    assert all(line in real.read_text() for line in before.splitlines() if "old" not in line)
    assert tomllib.loads(link.read_text())["view"] == {
        "a": {"sort": "x"},
        "new one": {"paths": ["~/x"], "filter": 'a "b c"'},
    }
    real.write_text("[broken")
    with pytest.raises(UsageError):
        save_view(str(link), "a", {})
    assert (real.read_text(), link.is_symlink(), [*tmp_path.glob("*.tmp")]) == ("[broken", True, [])


async def test_a_view_is_saved_copied_and_opened_again(config, nightly):
    async with opened(nightly) as user:
        await user.press("/", *"scen", "tab", *"ch", "tab", "enter", "s", "t", "C")
        copied = settings_from(parse(shlex.split(user.app.clipboard)[1:]))
        assert (copied.filter, copied.sort, copied.latest) == ("scenario:chat", (("tps", True),), True)
        await user.press("S", *"mine", "enter")
        await user.sees("--view mine")
        assert settings_from(parse(["--view", "mine"])) == copied
        await user.press("escape", "t", "2")
        await user.press("ctrl+p", *"view mine", "enter")
        await user.sees("/ scenario:chat", "latest of each series", "Tokens/s▼")
        await user.press("escape", "/", "up", "enter")
        await user.sees("/ scenario:chat")


async def test_a_view_of_other_paths_starts_the_app_again(config, nightly):
    config.write_text('[view.far]\npaths = ["elsewhere"]\n')
    async with opened(nightly) as user:
        await user.press("ctrl+p", *"view far", "enter")
        await user.until(lambda: user.app.return_value)
    assert user.app.return_value.paths == ["elsewhere"]


async def test_a_view_may_open_on_a_pivot(nightly):
    async with opened(nightly, settings=settings_from(parse(["--pivot", "fork"]))) as user:
        await user.sees("Tokens/s by Fork", "4.00")
        await user.press("C")
        assert "--pivot=fork_id" in user.app.clipboard


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("tp", "tps"),
        ("x -fo", "x -fork_id:"),
        ("scenario:co", "scenario:code"),
        ("scenario:code,c", "scenario:code,chat"),
        ("zz", None),
        ("", None),
    ],
)
def test_names_and_values_complete(nightly, typed, completed):
    assert complete(read(nightly).results["lemonade-bench"], typed) == completed


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_printed_table_fits_the_terminal(command, tmp_path, monkeypatch, width):
    write_build(tmp_path, "a", checkpoint="lab/" + "long-name-" * 6)
    write_build(
        tmp_path,
        "b",
        1,
        build_status="error",
        error_log="RuntimeError: " + "why " * 40,
        tps=...,
        seconds_to_first_token=...,
    )
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    printed = command("report", tmp_path).out
    assert max(map(len, printed.splitlines())) <= width
    assert all(text in printed for text in ("20.0", "RuntimeError", "No room for"))


def test_markdown_has_the_baselines_figure_and_the_versions_and_says_once_what_is_shared(command, nightly):
    printed = command("report", nightly, "--perf", "--latest", "--filter", "chat", "--format", "markdown").out
    assert printed.count("llamacpp/rocm") == printed.count("b0 → b1") == 1
    assert "| 50.0 | 100.0 | -50% worse |" in printed


async def test_an_unread_text_file_is_named_and_can_be_followed(tmp_path):
    (tmp_path / "train.log").write_text("starting up\n")
    async with opened(tmp_path) as user:
        await user.sees("train.log", "benchtui describe")
        await user.press("5", "enter")
        with (tmp_path / "train.log").open("a") as log:
            log.write("still going\n")
        await user.sees("still going", "following")


def test_repeats_show_their_mean_and_deviation(command, tmp_path):
    (tmp_path / "a.log").write_text("".join(f"model=m iter={n} latency_ms={n + 4}.0\n" for n in range(3)))
    assert command("report", tmp_path / "a.log", "--perf").out.count("5.00 ±1.0") == 3
    assert command("report", tmp_path / "a.log", "--perf", "--latest").out.count("5.00 ±1.0") == 1
