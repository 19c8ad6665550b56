"""Checking ROS names before ROS does, which would answer with a traceback."""

from __future__ import annotations

import re

from airhockey_policy.common.errors import AirHockeyError

_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_MAX_LENGTH = 180


def require_name(kind: str, text: str) -> None:
    if len(text) > _MAX_LENGTH or not _NAME.fullmatch(text):
        raise AirHockeyError(
            f"{kind} is {text!r}, expected a ROS name: up to {_MAX_LENGTH} letters, digits and _, "
            "in parts separated by / that start with no digit"
        )


def absolute_namespace(text: str) -> str:
    if text.strip("/"):
        require_name("namespace", text.rstrip("/"))
    return "/" + text.strip("/")
