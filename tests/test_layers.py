"""Imports point one way: between packages, between a package's folders, and between modules."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLOTTING = {"bokeh", "holoviews", "panel", "param"}
# Each imports only those before it. A module that is not listed comes last, but a folder must be.
LAYERS = {
    "inlier_solvers": "metrics core chains series lowrank gp multiview network matching",
    "inlier_data": "parsing",
    "inlier_explorer": "catalog protocol tables papers plots runs lessons player report pages "
    "gallery server commands",
}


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


def part_of(module, package):
    """The folder or module, right below the package, that holds this module."""
    return f"{module}.".removeprefix(f"{package}.").partition(".")[0]


def folders(package):
    return {path.parent.name for path in ROOT.glob(f"*/{package.replace('.', '/')}/*/__init__.py")}


def crossings(package):
    """(module, import) within the package, with the part that holds each."""
    own = [(a, b) for a, b in pairs(package) if b.startswith(f"{package}.")]
    return [(part_of(a, package), part_of(b, package), f"{a} imports {b}") for a, b in own]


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
    order = LAYERS[package].split()
    place = defaultdict(lambda: len(order), {name: at for at, name in enumerate(order)})
    assert folders(package) <= set(order) and crossings(package)
    assert not [line for a, b, line in crossings(package) if place[a] < place[b]]


def test_no_page_imports_another():
    pages, found = folders("inlier_explorer.pages") - {"flags"}, crossings("inlier_explorer.pages")
    assert "regression" in pages and found
    assert not [line for a, b, line in found if b in pages - {a}]


def test_no_module_of_the_explorer_imports_itself_by_way_of_others():
    ours = {name: own for name, own in imports().items() if name.startswith("inlier_explorer.")}
    order = list(TopologicalSorter(ours).static_order())  # raises on a circle
    assert order.index("inlier_explorer.player.page") < order.index("inlier_explorer.player.shell")
