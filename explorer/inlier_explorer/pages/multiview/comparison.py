"""The table of all noise models on the page's data, which fills in as their fits end."""

from collections.abc import Generator, Mapping, Sequence

import numpy as np

from inlier_data.views import ViewsData
from inlier_explorer.pages.multiview.heat_maps import centre_and_spread
from inlier_explorer.pages.multiview.settings import WIDE_MODELS
from inlier_explorer.pages.own_model import without_updates
from inlier_explorer.papers.noise_models import MODELS, SVD, Score, count_atoms, truncated_svd
from inlier_explorer.protocol.events import Draw, Event, Table
from inlier_explorer.protocol.pacing import in_background
from inlier_solvers.multiview.estimator import MultiViewSubspace

Row = tuple[float, float, int, int | None]  # two errors, the rank and the atoms
Scoring = Generator[Event, None, dict[str, float]]

TIE = 1.02  # errors within this factor of the best are stressed with it
HELD_OUT_CELLS, HELD_OUT_ITERATIONS = 300_000, 40
_FACT_NAMES = {"shared": "baseline1", "per-view": "baseline2", "heavy-tailed": "heavy_tailed"}
AGAINST_TRUTH = ("RRSE", "RRAE")
ON_HELD_OUT = ("median |error|", "mean |error|")


def _models(shown: MultiViewSubspace) -> dict[str, str]:
    """The paper's, after the one on screen if that is not among them."""
    return {name: label for label, name in WIDE_MODELS.items() if name == shown.noise} | MODELS


def table(shown: MultiViewSubspace, errors: Sequence[str], rows: Mapping[str, Row]) -> Table:
    cells, strong = [], []
    for index, (name, label) in enumerate(_models(shown).items()):
        if name not in rows:
            cells.append([label, *["…"] * 4])
            continue
        row = rows[name]
        cells.append([label, *map(error_text, row[:2]), str(row[2]), str(row[3] or "–")])
        for column in (0, 1) if errors == AGAINST_TRUTH else ():  # with no truth, no winner
            if row[:2][column] <= TIE * min(other[:2][column] for other in rows.values()):
                strong.append((index, column + 1))
    return Table(["", *errors, "rank", "noise atoms"], cells, strong)


def error_text(error: float) -> str:
    return f"{error:.3g}" if np.isfinite(error) else "–"


def against_truth(fitted: MultiViewSubspace, truth: ViewsData) -> Scoring:
    rows: dict[str, Row] = {}
    facts: dict[str, float] = {}
    for name, label in _models(fitted).items():
        if name == SVD:
            score = Score.of_svd(truth)
        elif name == fitted.noise:
            score = Score.of_model(fitted, truth)
        else:
            model = without_updates(fitted).set_params(noise=name, feature_noise="equal")
            yield from in_background(model.iterate(truth.observed), f"Fitting {label}")
            score = Score.of_model(model, truth)
        rows[name] = (score.rrse, score.rrae, score.rank, score.atoms)
        key = _FACT_NAMES.get(name, name)
        facts |= {f"{key}_rrse": score.rrse, f"{key}_atoms": score.atoms or 0}
        yield Draw({"comparison": table(fitted, AGAINST_TRUTH, rows)})
    return facts


def on_held_out_cells(fitted: MultiViewSubspace, views: Sequence[np.ndarray]) -> Scoring:
    """Large tables are scored on a random part of their rows."""
    rng = np.random.default_rng(0)
    most = max(HELD_OUT_CELLS // sum(view.shape[1] for view in views), 100)
    chosen = rng.permutation(len(views[0]))[:most]
    whole = np.hstack([view[chosen] for view in views])
    is_held = (rng.random(whole.shape) < 0.1) & np.isfinite(whole)
    if is_held.sum() < 5:
        yield Draw({"comparison": Table(["There are too few cells to hide some."], [])})
        return {}
    edges = np.cumsum([view.shape[1] for view in views])[:-1]
    seen, spread = np.hsplit(np.where(is_held, np.nan, whole), edges), centre_and_spread(whole)[1]
    rows: dict[str, Row] = {}
    for name, label in _models(fitted).items():
        if name == SVD:
            filled = truncated_svd(seen, fitted.rank_, standardise=True)
            rank, atoms = fitted.rank_, None
        else:
            limit = fitted.max_iter if name in WIDE_MODELS.values() else HELD_OUT_ITERATIONS
            model = without_updates(fitted).set_params(noise=name, max_iter=limit)
            yield from in_background(model.iterate(seen), f"Fitting {label}")
            filled, rank = model.reconstruction_, model.rank_
            atoms = count_atoms(model.noise_components_)
        misses = (np.abs(np.hstack(filled) - whole) / spread)[is_held]
        rows[name] = (float(np.median(misses)), float(misses.mean()), rank, atoms)
        yield Draw({"comparison": table(fitted, ON_HELD_OUT, rows)})
    return {f"{_FACT_NAMES.get(name, name)}_held_out": row[0] for name, row in rows.items()}
