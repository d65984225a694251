"""What holds for every page."""

import re
from pathlib import Path

import param
import pytest

import inlier_explorer
from inlier_explorer.catalog import PAGES, explorer_type
from inlier_explorer.lessons.format import bundled_lessons
from inlier_explorer.player.controls import describe_controls
from inlier_explorer.player.settings import FILES
from inlier_explorer.protocol.events import Facts, Frame

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("route", PAGES)
def test_a_page_is_exported_and_has_a_launcher_and_a_lesson(route):
    assert getattr(inlier_explorer, PAGES[route].class_name).route == route
    assert f'launch("{route}")' in (ROOT / "apps" / f"{route}.py").read_text()
    assert bundled_lessons(route)


@pytest.mark.parametrize("route", PAGES)
def test_every_setting_has_a_control_with_help_and_limits(route):
    page = explorer_type(route)
    groups = describe_controls(page.settings_type, page.upload)
    controls = {control["name"]: control for group in groups for control in group["controls"]}
    assert set(controls) == {*page.settings_type().values(), *([FILES] if page.upload else [])}
    assert all(15 < len(control["help"]) < 140 for control in controls.values())
    for parameter in page.settings_type.param.objects().values():
        assert not isinstance(parameter, param.Number) or None not in parameter.bounds
    for preset in page.settings_type.presets.values():
        assert preset.items() <= page(**preset).settings.values().items()


def test_the_manuals_example_page_runs():
    namespace = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)[1],
        namespace,
    )
    page = namespace["AverageExplorer"]
    scene, *events = page.run(page(count=7).settings, None)
    assert [plot.name for plot in scene.build()] == ["mean"]
    assert sum(isinstance(event, Frame) for event in events) == 7 and isinstance(events[-1], Facts)
