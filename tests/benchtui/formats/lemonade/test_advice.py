import pytest

from benchtui.catalog.once import read_once
from benchtui.watch.roots import Root


@pytest.mark.parametrize(("name", "is_install"), [("lemonade", True), ("project", False)])
def test_an_install_is_known_before_it_has_settings(tmp_path, name, is_install):
    (tmp_path / name / "bin" / "llamacpp").mkdir(parents=True)
    _, advice = read_once([Root(str(tmp_path / name))])
    assert any("current lemonade" in text for text in advice) == is_install
