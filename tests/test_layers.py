"""Imports point one way: between packages, between a package's folders, and between modules."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLOTTING = {"bokeh", "holoviews", "panel", "param"}
# A folder imports only those before it. "" stands for the modules beside a package's folders.
LAYERS = {
    "inlier_solvers": [
        *("core", "chains", "series", "lowrank", "gp", "multiview", "network", "matching", ""),
    ],
    "inlier_data": ["parsing", ""],
    "inlier_explorer": [
        *("protocol", "tables", "papers", "plots", "runs", "lessons", "player", "report", "pages"),
        *("commands", ""),
    ],
}
# These stand outside the order: the list of pages imports each only when it is asked for, and the
# error measures import nothing.
SHARED = {"inlier_explorer.catalog", "inlier_solvers.metrics"}


@cache
def imports():
    """For each of our modules, the modules that it imports, even inside a function."""
    paths = {}
    for path in ROOT.glob("*/inlier_*/**/*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts[1:]
        paths[".".join(parts).removesuffix(".__init__")] = path, parts[:-1]
    found = {}
    for module, (path, package) in paths.items():
        found[module] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                found[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                source = ".".join([*base, *filter(None, [node.module])])
                names = (f"{source}.{alias.name}" for alias in node.names)
                found[module] |= {name if name in paths else source for name in names}
    return found


def folder_of(module, depth=1):
    parts = module.split(".")[: depth + 1]
    return (
        parts[depth] if len(parts) > depth and any(ROOT.glob(f"*/{'/'.join(parts)}/*.py")) else ""
    )


def pairs(package):
    within = (module for module in imports() if f"{module}.".startswith(f"{package}."))
    return [(module, other) for module in within for other in imports()[module]]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("inlier_solvers", {"inlier_data", "inlier_explorer", "cv2", *PLOTTING}),
        ("inlier_data", {"inlier_solvers", "inlier_explorer", *PLOTTING}),
        ("inlier_explorer.tables", PLOTTING),
        ("inlier_explorer.papers", PLOTTING),
    ],
)
def test_mathematics_and_files_need_no_user_interface(package, forbidden):
    imported = {other.split(".")[0] for _, other in pairs(package)}
    assert "numpy" in imported and not imported & forbidden


@pytest.mark.parametrize("package", LAYERS)
def test_a_folder_imports_only_those_before_it(package):
    place = LAYERS[package].index  # a new folder must be given a place
    ours = [(a, b) for a, b in pairs(package) if b.split(".")[0] == package and b not in SHARED]
    assert ours and not [(a, b) for a, b in ours if place(folder_of(a)) < place(folder_of(b))]


def test_no_page_imports_another():
    pages = {folder_of(module, 2) for module, _ in pairs("inlier_explorer.pages")} - {"", "flags"}
    within = [
        (a, b) for a, b in pairs("inlier_explorer.pages") if b.startswith("inlier_explorer.p")
    ]
    crossing = [(a, b) for a, b in within if folder_of(b, 2) in pages - {folder_of(a, 2)}]
    assert "regression" in pages and not crossing


def test_no_module_of_the_explorer_imports_itself_by_way_of_others():
    ours = {name: own for name, own in imports().items() if name.startswith("inlier_explorer.")}
    order = list(TopologicalSorter(ours).static_order())  # raises on a circle
    assert order.index("inlier_explorer.player.page") < order.index("inlier_explorer.player.shell")
