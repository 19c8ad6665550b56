import ast
import importlib
import subprocess
import sys
from collections import Counter

import pytest

from airhockey_policy.moved import MOVED
from support.paths import ROOT, needs_ros

PACKAGE = ROOT / "airhockey_policy"
# Each imports only those before it.
ORDER = [
    *(
        "arrays",
        "clocks",
        "errors",
        "moved",
        "files",
        "yaml_text",
        "settings",
        "scheduling",
        "topics",
    ),
    *("table", "message_fields", "arm", "setups", "tracking", "policy", "controller", "__init__"),
    *("challenge", "simulation", "recording", "evaluation", "learning", "study", "display"),
    *("bringup", "ros", "nodes", "doctor", "acceptance", "bench", "cli", "__main__"),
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
    ("library", "users"), [("rclpy", {"ros", "nodes", "doctor", "bench"}), ("torch", {"learning"})]
)
def test_ros_and_torch_stay_in_their_packages(library, users):
    assert {package for _, package, name in imports() if name.split(".")[0] == library} <= users


def test_each_file_in_nodes_is_one_node():
    for file in (PACKAGE / "nodes").glob("[!_]*.py"):
        classes = [n.name for n in ast.parse(file.read_text()).body if isinstance(n, ast.ClassDef)]
        assert classes == [f"{file.stem.title()}Node"]


@needs_ros
@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_a_moved_module_is_the_same_under_its_released_path(old, new):
    package, _, name = f"airhockey_policy.{old}".rpartition(".")
    module = getattr(__import__(package, fromlist=[name]), name)
    assert module is importlib.import_module(f"airhockey_policy.{new}")


@needs_ros
def test_a_moved_program_runs_under_its_released_path():
    words = ["-m", "airhockey_policy.nodes.main", "tracker", "--ros-args", "-p", "seed:=-1"]
    result = subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=180)
    assert (result.returncode, "seed is -1" in result.stderr) == (2, True)


def test_no_two_modules_share_a_name_but_for_their_place_in_a_trainer_or_a_study():
    names = Counter(file.stem for file in PACKAGE.rglob("[!_]*.py"))
    shared = {name for name, count in names.items() if count > 1}
    assert shared == {"training", "network", "run", "summary"}
