"""Parquet files, through pyarrow."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from inlier_data.tables import Table, require_cells


def require() -> None:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise ValueError('Parquet needs pyarrow: pip install "inlier-lab[parquet]"') from None


def read_parquet(path: Path, **options: Any) -> Table:
    require()
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            require_cells(file.metadata.num_rows * file.metadata.num_columns, path.name)
            frame = file.read(use_pandas_metadata=True).to_pandas(date_as_object=False)
    except pa.ArrowException as error:
        raise ValueError(f"{path.name} cannot be read as Parquet: {error}") from None
    return Table.from_frame(frame, path.name, **options)


def parquet_bytes(table: Table, replaced: Mapping[str, NDArray[Any]]) -> bytes:
    """The table, with new values in some of its columns."""
    out = io.BytesIO()
    table.typed(replaced).to_parquet(out, engine="pyarrow", index=False)
    return out.getvalue()
