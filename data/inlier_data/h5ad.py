"""AnnData's .h5ad files, as tables: the matrix X, and the labels of its observations.

The format is described at anndata.readthedocs.io/en/stable/fileformat-prose.html. It is read with
h5py, since the anndata package would hold back pandas.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inlier_data.parsing.cells import Cells
from inlier_data.parsing.names import unique_names
from inlier_data.parsing.options import ReadOptions
from inlier_data.tables import Table

MAX_CELLS = 250_000_000  # 2 GB as floats


def read_h5ad(path: Path, **options: Any) -> Table:
    try:
        import h5py
    except ImportError:
        raise ValueError(f'{path.name} needs h5py: pip install "inlier-lab[h5ad]".') from None

    path.stat()  # a missing file is not a damaged one
    try:
        with h5py.File(path, "r") as file:
            obs, var = file["obs"], file["var"]
            ids, features = (_text(frame[frame.attrs["_index"]]) for frame in (obs, var))
            if not 0 < len(ids) * len(features) <= MAX_CELLS:
                raise ValueError(
                    f"{path.name} has {len(ids):,} × {len(features):,} values; the limit is "
                    f"{MAX_CELLS:,}. Keep fewer features, such as the highly variable genes."
                )
            key = "sample" if obs.attrs["_index"] == "_index" else obs.attrs["_index"]
            labels = {name: _text(obs[name]) for name in obs.attrs["column-order"] if name != key}
            matrix = _dense(file["X"])
    except (OSError, KeyError) as error:
        raise ValueError(
            f"{path.name} is damaged, has no matrix X, or is older than AnnData 0.8 ({error})."
        ) from None
    names = unique_names([key, *labels, *features])
    cells = Cells(dict(zip(names, [ids, *labels.values(), *matrix.T], strict=True)))
    label_names = tuple(names[: 1 + len(labels)])
    return Table(path.name, cells, options=ReadOptions(**options), labels=label_names)


def _dense(element: Any) -> NDArray[Any]:
    from scipy import sparse

    kinds = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}
    if kind := kinds.get(element.attrs.get("encoding-type")):
        parts = tuple(element[name][()] for name in ("data", "indices", "indptr"))
        return kind(parts, shape=tuple(element.attrs["shape"])).toarray(order="F")
    return np.asfortranarray(element[()])


def _text(element: Any) -> NDArray[np.object_]:
    encoding = element.attrs.get("encoding-type", "")
    if encoding == "categorical":  # the code of a missing label is −1
        return np.append(_text(element["categories"]), "")[element["codes"][()]]
    if encoding.startswith("nullable"):
        return np.where(element["mask"][()], "", _text(element["values"]))
    if element.dtype.kind in "OS":
        return element.asstr()[()]
    values = element[()]
    return np.where(values != values, "", values.astype(str)).astype(object)
