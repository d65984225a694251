"""NetCDF files, through xarray. A table has a row for each cell of the file's largest variables."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing.names import listed, unique_names
from inlier_data.tables import Table, require_cells


class Ancillary(NamedTuple):
    """What is said of each value of a variable, such as its flag (CF conventions, 3.4)."""

    values: NDArray[Any]
    attributes: Mapping[str, Any]
    has_units: bool = False  # those of the variable


def require() -> None:
    try:
        import netCDF4  # noqa: F401
        import xarray  # noqa: F401
    except ImportError:
        raise ValueError('NetCDF needs xarray: pip install "inlier-lab[netcdf]"') from None


def read_netcdf(path: Path, **options: Any) -> Table:
    require()
    import xarray as xr

    path.stat()  # says plainly that a file is absent
    try:
        opened = xr.open_dataset(path, engine="netcdf4", decode_timedelta=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"{path.name} cannot be read as NetCDF: {error}") from None
    with opened:
        require_cells(sum(variable.size for variable in opened.variables.values()), path.name)
        dataset = opened.load()
    beside = {n for v in dataset.values() for n in v.attrs.get("ancillary_variables", "").split()}
    beside |= {variable.attrs.get("bounds") for variable in dataset.variables.values()}
    measured = {n: v for n, v in dataset.items() if n not in beside and v.dtype.kind in "iuf"}
    if not any(variable.ndim for variable in measured.values()):
        raise ValueError(f"{path.name} has no variable of numbers.")
    largest = max(measured.values(), key=lambda variable: variable.size)
    dimensions = set(largest.dims)
    labels = _labels(dataset, largest)
    names = [n for n, v in dataset.variables.items() if set(v.dims) == dimensions]
    names = [name for name in names if name not in beside and name not in labels]
    columns = labels | {name: dataset[name] for name in names}
    frame = pd.DataFrame({name: _flat(variable, largest) for name, variable in columns.items()})
    table = Table.from_frame(frame, path.name, **options)
    table.labels, table.source = tuple(labels), (dataset, largest.dims)
    table.units = {str(n): unit for n in names if (unit := dataset[n].attrs.get("units"))}
    if others := [str(n) for n, v in measured.items() if n not in columns and v.ndim]:
        table.notes.append(f"Not read, since they have other dimensions: {listed(others)}.")
    return table


def _labels(dataset: Any, largest: Any) -> dict[str, Any]:
    """For each dimension, its coordinate, or the variable that names its stations."""
    ids = {v.dims: dataset[n] for n, v in dataset.variables.items() if "cf_role" in v.attrs}
    found = (ids.get((name,), dataset[name]) for name in largest.dims)
    return {str(label.name): label for label in found}


def _flat(variable: Any, like: Any) -> NDArray[Any]:
    values = variable.variable.set_dims(dict(like.sizes)).transpose(*like.dims).values.ravel()
    return values.astype(str) if values.dtype.kind == "S" else values


def netcdf_bytes(
    table: Table,
    variables: Mapping[str, tuple[NDArray[Any], Mapping[str, Ancillary]]],
    history: str,
) -> bytes:
    """The table, with new values for some columns and their ancillary variables, by suffix.

    A table that came from NetCDF keeps that file's dimensions, attributes and other variables.
    """
    if isinstance(table.source, tuple):
        dataset, dimensions = table.source[0].copy(), table.source[1]
        names = {name: name for name in table.columns}
    else:
        dataset, dimensions, names = _as_dataset(table, {n: v for n, (v, _) in variables.items()})
    shape = [dataset.sizes[name] for name in dimensions]
    for column, (values, beside) in variables.items():
        name, attributes = names[column], dict(dataset[names[column]].attrs)
        units = {key: attributes[key] for key in attributes.keys() & {"units"}}
        if dataset[name].encoding.keys() & {"scale_factor", "add_offset"}:
            for key in ("valid_range", "valid_min", "valid_max"):  # which are of packed numbers
                attributes.pop(key, None)
        linked = attributes.get("ancillary_variables", "").split()
        for suffix, one in beside.items():
            own = f"{name}_{suffix}"
            while own in dataset:
                own += "_new"
            about = {**one.attributes, **(units if one.has_units else {})}
            dataset[own] = dimensions, one.values.reshape(shape), about
            linked.append(own)
        attributes["ancillary_variables"] = " ".join(linked)
        order = dataset[name].dims
        dataset[name] = dimensions, values.reshape(shape), attributes
        dataset[name] = dataset[name].transpose(*order)
    dataset.attrs["history"] = f"{dataset.attrs.get('history', '')}\n{history}".strip()
    dataset.attrs.setdefault("Conventions", "CF-1.11")
    with tempfile.TemporaryDirectory() as folder:
        dataset.to_netcdf(path := Path(folder, "table.nc"), engine="netcdf4")
        return path.read_bytes()


def _as_dataset(
    table: Table, replaced: Mapping[str, NDArray[Any]]
) -> tuple[Any, tuple[str], dict[str, str]]:
    """A variable for each column, along the dates if those only rise, and else along the rows."""
    import xarray as xr

    frame = table.typed(replaced)
    legal = [re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") for name in table.columns]
    legal = [re.sub(r"\W+", "_", name).strip("_") for name in unique_names([*legal, "row"])]
    names = dict(zip(table.columns, legal, strict=False))
    dates = (name for name, own in frame.items() if own.dtype.kind == "M")
    rising = (names[n] for n in dates if frame[n].is_monotonic_increasing and frame[n].is_unique)
    dimension, variables = next(rising, legal[-1]), {}
    for name, own in frame.items():
        own = own.dt.tz_convert(None) if isinstance(own.dtype, pd.DatetimeTZDtype) else own
        is_plain = own.dtype.kind in "iufM" and not isinstance(own.array, pd.arrays.IntegerArray)
        units = {"units": table.units[name]} if name in replaced and name in table.units else {}
        values = own.to_numpy() if is_plain else table.written(name).astype(str)
        variables[names[name]] = dimension, values, {"long_name": name, **units}
    return xr.Dataset(variables), (dimension,), names
