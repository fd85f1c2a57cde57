"""A patch of Textual must not turn off in silence."""

import pytest
from textual import message_pump
from textual.drivers import linux_driver

from tui.textual_patches import patch_textual


@pytest.mark.parametrize(
    ("module", "name"), [(message_pump, "Timer"), (linux_driver, "getincrementaldecoder")]
)
def test_a_target_that_has_gone_is_an_error(monkeypatch, module, name):
    patch_textual()
    monkeypatch.delattr(module, name)
    with pytest.raises(RuntimeError, match=name):
        patch_textual()
