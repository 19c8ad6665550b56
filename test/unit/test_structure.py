import ast

import pytest

from support.paths import ROOT

PACKAGE = ROOT / "airhockey_policy"
# Each imports only those before it.
ORDER = [
    *("common", "table", "arm", "world", "rules", "topics", "tracking", "policy", "controller"),
    *("__init__", "challenge", "recording", "simulation", "training", "research"),
    *("bringup", "ros", "tools", "nodes", "cli", "__main__"),
]


def imports():
    """Yield each source file, its package, and a name that it imports, wherever it does so."""
    for file in PACKAGE.rglob("*.py"):
        package = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((file.name, package, start + alias.name) for alias in node.names)


def test_each_package_imports_only_those_before_it():
    upward = [
        (package, file, name)
        for file, package, name in imports()
        if name.startswith("airhockey_policy.")
        and name != "airhockey_policy.__version__"
        and ORDER.index(name.split(".")[1]) > ORDER.index(package)
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("library", "users"),
    [("rclpy", {"ros", "nodes", "tools"}), ("torch", {"training", "research"})],
)
def test_ros_and_torch_stay_in_their_packages(library, users):
    assert {package for _, package, name in imports() if name.split(".")[0] == library} <= users


def test_each_file_in_nodes_is_one_node():
    for file in (PACKAGE / "nodes").glob("[!_]*.py"):
        classes = [n.name for n in ast.parse(file.read_text()).body if isinstance(n, ast.ClassDef)]
        assert classes == [f"{file.stem.title()}Node"]
