import ast
import graphlib

import pytest

from support.paths import ROOT

PACKAGE = ROOT / "airhockey_policy"
# Each imports only those before it.
ORDER = [
    *("common", "table", "arm", "world", "rules", "topics", "tracking", "policy", "controller"),
    *("__init__", "challenge", "recording", "simulation", "training", "research"),
    *("bringup", "ros", "tools", "nodes", "cli", "__main__"),
]


FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}
NODES = {module: list(ast.walk(ast.parse(file.read_text()))) for module, file in FILES.items()}


def package_of(module):
    return [*module.split("."), "__init__"][1]


def imports():
    """Yield each module and one that it imports, wherever it does so."""
    for module, nodes in NODES.items():
        for node in nodes:
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names = (f"{node.module}.{a.name}" for a in node.names if a.name != "__version__")
                yield from ((module, name if name in FILES else node.module) for name in names)


OURS = [(module, other) for module, other in imports() if other in FILES]


def test_each_package_imports_only_those_before_it():
    rank = {module: ORDER.index(package_of(module)) for module in FILES}
    assert [(module, other) for module, other in OURS if rank[other] > rank[module]] == []


def test_no_files_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter()
    for module, other in OURS:
        order.add(module, other)
    assert len(list(order.static_order())) > 200


def test_only_the_command_line_imports_the_research():
    users = {package_of(module) for module, other in OURS if package_of(other) == "research"}
    assert users == {"research", "cli"}


def test_no_parameter_defaults_to_the_challenges_world():
    defaults = [
        (module, ast.unparse(default))
        for module, nodes in NODES.items()
        for node in nodes
        if isinstance(node, ast.arguments)
        for default in filter(None, [*node.defaults, *node.kw_defaults])
    ]
    assert [pair for pair in defaults if "CHALLENGE" in pair[1]] == []


def test_the_architecture_page_names_every_package():
    page = (ROOT / "docs/reference/architecture.md").read_text()
    assert [name for name in ORDER if not name.startswith("_") and f"`{name}" not in page] == []


@pytest.mark.parametrize(
    ("library", "users"),
    [("rclpy", {"ros", "nodes", "tools"}), ("torch", {"training", "research"})],
)
def test_ros_and_torch_stay_in_their_packages(library, users):
    assert {
        package_of(module) for module, name in imports() if name.split(".")[0] == library
    } <= users


def test_each_file_in_nodes_is_one_node():
    for file in (PACKAGE / "nodes").glob("[!_]*.py"):
        classes = [n.name for n in ast.parse(file.read_text()).body if isinstance(n, ast.ClassDef)]
        assert classes == [f"{file.stem.title()}Node"]
