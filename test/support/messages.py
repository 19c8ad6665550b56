"""Message packages that have no wheels, built once against those that have."""

import ctypes
import fcntl
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

_HEADER, _POSE = "std_msgs/Header header", "geometry_msgs/Pose pose"
# Of ros2_control's ControllerState only the first fields, which are the same in every release.
PACKAGES = {
    "tf2_msgs": {"msg/TFMessage.msg": ["geometry_msgs/TransformStamped[] transforms"]},
    "mocap4r2_msgs": {
        "msg/RigidBody.msg": ["string rigid_body_name", _POSE],
        "msg/RigidBodies.msg": [_HEADER, "uint32 frame_number", "RigidBody[] rigidbodies"],
    },
    "controller_manager_msgs": {
        "msg/ControllerState.msg": ["string name", "string state"],
        "srv/ListControllers.srv": ["---", "ControllerState[] controller"],
    },
}
_WORKSPACE = """
cmake_minimum_required(VERSION 3.20)
project(test_messages)
foreach(package {names})
  add_subdirectory(${{package}})
endforeach()
"""
_PROJECT = """
project({name})
foreach(package ament_cmake rosidl_default_generators {needs})
  find_package(${{package}} REQUIRED)
endforeach()
# rclpy needs no C++ library, and those would take longer than all the rest.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
rosidl_generate_interfaces({name} {files} DEPENDENCIES {needs})
"""
_MANIFEST = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>For tests</description><maintainer email="a@example.org">tests</maintainer>
<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group></package>"""
_LIBRARIES = ("__rosidl_typesupport_fastrtps_c", "__rosidl_typesupport_introspection_c")
_EXTENSION = "_s__rosidl_typesupport_c"
_LOADED = set()


def environment_with(*names):
    """Return the variables under which a process can import those packages."""
    folders = [_built() / name for name in names if _is_ours(name)]
    paths = {"PYTHONPATH": [f / "rosidl_generator_py" for f in folders], "LD_LIBRARY_PATH": folders}
    return {
        key: os.pathsep.join(filter(None, [*map(str, added), os.getenv(key)]))
        for key, added in paths.items()
        if added
    }


def load(name):
    """Let this process import that package."""
    if name not in _LOADED and _is_ours(name):
        folder = _built() / name
        for library in _LIBRARIES:  # ROS opens them by name, and then finds them open.
            ctypes.CDLL(str(folder / f"lib{name}{library}.so"))
        sys.path.append(str(folder / "rosidl_generator_py"))
        _LOADED.add(name)


def _is_ours(name):
    return name in _LOADED or not importlib.util.find_spec(name)


def _built():
    if not (Path(sys.prefix, "share/rosidl_default_generators").exists() and shutil.which("c++")):
        pytest.skip("a message package is missing, and so are a compiler or generators to build it")
    digest = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    root = Path(sys.prefix) / "test_messages" / digest
    root.mkdir(parents=True, exist_ok=True)
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "built").exists():
            _write_sources(root)
            _build(root)
            (root / "built").touch()
    return root / "build"


def _write_sources(root):
    (root / "CMakeLists.txt").write_text(_WORKSPACE.format(names=" ".join(PACKAGES)))
    for name, types in PACKAGES.items():
        texts = {file: "\n".join(fields) for file, fields in types.items()}
        needs = " ".join(sorted({"std_msgs", *re.findall(r"(\w+)/", " ".join(texts.values()))}))
        texts["CMakeLists.txt"] = _PROJECT.format(name=name, files=" ".join(types), needs=needs)
        texts["package.xml"] = _MANIFEST.format(name=name)
        for file, text in texts.items():
            (root / name / file).parent.mkdir(parents=True, exist_ok=True)
            (root / name / file).write_text(text)


def _build(root):
    _use_our_own_headers()
    scripts = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    environment["AMENT_PREFIX_PATH"] = sys.prefix
    options = {"CMAKE_PREFIX_PATH": sys.prefix, "Python3_EXECUTABLE": sys.executable}
    options["BUILD_TESTING"] = "OFF"
    targets = [name + part for name in PACKAGES for part in (*_LIBRARIES, _EXTENSION)]
    for words in (
        ["-G", "Ninja", "-B", "build", *(f"-D{key}={value}" for key, value in options.items())],
        ["--build", "build", "--target", *targets],
    ):
        done = subprocess.run(
            ["cmake", *words],
            cwd=root,
            env=environment,
            capture_output=True,
            text=True,
            timeout=500,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


def _use_our_own_headers():
    """The wheels' CMake files name the include folders of the machine that built them."""
    for file in Path(sys.prefix).glob("share/*/cmake/*generator_pyExport.cmake"):
        text = re.sub(
            r'(?<=[";])/[^";]*/include/python3[^";]*',
            sysconfig.get_path("include"),
            file.read_text(),
        )
        file.write_text(re.sub(r'(?<=[";])/[^";]*/numpy/_?core/include', np.get_include(), text))
