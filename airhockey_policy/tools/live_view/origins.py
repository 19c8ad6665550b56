"""Keeping other web pages in the operator's browser away from the live view."""

from __future__ import annotations

import ipaddress
from urllib.parse import urlsplit


def refusal(host: str, origin: str | None, viewer_host: str) -> str:
    """Return why a request with these Host and Origin headers is refused, or nothing."""
    try:
        name, source = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
    except ValueError:
        return "The request's Host or Origin is malformed."
    if origin is not None and source.lower() != host.lower():
        return "The live view takes connections from its own page only."
    # Any site can point its own name at this machine, and would then pass the check above.
    if is_loopback(viewer_host) and not is_loopback(name):
        return "The live view listens on this machine only: open it as localhost."
    return ""


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"
