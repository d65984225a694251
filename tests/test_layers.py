import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLOTTING = {"bokeh", "holoviews", "panel", "param"}


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("solvers/inlier_solvers", {"inlier_data", "inlier_explorer", "cv2", *PLOTTING}),
        ("data/inlier_data", {"inlier_solvers", "inlier_explorer", *PLOTTING}),
        ("explorer/inlier_explorer/tables", PLOTTING),
        ("explorer/inlier_explorer/papers", PLOTTING),
    ],
)
def test_imports_point_one_way(folder, forbidden):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    assert "numpy" in imported and not imported & forbidden


def test_no_module_of_the_explorer_imports_itself_by_way_of_others():
    imports = {}
    for path in (ROOT / "explorer").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT / "explorer").with_suffix("").parts)
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        lines = [node for node in nodes if isinstance(node, ast.ImportFrom)]
        imports[module] = {line.module for line in lines}
        imports[module] |= {f"{line.module}.{name.name}" for line in lines for name in line.names}
    order = list(TopologicalSorter(imports).static_order())  # raises on a circle
    assert order.index("inlier_explorer.player.page") < order.index("inlier_explorer.player.shell")
