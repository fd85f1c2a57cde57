"""Open screens follow their files, and survive any keys while those change."""

import asyncio
import random
import shutil

import numpy as np
import pytest
from textual import events
from textual.notifications import Notification

from tests.samples import write_every_format
from tests.support import opened, write_build, write_junit
from tui.actions import ACTIONS


async def test_the_inspector_follows_a_file_that_is_overwritten_and_says_when_it_is_gone(tmp_path):
    for side in ("golden", "new"):
        (tmp_path / side).mkdir()
        np.save(tmp_path / side / "out.npy", np.full((2, 2), 1.25))
    async with opened(tmp_path / "golden", tmp_path / "new") as user:
        await user.sees("2×2")
        await user.press("d")
        await user.sees("No divergence")
        await user.press("enter")
        await user.sees("✓ match", "1.25")
        np.save(tmp_path / "new" / "out.npy", np.full((2, 2), -7.5))
        await user.sees("✗ diverged", "-7.5")
        (tmp_path / "new" / "out.npy").unlink()
        await user.sees("changed or gone")


async def test_the_running_log_moves_on_with_the_run(tmp_path):
    unfinished = {"build_status": "incomplete", "status__oga_bench": "not_started", "tps": ...}
    async with opened(tmp_path) as user:
        folder = write_build(tmp_path, "b", old=False, status__oga_load="incomplete", **unfinished).parent
        (folder / "log_oga-load.txt").write_text("loading weights\n")
        await user.sees("r log")
        await user.press("r")
        await user.sees("loading weights")
        (folder / "log_oga-bench.txt").write_text("out of memory\n")
        await user.sees("out of memory")


async def test_comparing_just_after_a_file_has_gone(tmp_path):
    paths = [write_junit(tmp_path / f"{n}.xml", {f"test{n}": "broke"}) for n in range(2)]
    async with opened(tmp_path) as user:
        await user.press("3")
        await user.sees("test0", "test1")
        stale = user.pane.sheet.view.frame
        paths[0].unlink()
        await user.until(lambda: len(user.app.main.state.snapshot.runs) == 1)
        user.pane.show(stale, when_empty="")
        user.app.main.action_compare()
        await user.sees("against")


async def test_paging_a_palette_that_has_only_just_opened(tmp_path):
    async with opened(tmp_path) as user:
        await user.press("ctrl+p")
        for key in ("pagedown", "pagedown", "pageup", "escape") * 3 + ("ctrl+p", "pageup"):
            user.app.post_message(events.Key(key, None))
        await user.sees("Type to search")


async def test_a_notice_that_expires_while_it_is_put_on_screen(tmp_path, monkeypatch):
    write_build(tmp_path, "one")
    monkeypatch.setattr(Notification, "has_expired", False)
    async with opened(tmp_path) as user:
        user.app.notify("Too late", timeout=-0.001)
        await user.press("?")
        await user.sees("Help")
        await user.loses("Too late")


async def test_a_timer_that_is_overdue_when_it_starts_still_fires(tmp_path):
    fired = []
    async with opened(tmp_path) as user:
        user.app.set_timer(1e-9, lambda: fired.append(True))
        await user.until(lambda: fired)


@pytest.mark.parametrize("seed", range(3))
async def test_random_keys_while_files_change(tmp_path, monkeypatch, config, seed):
    rng, watched = random.Random(seed), tmp_path / "watched"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    files = write_every_format(watched)
    keys = [
        key
        for action in ACTIONS
        if action.name not in ("quit", "suspend_process")
        for key in action.keys.split()
    ]
    keys += ["enter", "escape", "down", "pagedown", "pageup", "right", "ctrl+p"] * 4
    async with opened(watched, size=rng.choice([(80, 24), (160, 48)])) as user:
        for _ in range(70):
            name, content = rng.choice([*files.items()])
            if rng.random() < 0.1:
                shutil.rmtree(
                    (watched / name).parent if "/" in name else tmp_path / "none", ignore_errors=True
                )
            else:
                (watched / name).parent.mkdir(parents=True, exist_ok=True)
                (watched / name).write_bytes(content[: rng.choice([0, len(content) // 2, len(content)])])
            # In a burst, as over a slow link.
            for key in rng.choices(keys, k=4):
                await user.app._press_keys([key]) if rng.random() < 0.3 else user.app.simulate_key(key)
            await asyncio.sleep(0)
        await user.press("escape")
        assert user.app.return_code in (None, 0)


async def test_a_definition_edited_from_lower_to_higher_turns_the_verdicts_round(tmp_path):
    def define(better):
        columns = f'name = "identity"\nday = "time"\nlevel = {{ better = "{better}" }}'
        (tmp_path / "benchtui.toml").write_text(f"[format.t]\nfiles = '*.csv'\n[format.t.columns]\n{columns}")

    levels = [100 + day % 3 for day in range(8)] + [150 + day % 3 for day in range(8)]
    rows = [f"step,2025-03-{day + 1:02},{level}" for day, level in enumerate(levels)]
    (tmp_path / "a.csv").write_text("\n".join(["name,day,level", *rows, ""]))
    define("lower")
    async with opened(tmp_path, size=(120, 30)) as user:
        await user.sees("+49% worse", "History 1 worse")
        define("higher")
        await user.sees("+49% better")
        await user.loses("History 1 worse")
