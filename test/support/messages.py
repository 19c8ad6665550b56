"""Message packages that have no wheels, built against those that have."""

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
PACKAGES = {
    "tf2_msgs": {"TFMessage": ["geometry_msgs/TransformStamped[] transforms"]},
    "mocap4r2_msgs": {
        "RigidBody": ["string rigid_body_name", _POSE],
        "RigidBodies": [_HEADER, "uint32 frame_number", "RigidBody[] rigidbodies"],
    },
}
_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
rosidl_generate_interfaces({name} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""
_MANIFEST = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>For tests</description><maintainer email="a@example.org">tests</maintainer>
<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group></package>"""


def environment_with(name):
    """Return the variables under which a process can import that package."""
    if importlib.util.find_spec(name):
        return {}
    if not (Path(sys.prefix, "share/rosidl_default_generators").exists() and shutil.which("c++")):
        pytest.skip(f"no {name}, and no compiler or generators to build it with")
    digest = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    root = Path(sys.prefix) / "test_messages" / digest / name
    root.mkdir(parents=True, exist_ok=True)
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "built").exists():
            _build(name, root)
            (root / "built").touch()
    (modules,) = (root / "install").glob(f"**/*-packages/{name}")
    paths = {"PYTHONPATH": modules.parent, "LD_LIBRARY_PATH": root / "install/lib"}
    return {k: os.pathsep.join(filter(None, [str(v), os.getenv(k)])) for k, v in paths.items()}


def _build(name, root):
    (root / "msg").mkdir(exist_ok=True)
    for message, fields in PACKAGES[name].items():
        (root / f"msg/{message}.msg").write_text("\n".join(fields))
    files = " ".join(f"msg/{message}.msg" for message in PACKAGES[name])
    (root / "CMakeLists.txt").write_text(_PROJECT.format(name=name, files=files))
    (root / "package.xml").write_text(_MANIFEST.format(name=name))
    _use_our_own_headers()
    scripts = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    environment["AMENT_PREFIX_PATH"] = sys.prefix
    options = {"CMAKE_PREFIX_PATH": sys.prefix, "CMAKE_INSTALL_PREFIX": root / "install"}
    options |= {"Python3_EXECUTABLE": sys.executable, "BUILD_TESTING": "OFF"}
    for words in (
        ["-G", "Ninja", "-B", "build", *(f"-D{key}={value}" for key, value in options.items())],
        ["--build", "build", "--target", "install"],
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
