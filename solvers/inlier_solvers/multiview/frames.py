"""A fitted estimator's results, as DataFrames with the user's labels."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .containers import Labelled
from .inputs import Array
from .snapshot import Snapshot

if TYPE_CHECKING:
    from .estimator import MultiViewSubspace

LIKE_THE_VIEWS = ("repaired", "reconstruction", "reconstruction_std", "outlier_probability")


def all_results(model: "MultiViewSubspace", data: Labelled) -> dict[str, Any]:
    factors, views = pd.Index(model.get_feature_names_out()), pd.Index(data.names, name="view")

    def by_view(arrays: list[Array], rows: pd.Index) -> dict[Any, pd.DataFrame]:
        parts = zip(data.names, arrays, data.features, strict=True)
        return {
            name: pd.DataFrame(array, rows, columns, copy=True) for name, array, columns in parts
        }

    return {
        "factors": pd.DataFrame(model.factors_, data.samples, factors, copy=True),
        "components": by_view(model.components_, factors),
        "explained_variance_ratio": pd.DataFrame(
            model.explained_variance_ratio_, views, factors, copy=True
        ),
        "sample_outlier_score": pd.DataFrame(
            model.sample_outlier_score_, data.samples, views, copy=True
        ),
        "changed_cells": model.changed_cells_.copy(),
        **{name: by_view(getattr(model, f"{name}_"), data.samples) for name in LIKE_THE_VIEWS},
    }


def changed_cells(model: "MultiViewSubspace", data: Labelled, answer: Snapshot) -> pd.DataFrame:
    """The flagged cells, the furthest from the fit first. `size` is in stds of the usual noise."""
    tables = []
    for view, (name, known) in enumerate(zip(data.names, answer.intake.verdicts, strict=True)):
        rows, columns = cells = np.nonzero(model.outlier_probability_[view] > 0.5)
        old, new = data.arrays[view][cells].astype(float), model.repaired_[view][cells]
        usual = [part for part in model.noise_components_[view] if not part.gross]
        variance = (
            np.average([p.std**2 for p in usual], weights=[p.weight for p in usual])
            if usual
            else np.nan
        )
        changed, at = np.unique(rows, return_inverse=True)
        residuals = answer.residuals(view, data.arrays[view][changed], changed)[at, columns]
        by_user = np.zeros(len(rows), bool) if known is None else ~np.isnan(known[cells])
        table = {
            "view": pd.Index([name]).repeat(len(rows)).to_flat_index(),
            "sample": data.samples[rows].to_flat_index(),
            "feature": data.features[view][columns].to_flat_index(),
            "old": old,
            "new": new,
            "size": np.abs(residuals) / np.sqrt(variance),
            "outlier_probability": model.outlier_probability_[view][cells],
            "decided_by": np.where(by_user, "user", "model"),
        }
        tables.append(pd.DataFrame(table))
    changed = pd.concat([table for table in tables if len(table)] or tables[:1])
    return changed.sort_values("size", ascending=False, kind="stable", ignore_index=True)
