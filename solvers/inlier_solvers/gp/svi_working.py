"""One step of SVI as its two updates, with the numbers that went into each."""

from collections.abc import Iterator
from dataclasses import replace

from inlier_solvers.core.formulas import Calculation
from inlier_solvers.gp.snapshot import Snapshot
from inlier_solvers.gp.svi import Judged, Running
from inlier_solvers.gp.symbols import Readings, is_papers


def svi_steps(
    judged: Judged, fits: tuple[Running, Running, Running], before: Snapshot, after: Snapshot
) -> Iterator[Snapshot]:
    """`fits` are the old one, the minibatch's own, and the new one. ELBOs are the minibatch's."""
    rows, features, curve, q3 = judged
    (old, target, new), readings = fits, Readings(rows, fits[0].likelihood)
    terms = [fit.elbo_terms(rows, features, q3) for fit in (old, new)]
    local = replace(before, update="indicators", elbo_terms=terms[0])
    moved = replace(after, update="natural_gradient", elbo=sum(terms[1].values()))
    moved = replace(moved, elbo_terms=terms[1], terms_before=terms[0])
    if is_papers(rows, old.likelihood):
        p, places = q3.probability[readings.judged], readings.places
        judging = Calculation(local.update, readings.for_indicators(curve), {"p": p})
        given = {
            "rho": after.step_size,
            "scale": old.size / len(rows),
            "old": old.sums(readings),
            "estimate": target.sums(readings),
            "p": p,
            "features": features.values[:, readings.judged] * readings.unit,
            "centred_y": readings.centred(rows.Y[readings.judged]),
            **readings.about(curve),
        }
        stepping = Calculation(moved.update, given, new.sums(readings))
        local = replace(local, calculations=(judging,), places=places)
        moved = replace(moved, calculations=(stepping,), places=places)
    yield from (local, moved)
