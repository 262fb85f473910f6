"""One name has one meaning, so that a reader can find a thing by its name."""

import ast
from collections import Counter


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_modules_or_public_types_share_a_name(project_root):
    paths = list((project_root / "src").rglob("*.py"))
    types = [
        node.name for path in paths for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef)
    ]
    assert {"Target", "Model"} <= set(types)
    assert repeated(name for name in types if not name.startswith("_")) == []
    assert repeated(path.name for path in paths if not path.name.startswith("__")) == []
