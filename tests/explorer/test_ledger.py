"""Which of a browser's stored verdicts hold for the data on a page."""

import numpy as np
import pandas as pd
import pytest

from inlier_data.tables import Table
from inlier_explorer.pages.flags.cells import CellReview
from inlier_explorer.pages.flags.readings import ReadingReview
from inlier_explorer.pages.network.review import NetworkReview
from inlier_explorer.player.ledger import Ledger
from inlier_explorer.tables.network import TableNetworks
from inlier_explorer.tables.regression import TableProblem
from inlier_explorer.tables.views import TableViews
from page_runs import with_step

STRETCH = {"column": "level", "at": {"t": [100, 120]}}
FLOW = {"column": "flow", "at": {"t": [5, 6]}}
CELL = {"sample": "s3", "view": "rna"}
COLUMN = {"view": "rna", "column": "g1"}


def logger(seed=0):
    """Mostly dry, so that any two loggers agree on most readings."""
    rng = np.random.default_rng(seed)
    level = np.where(rng.random(400) < 0.9, 0, rng.random(400))
    level[110:200:3] = -200
    return pd.DataFrame({"t": np.arange(400.0), "level": level, "flow": rng.random(400)})


def readings(frame, y="level", name="a.csv", **options):
    table = Table.from_frame(frame.reset_index(drop=True), name, **options)
    return ReadingReview(TableProblem.from_table(table, "t", y), ["fit"])


def table(seed, rows=slice(30)):
    values = np.random.default_rng(seed).normal(size=(80, 4))
    ids = pd.Index([f"s{row}" for row in range(80)], name="id")
    return pd.DataFrame(values, ids).add_prefix("g")[rows]


def cells(ignore=(), **frames):
    tables = [Table.from_frame(frame, f"{name}.csv") for name, frame in frames.items()]
    return CellReview(TableViews.from_tables(tables, ignore=ignore), "maps", [])


def ledger_of(*steps, is_own=True):
    ledger = Ledger()
    for subject, about in steps:
        ledger = with_step(ledger, subject, about, "wrong", is_own)
    return ledger


def whom(use):
    return [{k: v for k, v in entry.items() if k != "verdict"} for entry in use.verdicts.entries]


@pytest.mark.parametrize(
    "later",
    [
        readings(logger(), name="longer.csv"),
        readings(logger()[:300], missing=("-200",)),
        readings(logger()[90:]),
        readings(logger()[105:108]),
        readings(logger().sample(frac=1, random_state=0)),
        readings(logger().assign(flow=1.0, other=2.0)),
    ],
)
def test_a_verdict_holds_for_the_same_readings_in_any_file(later):
    use = ledger_of((readings(logger()[:300]), [STRETCH])).use(later, is_own=True)
    assert whom(use) == [STRETCH] and not use.notes


def test_another_logger_with_the_same_names_gets_none_and_its_file_holds_none():
    ours, theirs = readings(logger()), readings(logger(1), name="b.csv")
    their_own = {"column": "level", "at": {"t": [1, 2]}}
    ledger = ledger_of(
        (ours, [STRETCH]), (readings(logger(), "flow"), [FLOW]), (theirs, [their_own])
    )
    use = ledger.use(theirs, is_own=True)
    assert whom(use) == [their_own] and "on a.csv are not used" in use.notes[0]
    assert whom(ledger.file_for(theirs, is_own=True)) == [their_own]
    assert whom(ledger.use(ours, is_own=True)) == [STRETCH]
    assert whom(ledger.file_for(ours, is_own=True)) == [STRETCH, FLOW]
    assert len(ledger.given_on("a.csv")) == 2


def test_verdicts_on_an_example_hold_for_it_alone():
    example = readings(logger())
    ledger = ledger_of((example, [STRETCH]), is_own=False)
    assert whom(ledger.use(example, is_own=False)) == [STRETCH]
    assert not whom(ledger.use(readings(logger()[:300]), is_own=False))
    assert not whom(ledger.file_for(example, is_own=True))


@pytest.mark.parametrize(
    ("later", "view"),
    [
        (cells(protein=table(1), rna=table(0)), "rna"),
        (cells(["g2"], rna=table(0), protein=table(1)), "rna"),
        (cells(rna=table(0, slice(80))), "rna"),
        (cells(rna=table(0), protein=table(2), lipid=table(3)), "rna"),
        (cells(protein=table(1), rna_2=table(0, slice(80))), "rna_2"),
        (cells(rna=table(2), protein=table(1)), None),
        (cells(rna=table(2, slice(40, 80))), None),
        (cells(lipid=table(3), protein=table(1)), None),
    ],
)
def test_verdicts_on_a_table_follow_it_and_no_other(later, view):
    ledger = ledger_of((cells(rna=table(0), protein=table(1)), [CELL, COLUMN]))
    expected = [{**CELL, "view": view}, {**COLUMN, "view": view}] if view else []
    assert whom(ledger.use(later, is_own=True)) == expected


def network(frame):
    tables = TableNetworks.from_table(Table.from_frame(frame, "net.csv"))
    return NetworkReview(tables, tables.networks[0], str(frame.to_numpy().sum()))


@pytest.mark.parametrize("count", [4, 40])
def test_a_sensor_keeps_its_verdicts_when_the_others_are_recalibrated(count):
    values = np.random.default_rng(0).normal(size=(60, count))
    frame = pd.DataFrame(values, pd.RangeIndex(60, name="t")).add_prefix("s")
    about = [{"column": name, "at": {"t": [5, 9]}} for name in ("s1", "s2")]
    later = network((frame + 0.5).assign(s2=frame.s2))
    assert whom(ledger_of((network(frame), about)).use(later, True)) == about[1:]
