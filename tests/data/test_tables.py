import csv
import gzip
import io
import pickle
import re
import tracemalloc
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from inlier_data.downloads import guard_note, zip_bytes
from inlier_data.parsing.workbook import sheet_names
from inlier_data.tables import MAX_TABLE_BYTES, Table, read_table

NAN = np.nan


def read(text, **options):
    return read_table(text.encode(), "data.csv", **options)


def column(cells, separator="\t", **options):
    lines = [f"{row}{separator}{cell}" for row, cell in enumerate(cells)]
    return read("\n".join([f"n{separator}v", *lines]), **options).numbers("v")


def moment(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def workbook(edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


BODY = "1,2.5\n2,-3.25\n3,1200\n"
SAME_TABLE = {
    "clean": "x,y\n" + BODY,
    "byte-order mark and CRLF": "\ufeff" + ("x,y\n" + BODY).replace("\n", "\r\n"),
    "old Mac": ("x,y\n" + BODY).replace("\n", "\r"),
    "capitals, spaces and units": " X , Y (kg)\n1, 2.5\n2, -3.25\n3, 1200",
    "tabs": ("x,y\n" + BODY).replace(",", "\t"),
    "German": "sep=;\nx;y\n1;2,5\n2;-3,25\n3;1.200\n",
    "French": "x;y\n1;2,5\n2;−3,25\n3;1\u202f200\n",
    "Swiss": "x;y\n1;2.5\n2;-3.25\n3;1'200\n",
    "quoted decimal commas": 'x,y\n1,"2,5"\n2,"-3,25"\n3,1200\n',
    "accounts": 'x,y\n1,$2.50\n2,($3.25)\n3,"$1,200.00"\nTotal,"$1,199.25"\n',
    "aligned with spaces": "# star 7, blue\n# x   y\n 1   2.5\n 2  -3.25\n 3   1200\n",
    "title": "Results, May 2024; draft\n\nx,y\n" + BODY,
    "title with commas": "Light curve, blue band, field 1\n\nx,y (mag)\n" + BODY,
    "padded title": "Results,\n,\nx,y\n" + BODY + ",\n,\n",
    "export details": "Site,North\nLatitude,52.1\nExported,2024-01-31\n\nx,y\n" + BODY,
    "units": "x,y\ns,kg\n" + BODY,
    "dashes for units": "x,y\n-,-\n" + BODY,
    "groups": "Run 1,Run 1\nx,y\n" + BODY,
    "blank rows": "\n\nx,y\n\n1,2.5\n  \n2,-3.25\n3,1200\n\n",
    "joined files": "x,y\n1,2.5\nx,y\n2,-3.25\n3,1200\n",
    "footnote": "x,y\n" + BODY + "Source: our lab,\n",
    "trailing separators": "x,y,\n1,2.5,\n2,-3.25,\n3,1200,\n",
    "empty first column": ",x,y\n,1,2.5\n,2,-3.25\n,3,1200\n",
    "code fence": "```csv\nx,y\n" + BODY + "```\n",
    "padded with NUL": "x,y\n1,2.5\n\0\0\0\n2,-3.25\n3,1200\n",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_and_writes_the_same_however_it_was_saved(text):
    table = read(text)
    assert_array_equal(table.numbers("x").values, [1, 2, 3])
    assert_array_equal(table.numbers("y").values, [2.5, -3.25, 1200])
    if "$" not in text:
        assert table.to_csv(fitted=table.columns).split("\n", 1)[1] == BODY


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ["column 1", "column 2"], 3),
        ("A title\n" + BODY, ["column 1", "column 2"], 3),
        ("1,5;2,5\n2,5;3,5\n", ["column 1", "column 2"], 2),
        ("a,1.5\nb,2.5\n", ["column 1", "column 2"], 2),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column 1", "column 2", "column 3"], 3),
        ("0,1,2\n.5,.1,.3\n.2,.9,.4\n", ["0", "1", "2"], 2),
        (",0,1\n0,.5,.1\n1,.2,.9\n", ["column 1", "0", "1"], 2),
        ("land,1990,2000,2010\nA,5,1,3\nB,2,9,4\n", ["land", "1990", "2000", "2010"], 2),
        ("land,1990,2005\nA,5,1\nB,2,9\n", ["land", "1990", "2005"], 2),
        ("id,400,412.5,431\n1,5,1,3\n2,2,9,4\n", ["id", "400", "412.5", "431"], 2),
        ("land,2024-01-01,2024-02-01\nA,5,1\nB,2,9\n", ["land", "2024-01-01", "2024-02-01"], 2),
        ("a\tb\nr1\t1\t2\nr2\t3\t4\n", ["column 1", "a", "b"], 2),
        ("y,y,\n1,2,3\n2,3,5\n", ["y", "y (2)", "column 3"], 2),
        ("Rows,2\n\nname,v\na,1\nb,2\n", ["name", "v"], 2),
        ("x,y\n1,ERR\n2,3\n3,4\n4,5\n", ["x", "y"], 4),
        ("n,x,y\nAnn,ERR,OFF\nb,3,1\nc,4,2\nd,5,1\nNew York,,\n", ["n", "x", "y"], 5),
        ("name,y\nAnn,1\nBo,ERR\nCy,3\nDi,4\nEd,5\n", ["name", "y"], 5),
        ("1,ERR\n2,3\n3,4\n4,5\n", ["column 1", "column 2"], 4),
        ("0,1,t\n.5,.1,2024-01-01\n.2,.9,2024-01-02\n", ["0", "1", "t"], 2),
        ("x,y,tags\n1,2,a;b\n2,3,c;d\n", ["x", "y", "tags"], 2),
        ("a;b;c;v\np;q;r;1,5\ns;t;u;2,5\n", ["a", "b", "c", "v"], 2),
        ("x,y,note\n1,2\n2,3,odd\n3,4\n", ["x", "y", "note"], 3),
        ("time\n2024-01-01 10:00\n2024-01-02 10:00\n", ["time"], 2),
        ("x\n1.5\n", ["x"], 1),
        ("Light curve, blue band, field 1\nphase,mag\n" + BODY, ["phase", "mag"], 3),
        ("Light curve, blue band\nphase,mag\n" + BODY, ["phase", "mag"], 3),
        ("Light curve,blue band\n\nphase,mag\n" + BODY, ["phase", "mag"], 3),
        ("x,y\n\ns,kg\n\n1,2\n\n3,4\n", ["x", "y"], 2),
        ("x,y,note\n" + '1,0.5,"a\nb; 3\nc; 4"\n' * 9, ["x", "y", "note"], 9),
    ],
)
def test_the_header_is_told_from_the_data(text, names, rows):
    table = read(text)
    assert (table.columns, len(table)) == (names, rows)


def test_the_header_can_be_given():
    text = "0,1,2\n5,1,3\n2,9,4\n"
    assert "“Header line” to 0" in read(text).notes[0]
    assert len(read(text, header=0)) == 3
    assert read(text, header=2).columns == ["5", "1", "3"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "12.5"], [1234, 12.5]),
        (["1,234", "12,5"], [1.234, 12.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["12,34,567.5", "1e-3", "+2", "3.5-", "１２．５"], [1234567.5, 0.001, 2, -3.5, 12.5]),
        (["12 %", "13.5%", "14%", "0.5"], [12, 13.5, 14, NAN]),
        (["1 kg", "2 kg", "3", "400 g"], [1, 2, 3, NAN]),
        (["5 k", "7 k", "800"], [5, 7, NAN]),
        (["NA", "", "#DIV/0!", "-", "1", "-9999"], [NAN, NAN, NAN, NAN, 1, -9999]),
        (["1.5", "2.5", "3,5", "4.5"], [1.5, 2.5, NAN, 4.5]),
        (["12345678", "23456789"], [12345678, 23456789]),
    ],
)
def test_numbers_in_any_spelling(cells, values):
    assert_array_equal(column(cells).values, values)


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_a_number_with_two_readings_asks_for_the_decimal_mark(cell, point, comma):
    with pytest.raises(ValueError, match=f"line 3: '{cell}' in column 'v'.*Decimal mark"):
        column(["7", cell], ";")
    assert column(["7", cell], ";", decimal="point").values[1] == point
    assert column(["7", cell], ";", decimal="comma").values[1] == comma


def test_another_column_settles_the_decimal_mark():
    assert read("a;b\n0,5;1.234\n").numbers("b").values == 1234
    assert read("a;b\n0.5;1.234\n").numbers("b").values == 1.234


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y"],
        *["%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%A, %B %d, %Y", "%d%b%Y", "%G-W%V-%u"],
        *["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M %p", "%Y%m%d%H%M"],
        *["%Y%m%dT%H%M%S", "%d.%m.%Y, %H:%M", "%a, %d %b %Y %H:%M:%S GMT", "%Y年%m月%d日"],
        *["%H:%M %d/%m/%Y", "%a %b %d %H:%M:%S %Y", "%d %b %Y %H%M", "%d%b%Y:%H:%M:%S"],
        *["%d/%b/%Y:%H:%M:%S +0000", "%d.%m.%Y %H.%M", "%d/%m/%Y %Hh%M", "%B %d, %Y at %I:%M %p"],
        *["%Y-%m-%d %H%M%S", "%dth of %B %Y", "%Y %b %d", "%b %d '%y", "%I:%M %p %a %d %b %Y"],
    ],
)
def test_dates_in_any_spelling(spelling):
    has_time = "%M" in spelling
    start = pd.Timestamp("2024-01-09 00:30" if has_time else "2024-01-09", tz="UTC")
    stamps = pd.date_range(start, periods=30, freq="31h" if has_time else "2D")
    found = column(stamps.strftime(spelling))
    assert found.is_date
    assert_array_equal(found.values, [stamp.timestamp() for stamp in stamps])


@pytest.mark.parametrize("cell", ["1958-04", "4/1958", "Apr 1958", "1958Q2", "Q2 1958", "19580401"])
def test_a_period_is_its_first_day(cell):
    assert column([cell]).values == moment(1958, 4, 1)


def test_two_digit_years_get_a_note():
    for cell in ("Jan-24", "01.01.24"):
        found = column([cell])
        assert found.values == moment(2024, 1, 1)
        assert "1969 to 2068" in found.notes[0]


def test_time_zones_are_turned_into_utc():
    clocks = ["12:00Z", "13:00+01:00", "06:30 -0530", "08:00 EDT", "14:00 UTC+2", "12:00"]
    found = column([f"2024-03-31 {clock}" for clock in clocks])
    assert_array_equal(found.values, moment(2024, 3, 31, 12))


def test_a_date_with_two_readings_asks_for_the_order():
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(ValueError, match=r"line 3: '01/02/2024'.*2024-02-01.*dmy.*2024-01-02"):
        column(cells)
    assert column(cells, date_order="dmy").values[1] == moment(2024, 2, 1)
    assert column(cells, date_order="mdy").values[1] == moment(2024, 1, 2)
    with pytest.raises(ValueError, match=r"line 4: '01/15/2024'.*another order"):
        column(["13/01/2024", "14/01/2024", "01/15/2024"])


def test_a_few_unreadable_cells_are_reported_and_many_are_refused():
    found = column(["1", "<0.1", "3", "4"])
    assert_array_equal(found.values, [1, NAN, 3, 4])
    assert "line 3: '<0.1'" in found.notes[0]
    with pytest.raises(ValueError, match="line 2: 'low' in column 'v' is not a number"):
        column(["low", "high", "3"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"x,y\n", "no rows"),
        (b"x,y\n1,5,2,5\n2,5,3,5\n", "line 2 has 4 cells"),
        ("x,高さ\n1,2\n".encode("shift_jis"), "Encoding"),
        (gzip.compress(b"x,y\n1,2\n", mtime=0)[:-9], "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0", r"\.xlsx"),
    ],
)
def test_a_bad_file_gets_a_message_with_its_cause(content, message):
    with pytest.raises(ValueError, match=f"data.csv.*{message}"):
        read_table(content, "data.csv")


def test_files_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="50 MB"):
        read_table(bytes(MAX_TABLE_BYTES + 1), "big.csv")
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read_table(gzip.compress(bytes(2**21)), "big.csv.gz", max_bytes=2**20)
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ZZ100000"] = 1
    book.save(out)
    with pytest.raises(ValueError, match="ZZ100000"):
        read_table(out.getvalue(), "stray.xlsx")


def test_a_wrong_name_lists_the_real_ones():
    with pytest.raises(ValueError, match=r"no column 'z'\. Its columns are 'x', 'y'"):
        read("x,y\n" + BODY).find("z")


def test_a_workbook_is_read_past_its_cover_sheet_and_title():
    rows = [[datetime(2024, 1, day, 6), 1.234 * day] for day in (1, 2, 3)]
    content = workbook(About=[["Read me"]], Data=[["Title"], [], ["t", "v"], *rows], B=[["b"], [1]])
    for options in ({}, {"decimal": "comma"}):
        table = read_table(content, "book.xlsx", **options)
        assert_allclose(table.numbers("v").values, [1.234, 2.468, 3.702])
    assert table.numbers("t").values[0] == moment(2024, 1, 1, 6)
    assert table.where(0) == "line 4"
    assert read_table(content, "book.xlsx", sheet="b").columns == ["b"]


def test_a_data_frame_keeps_its_dates_gaps_and_index():
    index = pd.date_range("2024-06-01 02:00", periods=2, tz="Europe/Berlin", name="t")
    frame = pd.DataFrame({0: pd.array([1, None], "Int64"), "s": ["1,5", None], "w": "a"}, index)
    table = pickle.loads(pickle.dumps(Table.from_frame(frame)))
    assert table.usable_columns() == ["t", "0", "s"]
    assert table.numbers("t").values[0] == moment(2024, 6, 1)
    assert_array_equal(table.numbers("0").values, [1, NAN])
    assert_array_equal(table.numbers("s").values, [1.5, NAN])


def test_exported_text_stays_text_and_numbers_stay_numbers():
    table = read("id;=name;v;fitted\n007;=1+1;-1,5;1\n008;@x, y;+2;2\n009;-a;-1e-3;3\n")
    rows = list(csv.reader(io.StringIO(table.to_csv({"fitted": np.array([-0.5, NAN, 1])}, ["v"]))))
    assert rows == [
        ["id", "'=name", "v", "fitted (2)", "fitted"],
        ["007", "'=1+1", "-1.5", "1", "-0.5"],
        ["008", "'@x, y", "+2", "2", ""],
        ["009", "'-a", "-1e-3", "3", "1.0"],
    ]


CODES = st.sampled_from(["3.10", "1E2", "007", "n/a", "1,5", "1.234", "average", "", " 2", "NA"])
WORDS = st.text('ab1 ,;|."°é\n', max_size=12)


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    rows=st.lists(st.tuples(CODES, CODES | WORDS, st.floats(-1e9, 1e9)), min_size=3, max_size=20),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_every_cell_comes_back_as_it_was_written(rows, separator, encoding, quoting):
    written = [["x", "code", "note", "y"]]
    written += [[str(x), code, note, f"{y:.4f}"] for x, (code, note, y) in enumerate(rows)]
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting).writerows(written)
    table = read_table(out.getvalue().encode(encoding), "data.csv")
    assert_array_equal(table.numbers("y").values, [float(row[3]) for row in written[1:]])
    text = table.to_csv(fitted=["x", "y"]).encode().decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text))) == written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["€", "°C", "µg/m³", "Köln", "±"])
def test_accents_survive_and_a_download_is_marked_for_excel(encoding, word):
    text = f"x,{word}\n1,2\n"
    table = read_table(gzip.compress(text.encode(encoding)), "data.csv.gz")
    assert table.to_csv().encode() == text.encode("utf-8-sig")


def test_cells_longer_than_any_in_the_first_rows_are_whole():
    cells = ["0"] * 400 + ["0.123456789012345678", "é" * 150]
    for count in (401, 402):
        table = read("n,v\n" + "".join(f"1,{cell}\n" for cell in cells[:count]))
        assert list(table.cells["v"]) == cells[:count]
        assert table.where(400) == "line 402"


def test_an_impossible_date_among_thousands_is_reported():
    cells = ["2024-02-28 23:59:59.25"] * 2000 + ["2024-02-30 00:00:00.00"]
    found = column(cells)
    assert_array_equal(found.values, [moment(2024, 2, 28, 23, 59, 59, 250_000)] * 2000 + [NAN])
    assert "line 2002" in found.notes[0]


@pytest.mark.parametrize(
    ("labels", "rows"),
    [
        ("good average poor average average", 5),
        ("good good poor average average", 5),
        ("good good poor poor average", 5),
        ("CA NY TX SD", 4),
        ("Rex Bella Max", 3),
        ("s1 s2 s3 Mean SD n", 3),
        ("1 2 3 min max", 3),
        ("a a b b Total", 4),
    ],
)
def test_summary_rows_are_told_from_labels_that_resemble_them(labels, rows):
    lines = labels.split()
    table = read("label,v\n" + "".join(f"{label},{v}.5\n" for v, label in enumerate(lines)))
    assert len(table) == rows
    assert any("Skipped" in note for note in table.notes) == (rows < len(lines))


@pytest.mark.parametrize(
    "notes", [["ok", '"', "ok", '"', "ok"], ["ok", '"', '"', '"', '"'], ['"Big" tree', 'a 5" pipe']]
)
def test_a_stray_quote_swallows_no_row(notes):
    table = read("t,note,y\n" + "".join(f"{t},{note},{t}.5\n" for t, note in enumerate(notes)))
    assert list(table.cells["note"]) == notes
    assert_array_equal(table.numbers("y").values, np.arange(len(notes)) + 0.5)
    assert "stray quote" in table.notes[0]


def test_missing_codes_match_by_value_or_by_word():
    found = column(["1,5", "-200", "-200,0", "nd", "ND", "2"], missing=("-200", "ND"))
    assert_array_equal(found.values, [1.5, NAN, NAN, NAN, NAN, 2])
    assert not found.notes


def test_a_typed_number_is_never_parsed_again():
    cells = [1.234, "1,5", 3.456, "2,25"]
    content = workbook(Data=[["x", "y"], *enumerate(cells)])
    for table in read_table(content, "a.xlsx"), Table.from_frame(pd.DataFrame({"y": cells})):
        table = pickle.loads(pickle.dumps(table))
        assert_array_equal(table.numbers("y").values, [1.234, 1.5, 3.456, 2.25])


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm"])
def test_durations_go_past_a_day(number_format):
    def edit(book):
        for cell in book["Data"]["A"][1:]:
            cell.number_format = number_format

    hours = np.arange(0, 60, 6)
    content = workbook(edit, Data=[["t", "y"], *([hour / 24, 1] for hour in hours)])
    table = read_table(content, "a.xlsx")
    assert_array_equal(table.numbers("t").values, 3600 * hours)
    assert table.cells["t"][5] == "30:00:00"
    assert_array_equal(column([timedelta(hours=26), "-1:30"]).values, [26 * 3600, -5400])


def test_a_hidden_sheet_loses_and_a_far_formatted_cell_does_no_harm():
    def edit(book):
        book["Old"].sheet_state = "hidden"
        book["New"]["ZZ1000000"].number_format = "0.00"

    content = workbook(edit, Old=[["old"], [1], [2], [3]], New=[["new"], [4], [5], [6]])
    assert sheet_names(content) == ["New", "Old"]
    assert read_table(content, "a.xlsx").columns == ["new"]
    assert read_table(content, "a.xlsx", sheet="old").columns == ["old"]


def test_a_long_column_holds_the_very_floats_that_python_reads():
    rng = np.random.default_rng(0)
    sizes, places = 10.0 ** rng.integers(-3, 12, 3000), rng.integers(0, 9, 3000)
    cells = [f"{v:.{n}f}" for v, n in zip(rng.normal(0, sizes), places, strict=True)]
    cells = ["1", *cells, "-.5", "5.", "+2", "1e-3", "007", "9007199254740993", "0." + "1" * 30]
    for odd, value in (("1", 1), ("1.2.3", np.nan), ("-", np.nan), (".", np.nan), ("1-2", np.nan)):
        text = "x,y\n" + "".join(f"{x},{cell}\n" for x, cell in enumerate([*cells, odd]))
        values = read_table(text.encode(), "long.csv").numbers("y").values
        assert_array_equal(values, [*map(float, cells), value])


@pytest.mark.parametrize("note", ["ok", '"a, b"'])
def test_an_odd_line_far_below_the_head_is_not_taken_for_a_row(note):
    rows = [f"{x},{x % 7},{note}\n" for x in range(800)]

    def with_line(line):
        return read_table("".join(["x,y,note\n", *rows[:700], line, *rows[700:]]).encode(), "t.csv")

    for line in ("Logger restarted\n", "\n"):
        table = with_line(line)
        assert table.numbers("x").values.tolist() == [*range(800)]
        assert table.where(700) == "line 703"
    with pytest.raises(ValueError, match="line 702 has 4 cells"):
        with_line("1,2,3,4\n")


def test_a_gzip_past_the_limit_is_refused_without_being_held():
    content = gzip.compress(bytes(2**20)) * 40
    tracemalloc.start()
    with pytest.raises(ValueError, match="limit of 32 MB"):
        read_table(content, "big.csv.gz", max_bytes=32 * 2**20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


@pytest.mark.parametrize(
    "spelling",
    [
        *["%b %d %Y %I %p", "%b %d, %Y, %I%p", "%I %p %d %b %Y", "%m/%d/%Y %I %p", "%Y-%m-%d %H"],
        *["%Y-%m-%dT%H", "%d-%b-%y %H", "%d %b %Y %Hh", "%Y%m%d%H", "%d %b %Y %H00 UTC"],
    ],
)
def test_an_hour_without_minutes_is_kept(spelling):
    stamps = pd.date_range("2024-01-09", periods=30, freq="31h", tz="UTC")
    assert_array_equal(column(stamps.strftime(spelling)).values, [s.timestamp() for s in stamps])


@pytest.mark.parametrize("rest", ["evening", "25", "0175", "shift 2", "6 XYZ"])
def test_nothing_after_a_day_is_dropped(rest):
    found = column(["10 Jan 2024"] * 9 + [f"10 Jan 2024 {rest}"])
    assert np.isnan(found.values[-1]) and "is not a date" in found.notes[0]


def test_an_hour_is_not_taken_for_a_missing_year():
    with pytest.raises(ValueError, match="is not a number"):
        column(["Jan 10 12:15:30", "Jan 10 13:15:30"])


def test_a_day_and_a_number_between_spaces_are_two_cells():
    assert read("t v\n2024-01-10 12\n2024-01-11 7\n").columns == ["t", "v"]


def test_two_digit_years_beside_a_named_month():
    for cell in ("15-Jan-70", "Jan 15, 70", "15JAN70"):
        found = column([cell])
        assert found.values == moment(1970, 1, 15) and "1969 to 2068" in found.notes[0]
    assert column(["15-Jan-68"]).values == moment(2068, 1, 15)
    cells = ["24-Jan-10", "24-Jan-11"]
    assert column(cells, date_order="ymd").values[1] == moment(2024, 1, 11)
    assert column(cells, date_order="dmy").values[1] == moment(2011, 1, 24)
    with pytest.raises(ValueError, match=r"2010-01-24 \(dmy\) or 2024-01-10 \(ymd\)"):
        column(cells)
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    assert column(months.strftime("%d-%b-%y")).values[-1] == moment(2022, 6, 1)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Date (MM/DD/YYYY),v", "03/02/2001"),
        ("date_dd_mm_yyyy,v", "02/03/2001"),
        ("Datum [TT.MM.JJ],v", "02.03.01"),
        ("yy-mm-dd,v", "01-03-02"),
        ("Date,v\nmm/dd/yyyy,kg", "03/02/2001"),
        ("DateDDMMYYYY,v", "02032001"),
        ("YYMMDD,v", "010302"),
    ],
)
def test_a_name_may_give_the_order_of_a_date(header, cell):
    table = read(f"{header}\n{cell},1.5\n")
    assert table.numbers(table.columns[0]).values == moment(2001, 3, 2)


def test_the_user_and_the_cells_overrule_the_order_in_a_name():
    text = "t (MM/DD/YYYY),v\n03/02/2001,1\n"
    for table in read(text, date_order="dmy"), read(text + "13/02/2001,2\n"):
        assert table.numbers("t").values[0] == moment(2001, 2, 3)


def test_a_zoned_data_frame_keeps_its_offsets():
    times = pd.date_range("2021-10-31 02:00+02:00", periods=2, freq="h").tz_convert("Europe/Berlin")
    assert Table.from_frame(pd.DataFrame({"t": times})).numbers("t").utc_offsets.tolist() == [
        7200,
        3600,
    ]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("wells", [["W1", "# 4", "#5", "W6"], ["# 1", "# 2", "# 3", "# 4"]])
def test_a_label_that_starts_like_a_comment_is_data(wells, separator):
    rows = [f"{well},{t},{t}.5" for t, well in enumerate(wells)]
    for comment in ([], ["# moved, cleaned, reset"], ["# moved,,"]):
        table = read(
            "\n".join(["well,t,v", *rows[:2], *comment, *rows[2:]]).replace(",", separator)
        )
        assert list(table.cells["well"]) == wells
    assert len(read("t,v\n1,2.5\n# 2,99\n3,4.5\n")) == 2


def test_a_campbell_logger_file_has_four_lines_above_its_data():
    names = ["TIMESTAMP", "RECORD", *"abcdefg", "state"]
    lines = [
        ["TOA5", "Site", "CR1000", "1", "CR1000.Std.27", "CPU:station.cr1", "1", "Table_24"],
        *[names, ["TS", "RN", *["W/m^2"] * 7, "code"], ["", "", *["Avg"] * 7, "Smp"]],
        ["2014-11-02 00:00:00", 0, *["NAN"] * 7, "off"],
        ["2014-11-03 00:00:00", 1, *[7999] * 7, "on"],
    ]
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    table = read(out.getvalue())
    assert table.columns == names
    assert_array_equal(table.numbers("a").values, [NAN, 7999])


def test_our_own_formula_guard_is_read_back():
    text = "=name,v\n+/+,1\n-/-,2\n'tis,3\n@é,4\n"
    written = read(text).to_csv()
    assert "+/+ was" not in guard_note([text]) and "=name was" in guard_note([written])
    assert guard_note([zip_bytes({"a.csv": written})]) == guard_note([written])
    for table in read(written), read("Title\n" + written.lstrip("\ufeff") + "# end\n"):
        assert list(table.cells["=name"]) == ["+/+", "-/-", "'tis", "@é"]


def test_a_merged_cell_holds_for_its_rows():
    def edit(book):
        for cells in ("A1:C1", "A2:A3", "B2:B3", "A4:A6", "A7:A8"):
            book["Data"].merge_cells(cells)

    head = [["Title"], ["site", "t", "level"], [None, None, "mg per litre"]]
    rows = [[site, t, t + 0.5] for t, site in enumerate(["A", None, None, "B", None, None])]
    table = read_table(workbook(edit, Data=head + rows), "a.xlsx")
    assert table.columns == ["site", "t", "level"]
    assert list(table.cells["site"]) == ["A", "A", "A", "B", "B", ""]


def test_a_workbooks_errors_are_kept_and_its_times_have_one_format():
    times = [datetime(2024, 1, 1), datetime(2024, 1, 1, 6), datetime(2024, 1, 1, 6, 0, 0, 500_000)]
    rows = zip(times, [datetime(2024, 1, 2)] * 3, [1, "#N/A", "#DIV/0!"], strict=True)
    table = read_table(workbook(Data=[["t", "day", "v"], *rows]), "a.xlsx")
    assert table.to_csv(fitted=["v"]).splitlines()[1:] == [
        "2024-01-01 00:00:00.000,2024-01-02,1",
        "2024-01-01 06:00:00.000,2024-01-02,#N/A",
        "2024-01-01 06:00:00.500,2024-01-02,#DIV/0!",
    ]


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v>0</v>", b"<v>4</v>"])
def test_formulas_without_results_are_named(stored):
    rows = [[t, f"=A{t + 2}*2"] for t in range(4)]
    with zipfile.ZipFile(io.BytesIO(workbook(Cover=[["=1+1"]], Data=[["t", "y"], *rows]))) as book:
        parts = {n: re.sub(rb"<v ?/>|<v></v>", stored, book.read(n)) for n in book.namelist()}
    table = read_table(zip_bytes(parts), "a.xlsx")
    if b"4" in stored:
        assert table.numbers("y").values.tolist() == [4] * 4
    else:
        with pytest.raises(ValueError, match=r"'=A2\*2' in column 'y' is a formula.*save it"):
            table.numbers("y")


@pytest.mark.parametrize(
    ("cells", "values", "sides"),
    [
        (["<0.05", ">100", "0.05", ""], [0.05, 100, 0.05, NAN], [-1, 1, 0, 0]),
        (["< 0,05", "≤0,1", "<= 2", "=<2", "≥ 1.200,5"], [0.05, 0.1, 2, 2, 1200.5], [-1] * 4 + [1]),
        (["＜1e-3", ">=-40", "<-5"], [0.001, -40, -5], [-1, 1, -1]),
        (["<2 mg/L", "3 mg/L", "<2 mg/L"], [2, 3, 2], [-1, 0, -1]),
        (["<0.05"] * 99 + ["0.2"], [0.05] * 99 + [0.2], [-1] * 99 + [0]),
    ],
)
def test_bounds_are_read_however_many_and_written_as_typed(cells, values, sides):
    table = read("n\tv\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)))
    found = table.readings("v")
    assert_array_equal(found.values, values)
    assert found.censored.tolist() == sides and not found.notes
    assert table.plain_cells("v").tolist() == cells


def test_a_bound_as_a_missing_code_leaves_the_exact_number_and_the_reverse():
    text = "n,v\n1,<0.05\n2,0.05\n3,1\n"
    assert_array_equal(read(text, missing=("<0.05",)).readings("v").values, [NAN, 0.05, 1])
    assert_array_equal(read(text, missing=("0.05",)).readings("v").values, [0.05, NAN, 1])


def test_bounds_may_name_columns_or_fill_the_first_row():
    assert read("site,<63 µm,>63 µm\nA,1.5,2\nB,3,4.5\n").columns == ["site", "<63 µm", ">63 µm"]
    for head in ("", "day,Cd,Pb\n"):
        assert len(read(head + "2024-01-01,<0.1,<0.5\n2024-01-02,0.3,0.7\n2024-01-03,1,2\n")) == 3
