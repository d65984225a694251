"""AnnData's .h5ad files, as tables: the matrix X, and the labels of its observations."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing.cells import Cells
from inlier_data.parsing.names import unique_names
from inlier_data.parsing.options import ReadOptions
from inlier_data.tables import Table

MAX_CELLS = 250_000_000  # 2 GB as floats


def read_h5ad(path: Path, **options: Any) -> Table:
    """Only `obs`, `var` and `X` are loaded: layers and graphs may be many times their size."""
    try:
        import anndata  # noqa: F401
        import h5py
    except ImportError:
        raise ValueError(f'{path.name} needs anndata: pip install "inlier-lab[h5ad]".') from None

    path.stat()  # a missing file is not a damaged one
    try:
        with h5py.File(path, "r") as file:
            obs, var = _element(file["obs"]), _element(file["var"])
            features = list(map(str, var.index))
            fits = 0 < len(obs) * len(features) <= MAX_CELLS
            matrix = _element(file["X"]) if fits else None
    except Exception as error:  # anndata's own kinds of error are private
        raise ValueError(
            f"{path.name} is damaged, has no matrix X, or is older than AnnData 0.7 ({error})."
        ) from None
    if matrix is None:
        raise ValueError(
            f"{path.name} has {len(obs):,} × {len(features):,} values; the limit is "
            f"{MAX_CELLS:,}. Keep fewer features, such as the highly variable genes."
        )
    dense = np.asfortranarray(matrix) if isinstance(matrix, np.ndarray) else matrix.toarray("F")
    ids = _text(obs.index.to_series())
    labels = {str(name): _text(cells) for name, cells in obs.items()}
    key = obs.index.name or ("obs_names" if "sample" in labels else "sample")
    if np.array_equal(labels.get(key, ()), ids):
        del labels[key]
    # In a clash, a feature keeps its name.
    names = unique_names([*features, key, *labels])
    features, label_names = names[: len(features)], names[len(features) :]
    columns = zip([*label_names, *features], [ids, *labels.values(), *dense.T], strict=True)
    return Table(
        path.name, Cells(dict(columns)), options=ReadOptions(**options), labels=(*label_names,)
    )


def _element(stored: Any) -> Any:
    import h5py
    from anndata.io import read_elem

    with warnings.catch_warnings(action="ignore"):  # on old formats, which it still reads
        if "encoding-type" not in stored.attrs or "encoding-version" in stored.attrs:
            return read_elem(stored)
        # Files that were written without anndata often lack the versions that it insists on.
        with h5py.File(io.BytesIO(), "w") as copy:
            copy.copy(stored, "element")
            copy.visititems(_add_version)
            return read_elem(copy["element"])


def _add_version(_name: str, element: Any) -> None:
    if kind := element.attrs.get("encoding-type"):
        is_first = kind.startswith(("csr", "csc", "nullable"))
        element.attrs.setdefault("encoding-version", "0.1.0" if is_first else "0.2.0")


def _text(cells: pd.Series) -> NDArray[np.object_]:
    return np.where(cells.isna(), "", cells.astype(str).to_numpy(object))
