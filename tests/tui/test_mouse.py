import numpy as np
from textual import events

from tests.support import opened, write_build


async def test_tabs_rows_hints_and_dialogs_take_clicks(tmp_path):
    write_build(tmp_path, "first", 0, checkpoint="alpha", tps=10.0)
    write_build(tmp_path, "second", 1, checkpoint="beta", build_status="error")
    async with opened(tmp_path) as user:
        await user.click("f worse", offset=3)
        await user.sees("only failures")
        await user.click("? help")
        await user.sees("all commands")
        await user.pilot.click(offset=(0, 0))
        await user.loses("all commands")
        await user.click("Runs")
        await user.sees("Took")
        await user.click("alpha", times=2)
        await user.sees("Summary", "first")
        await user.click("esc back")
        await user.loses("Summary")


async def test_a_list_of_choices_can_be_worked_by_mouse_alone(tmp_path):
    write_build(tmp_path, "b")
    async with opened(tmp_path, size=(200, 30)) as user:
        await user.click("c columns")
        await user.sees("[x] TTFT")
        await user.click("[x] TTFT")
        await user.sees("[ ] TTFT")
        await user.pilot.click(offset=(0, 0))
        await user.loses("TTFT")


async def test_the_inspector_takes_clicks_and_the_wheel(tmp_path):
    np.save(tmp_path / "ramp.npy", np.arange(1000, 1400, dtype=np.float32).reshape(100, 4))
    async with opened(tmp_path) as user:
        await user.sees("100×4")
        await user.press("enter")
        await user.sees("[0, 0] = 1000")
        await user.click("1022")
        await user.sees("[5, 2] = 1022")
        user.app.post_message(events.MouseScrollDown(None, 10, 10, 0, 0, 0, False, False, False))
        await user.sees("[8, 2] = 1034")
