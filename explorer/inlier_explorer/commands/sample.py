"""Copy a bundled sample into the present folder, as CSV."""

import argparse
import gzip
from importlib.resources import files
from pathlib import Path

from inlier_explorer.commands import output, reading

_ENDING = ".csv.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = sorted({name.partition("_")[0] for name in _tables()})
    parser.add_argument("name", choices=names, metavar="NAME", help=", ".join(names))


def run(arguments: argparse.Namespace) -> int:
    own = (name for name in _tables() if name.partition("_")[0] == arguments.name)
    contents = {Path(f"{name}.csv"): _unpacked(name) for name in own}
    for path, content in contents.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise ValueError(f"{path} exists, and is not this sample. Move it, or go elsewhere.")
    output.write_files(contents)
    reading.tell(*(f"Wrote {path}." for path in contents))
    return 0


def _tables() -> list[str]:
    """A sample of several tables has them as NAME_PART."""
    names = (file.name for file in (files("inlier_data") / "bundled").iterdir())
    return sorted(name.removesuffix(_ENDING) for name in names if name.endswith(_ENDING))


def _unpacked(name: str) -> bytes:
    return gzip.decompress((files("inlier_data") / "bundled" / f"{name}{_ENDING}").read_bytes())
