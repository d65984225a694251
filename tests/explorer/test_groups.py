import numpy as np
import pandas as pd
import pytest

from inlier_data.tables import read_table
from inlier_explorer.tables.groups import group_rows, grouping_column, several_series_warning
from inlier_explorer.tables.regression import TableProblem

RNG = np.random.default_rng(0)
SHARED, UNEVEN = np.tile(np.arange(40.0), 3), RNG.uniform(0, 40, 120)
SITE, NOISE = np.repeat([0, 1, 2], 40), RNG.normal(0, 0.1, 120)
NAMES = np.array(["a", "b", "c"])[SITE]
BAD = RNG.random(120) < 0.3


def problem(x, y, **others):
    text = pd.DataFrame({"x": x, "y": y, **others}).to_csv(index=False)
    return TableProblem.from_table(read_table(text.encode(), "data.csv"), "x", "y")


@pytest.mark.parametrize(
    ("x", "y", "others", "column"),
    [
        (SHARED, NOISE, {"ok": RNG.choice(["y", "n"], 120), "site": NAMES}, "site"),
        (SHARED, NOISE + SITE, {"depth": SITE * 2.5}, "depth"),
        (SHARED, NOISE + SITE, {"depth": SITE * 2.5, "site": NAMES}, "site"),
        (UNEVEN, NOISE + SITE, {"sensor id": SITE}, "sensor id"),
        (UNEVEN, NOISE, {"operator": NAMES}, None),  # all on one curve
        (np.arange(120), NOISE + SITE, {"phase": NAMES}, None),  # one after another
        (UNEVEN, np.where(BAD, 90 * NOISE, NOISE), {"quality": np.where(BAD, "bad", "ok")}, None),
        (SHARED, NOISE + SITE, {"month": SITE}, None),  # a part of the time
        (SHARED, NOISE, {"other": NOISE * 2}, None),
    ],
)
def test_only_a_column_that_tells_series_apart_is_named(x, y, others, column):
    assert grouping_column(problem(x, y, **others)) == column


def test_the_warning_names_the_column_and_no_flag():
    warning = several_series_warning(problem(SHARED, NOISE, site=NAMES))
    assert "'site'" in warning and "--" not in warning


def test_groups_keep_their_order_and_leave_out_rows_without_a_label_or_reading():
    table = read_table(b"g,x,y\n02,1,1\n2,2,2\n02 ,3,\n,4,4\n02,5,5\n", "data.csv")
    groups = group_rows(table, "G")
    assert [(key, rows.tolist()) for key, rows in groups.items()] == [
        (("02",), [0, 2, 4]),
        (("2",), [1]),
    ]
    part = TableProblem.from_table(table, "x", "y").subset(groups["02",])
    assert (part.rows.tolist(), part.y.tolist()) == ([0, 4], [1, 5])
