from textual.app import App

from widgets.bar import Hint, KeyHints


class Footed(App):
    def __init__(self):
        super().__init__()
        self.pressed = []
        keys = (
            ("a", "first"),
            ("[", "turn"),
            ("]", "turn"),
            ("z", "least wanted"),
            ("?", "help"),
            ("q", "quit"),
        )
        self.footer = KeyHints(
            lambda: [Hint(k, text, lambda k=k: self.pressed.append(k)) for k, text in keys]
        )

    def compose(self):
        yield self.footer


async def test_a_narrow_footer_drops_its_last_hints_and_a_click_runs_one():
    async with Footed().run_test(size=(40, 3)) as pilot:
        shown = pilot.app.footer.render().plain
        assert shown.rstrip() == "a first  [ ] turn  ? help  q quit"
        await pilot.click(offset=(shown.index("]") + 1, 2))
        await pilot.pause()
        assert pilot.app.pressed == ["]"]
