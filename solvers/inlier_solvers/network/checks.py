"""The reasons to doubt a fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from inlier_solvers.core.arrays import Mask
from inlier_solvers.core.findings import Finding
from inlier_solvers.network.snapshot import Snapshot

_NAMED = 5


def check_fit(snapshot: Snapshot, names: list[Any]) -> Iterator[Finding]:
    state, readings = snapshot.state, snapshot.state.readings
    is_read = ~np.isnan(readings.y)

    def about(is_meant: Mask, code: str, statement: str, remedy: str) -> Iterator[Finding]:
        if sensors := [names[at] for at in np.flatnonzero(is_meant)]:
            more = f" and {len(sensors) - _NAMED} more" if len(sensors) > _NAMED else ""
            listed = ", ".join(map(repr, sensors[:_NAMED])) + more
            yield Finding(code, statement.format(listed), remedy, sensors=sensors)

    if not state.is_settled:
        yield Finding(
            "not_converged",
            f"The flags were still changing after {state.iteration + 1} iterations.",
            "Look at the events before you rely on them, and give verdicts on those you know.",
        )
    yield from about(
        ~readings.is_usable,
        "no_readings",
        "Too few usable readings to fill from: {}.",
        "Their gaps are left empty.",
    )
    yield from about(
        state.shares_nothing & readings.is_usable,
        "shares_nothing",
        "Fitted alone, since they share nothing with any other sensor: {}.",
        "A slow drift cannot be told from a real change there.",
    )
    yield from about(
        (state.blame.disputed > 0.5).any(axis=0) & ~state.shares_nothing,
        "disagreement",
        "At times these sensors disagree, with no third to say which is wrong: {}.",
        "Those readings are kept, and marked as suspect. Give a verdict if you know.",
    )
    is_wrong = snapshot.outlier_probability > 0.5
    yield from about(
        is_wrong.sum(axis=0) > 0.4 * is_read.sum(axis=0),
        "mostly_wrong",
        "Over 40% of the readings were flagged for {}.",
        "Their fills rest on few readings; check that the right part was kept.",
    )
    yield from about(
        readings.is_usable & _is_mostly_filled(snapshot),
        "mostly_filled",
        "Over two thirds of the record are filled in for {}.",
        "Those fills assume that the sensors always relate as they did while they were read.",
    )
    for at, alone in snapshot.alone.items():
        for one in alone.findings:
            yield Finding(
                "alone",
                f"Sensor {names[at]!r}, fitted alone: {one.statement}",
                sensors=[names[at]],
                cause=one.code,
            )
    if frozen := np.count_nonzero(readings.is_logger_frozen):
        yield Finding(
            "frozen_logger",
            f"The sensors were frozen together at {frozen:,} times, which points to their logger.",
            "No sensor was there to fill from, so those fills are rough.",
            rows=frozen,
        )


def _is_mostly_filled(snapshot: Snapshot) -> Mask:
    """By stretches of the record, so that a sensor which is only slow to report does not count."""
    order = snapshot.state.readings.order
    is_kept, is_filled = (snapshot.repaired_std == 0)[order], (snapshot.repaired_std > 0)[order]
    firsts = np.unique(np.linspace(0, len(order) - 1, 30, endpoint=False).astype(int))
    is_guessed = np.logical_or.reduceat(is_filled, firsts) & ~np.logical_or.reduceat(
        is_kept, firsts
    )
    return np.asarray(is_guessed.mean(axis=0) > 2 / 3)
