"""The names and keyword arguments of rclpy and launch that our source uses.

Their objects are untyped to us. So an attribute counts as rclpy's if the installed rclpy has one
of that name anywhere. launch is not installed, and there every attribute counts that is not ours.
"""

import ast
import re
from pathlib import Path

from airhockey_policy.bringup.plans import Plan, ProcessPlan
from support.paths import ROOT

PACKAGES = ("rclpy", "launch", "launch_ros")
BUILT_IN = {name for kind in (str, bytes, list, dict, set) for name in dir(kind)}
PLANS = {name for kind in (Plan, ProcessPlan) for name in (*dir(kind), *kind.__annotations__)}
_DEFINED = re.compile(r"(?:def |class |self\.)(\w+)|^ {4}(\w+)(?::| =)", re.MULTILINE)


def _defined(source):
    return {first or second for first, second in _DEFINED.findall(source)}


def rclpy_words():
    import rclpy
    from rclpy.impl.implementation_singleton import rclpy_implementation as compiled

    sources = "".join(file.read_text() for file in Path(rclpy.__file__).parent.glob("*.py"))
    words = _defined(sources)
    words |= {word for name, part in vars(compiled).items() for word in (name, *dir(part))}
    return {word for word in words - BUILT_IN if not word.startswith("__")}


def used_names(words):
    """Return each with a file that uses it."""
    files = [f for d in ("airhockey_policy", "launch", "config") for f in (ROOT / d).rglob("*.py")]
    facing = re.compile(r"^\s*(from|import) (rclpy|launch|airhockey_policy\.ros)", re.MULTILINE)
    sources = {file: file.read_text() for file in files}
    # A plain word that we define too, such as `status`, says nothing about rclpy.
    words = words - {word for word in _defined("".join(sources.values())) if word.isalpha()}
    return {
        name: file.relative_to(ROOT)
        for file, source in sources.items()
        if facing.search(source)
        for name in names_in(source, words)
    }


def names_in(source, words):
    nodes, theirs, others = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            full = f"{node.module}.{alias.name}" if hasattr(node, "module") else alias.name
            if full.partition(".")[0] in PACKAGES:
                theirs[alias.asname or alias.name] = full
            else:
                others.add(alias.asname or alias.name)
    launching = any(name.startswith("launch") for name in theirs.values())

    def foreign(node):
        if not isinstance(node, ast.Attribute) or (owner := getattr(node.value, "id", 0)) in others:
            return False
        if launching:
            return node.attr not in BUILT_IN | PLANS
        own = owner == "self" and node.attr in defined
        return node.attr in words and not own

    defined = {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
    defined |= {n.attr for n in nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store}
    yield from theirs.values()
    for node in nodes:
        if foreign(node):
            yield f".{node.attr}"
        elif isinstance(node, ast.Subscript) and getattr(node.slice, "value", None) in words:
            yield f"[{node.slice.value}]"
        elif isinstance(node, ast.Call):
            call = getattr(node.func, "id", "")
            if call in theirs or foreign(node.func) or getattr(node.func, "attr", "") == "__init__":
                name = theirs.get(call) or f".{node.func.attr}"
                yield from (f"{name}({word.arg or '**'}=)" for word in node.keywords)
