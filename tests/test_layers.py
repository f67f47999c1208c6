"""The Python package's imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import flashlane

PACKAGE = Path(flashlane.__file__).parent


def imported(path):
    """The package's own modules and subpackages that a file imports, even inside a function."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("flashlane."):
            yield node.module.split(".")[1]


def test_no_module_or_subpackage_imports_one_that_imports_it():
    needs = {}
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        needs.setdefault(part, set()).update(set(imported(path)) - {part})
    order = list(TopologicalSorter(needs).static_order())
    assert order.index("report") < order.index("study") < order.index("cli")
