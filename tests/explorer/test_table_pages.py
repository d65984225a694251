"""The controls that say how a file is read."""

import io

import numpy as np
import pandas as pd
import pytest

from inlier_explorer import RegressionExplorer
from inlier_explorer.pages.regression.dataset import make_dataset
from inlier_explorer.pages.tables import FIRST_SHEET
from inlier_explorer.player.uploads import File

ROWS = "".join(f"{t},{t * t},{-t}\n" for t in range(20))


def upload(page, content, name="mine.csv"):
    added = page.upload.read([File(name, content)])
    page.load(page.upload.after_adding(page.loaded, added))
    return page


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


def test_a_date_and_a_time_are_joined():
    hours = pd.date_range("2024-03-01", periods=60, freq="h")
    text = "Date,Time,Temp\n" + "".join(f"{hour:%Y-%m-%d,%H:%M},{hour.hour}\n" for hour in hours)
    page = upload(RegressionExplorer(), text.encode())
    assert page.settings.x == "Date + Time"
    assert set(np.diff(data_of(page).x)) == {3600}
