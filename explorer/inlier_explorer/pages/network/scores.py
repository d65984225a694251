"""What a belief comes to: its scores against the truth, and the list of sensors."""

import numpy as np

from inlier_explorer.pages.network.beliefs import Belief
from inlier_explorer.pages.network.dataset import Dataset
from inlier_explorer.plots.style import share_text
from inlier_explorer.protocol.events import Table
from inlier_explorer.tables.network_results import NetworkFit


def facts(data: Dataset, belief: Belief) -> dict[str, float]:
    """Shares run from 0 to 1, and are left out where there is nothing to take a share of."""
    is_read = ~np.isnan(data.values)
    is_flagged = belief.is_flagged & is_read
    found = {"flagged": is_flagged.sum(), "rank": belief.factors.shape[1], "elbo": belief.elbo}
    if data.is_wrong is None:
        return found
    shares = {"found": is_flagged[data.is_wrong]}
    for kind in {one.kind for one in data.injections}:
        is_meant = np.zeros(is_read.shape, bool)
        for one in (one for one in data.injections if one.kind == kind):
            is_meant[one.start : one.stop, slice(None) if kind == "storm" else one.sensor] = True
        is_meant &= is_read & ~data.is_wrong if kind == "storm" else data.is_wrong
        shares[f"{kind}_flagged"] = is_flagged[is_meant]
    if data.truth is not None:
        is_replaced = is_flagged | ~is_read
        errors = np.abs(np.where(is_replaced, belief.fill, data.values) - data.truth)
        shares |= {
            "right": data.is_wrong[is_flagged],
            "false_alarms": is_flagged[is_read & ~data.is_wrong],
            "error": errors[(is_replaced | data.is_wrong) & ~np.isnan(errors)],
        }
    return found | {name: each.mean() for name, each in shares.items() if each.size}


def stats(data: Dataset, belief: Belief, known: dict[str, float]) -> dict[str, str]:
    shown = {
        "flagged": share_text(belief.is_flagged[~np.isnan(data.values)]),
        "factors": f"{known['rank']}",
    }
    for name, label, form in (
        ("found", "found", ".0%"),
        ("false_alarms", "false alarms", ".1%"),
        ("error", "repair error", ".2f"),
    ):
        if name in known:
            shown[label] = format(known[name], form)
    return shown


def by_flags(data: Dataset, belief: Belief) -> Table:
    """The sensors, the most flagged first."""
    is_read = ~np.isnan(data.values)
    shares = (belief.is_flagged & is_read).sum(axis=0) / is_read.sum(axis=0).clip(min=1)
    order = np.argsort(-shares, kind="stable").tolist()
    rows = [[data.names[at], f"{shares[at]:.1%}"] for at in order]
    return Table(["Sensor", "Flagged"], rows, scrubs=order)


def by_need(data: Dataset, fit: NetworkFit) -> Table:
    """The sensors, the one most in need of a visit first."""
    sensors = list(fit.sensors.itertuples())
    return Table(
        ["Sensor", "Visit", "Why"],
        [[data.names[s.sensor], "yes" if s.needs_visit else "no", s.reason] for s in sensors],
        strong=[(row, 1) for row, sensor in enumerate(sensors) if sensor.needs_visit],
        scrubs=[sensor.sensor for sensor in sensors],
    )
