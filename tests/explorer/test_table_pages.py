"""The controls that say how a file is read."""

import io
import re
from importlib.resources import files
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from inlier_explorer import FieldExplorer, MultiViewExplorer, RegressionExplorer
from inlier_explorer.catalog import explorer_type
from inlier_explorer.pages.regression.dataset import make_dataset
from inlier_explorer.pages.tables import FIRST_SHEET
from inlier_explorer.protocol.events import Notice
from page_runs import play, upload

ROWS = "".join(f"{t},{t * t},{-t}\n" for t in range(20))


def data_of(page):
    return make_dataset(page.settings, page.own)


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


def test_another_sheet_brings_its_own_columns_and_survives_a_preset():
    book = workbook(one={"a": range(9), "b": range(9)}, two={"t": range(12), "level": 5.5})
    page = upload(RegressionExplorer(), book, "two.xlsx")
    assert page.received.choices["sheet"] == [FIRST_SHEET, "one", "two"]
    assert data_of(page).y_label == "b" and "sheet" not in page.settings.hidden()
    page.settings.sheet = "two"
    assert page.received.choices["y"] == ["t", "level"] and list(data_of(page).y) == [5.5] * 12
    page.settings.param.update(page.settings_type().values())
    page.settings.source = "own"
    assert page.settings.sheet == "two" and data_of(page).y_label == "level"
    upload(page, f"t,a,b\n{ROWS}".encode())
    assert "sheet" in page.settings.hidden() and len(data_of(page).y) == 20


def test_a_refused_file_stays_loaded_until_a_setting_mends_it():
    page = upload(RegressionExplorer(), f"時刻、秒,水位,b\n{ROWS}".encode("cp932"))
    with pytest.raises(ValueError, match=r"mine\.csv: .*“Encoding”"):
        data_of(page)
    page.settings.encoding = "cp932"
    assert data_of(page).y_label == "水位"


def test_the_header_line_renames_columns_and_a_missing_code_keeps_the_choice():
    page = upload(RegressionExplorer(), f"t,a,b\n{ROWS}20,1,-200\n21,1,-200\n".encode())
    page.settings.y = "b"
    assert "-200" in page.received.choices["missing"]
    page.settings.missing = "-200"
    assert list(data_of(page).y) == [-t for t in range(20)]
    page.settings.header = 3
    assert len(data_of(page).y) == 20 and page.settings.y in page.received.choices["y"]


@pytest.mark.parametrize("kind", [RegressionExplorer, FieldExplorer, MultiViewExplorer])
def test_no_preset_reaches_an_upload(kind):
    content = f"t,a,b\n{ROWS}".encode()
    plain = upload(kind(), content).settings
    in_effect = plain.values().keys() - plain.hidden()
    for preset in plain.presets.values():
        page = kind()
        page.settings.param.update(preset)
        values = upload(page, content).settings.values()
        assert {n: values[n] for n in in_effect} == {n: getattr(plain, n) for n in in_effect}


def test_the_next_file_keeps_the_columns_and_a_file_that_is_read_again_keeps_the_model():
    page = upload(RegressionExplorer(), f"t,a,b\n{ROWS}20,1,-200\n".encode())
    page.settings.param.update(y="b", likelihood="laplace", noise_std=2.0)
    page.settings.missing = "-200"
    assert (page.settings.likelihood, page.settings.noise_std) == ("laplace", 2.0)
    upload(page, f"t,a,b\n{ROWS}".encode(), "next.csv")
    assert (page.settings.y, page.settings.noise_std, page.settings.missing) == ("b", None, "")
    assert upload(page, f"t,c,b\n{ROWS}".encode()).settings.y == "c"


def test_choices_outlast_the_adding_and_removing_of_tables():
    def table(key, *more):
        rows = (f"s{t},n{t},{'xy'[t % 2]},{t / 7},{t * t / 3},{t % 5 / 2}" for t in range(20))
        return "\n".join([",".join([key, *more]), *rows]).encode()

    page = upload(MultiViewExplorer(), table("id", "name", "diet", "age", "a", "b"), "one.csv")
    mine = {"ignore": "age", "id_column": "name", "color_by": "a", "max_rank": 4, "noise": "hdp"}
    page.settings.param.update(mine)
    upload(page, table("id", "name", "diet", "c", "d", "e"), "two.csv")
    assert mine.items() <= page.settings.values().items()
    upload(page, b"\0\1", "broken.csv")
    page.load(page.loaded[:2])
    assert mine.items() <= page.settings.values().items()

    upload(page, table("id", "label", "diet", "f", "g", "h"), "three.csv")
    page.settings.id3 = "label"
    assert page.settings.for_each_table("id")[:3] == ["name", "name", "label"]
    page.load(page.loaded[1:])
    assert page.settings.for_each_table("id")[:2] == ["name", "label"]
    assert (page.settings.ignore, page.settings.max_rank) == ("", 4)


def test_routine_notes_are_told_from_those_to_act_on():
    values = np.random.default_rng(0).normal(size=(30, 6))
    values[3, 1] = np.nan
    page = MultiViewExplorer([pd.DataFrame(values[:, :3]).assign(diet="x"), values[:, 3:]])
    events = list(islice(page.run(page.settings, page.own), 8))
    routine = {e.text: e.routine for e in events if isinstance(e, Notice)}
    assert routine.pop("Rows were paired by their order, not by an id column.") is False
    assert len(routine) >= 2 and all(routine.values())


def test_flagged_readings_beyond_the_colour_bar_are_marked_and_counted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 1, (60, 2)), columns=["x", "y"])
    frame["v"] = frame.x + rng.normal(0, 0.01, 60)
    frame.loc[[3, 4, 5], "v"] = 999, 50, -99
    page = FieldExplorer(frame)
    last = play("field", page.own, **page.settings.values()).frames[-1].updates
    assert list(last["beyond"]["marker"]) == ["triangle", "triangle", "inverted_triangle"]
    assert last["readings"].text == "▼ 1 below the bar, down to -99. ▲ 2 above the bar, up to 999."


def test_a_date_and_a_time_are_joined():
    hours = pd.date_range("2024-03-01", periods=60, freq="h")
    text = "Date,Time,Temp\n" + "".join(f"{hour:%Y-%m-%d,%H:%M},{hour.hour}\n" for hour in hours)
    page = upload(RegressionExplorer(), text.encode())
    assert page.settings.x == "Date + Time"
    assert set(np.diff(data_of(page).x)) == {3600}


@pytest.mark.parametrize(
    ("route", "modules"),
    [
        ("regression", "regression groups series_fit"),
        ("multiview", "views view_layouts rows labels"),
        ("network", "network network_columns"),
    ],
)
def test_a_page_has_every_control_that_its_messages_name(route, modules):
    sources = [files("inlier_explorer.tables") / f"{name}.py" for name in modules.split()]
    sources.append(files("inlier_data") / "tables.py")
    named = re.findall(r"“([A-Z][\w ]+)”", "".join(path.read_text("utf-8") for path in sources))
    controls = explorer_type(route).settings_type.param.objects().values()
    assert named and set(named) <= {control.label for control in controls}
