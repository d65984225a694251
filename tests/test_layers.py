import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLOTTING = {"bokeh", "holoviews", "panel", "param"}


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("solvers/inlier_solvers", {"inlier_data", "inlier_explorer", "cv2", *PLOTTING}),
        ("data/inlier_data", {"inlier_solvers", "inlier_explorer", *PLOTTING}),
        ("explorer/inlier_explorer/experiments", PLOTTING),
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
