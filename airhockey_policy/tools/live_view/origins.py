"""Keeping other web pages in the operator's browser away from the live view's controls."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio import server


def refusal(host: str, origin: str | None, viewer_host: str) -> str:
    """Return why a request with these Host and Origin headers is refused, or nothing."""
    try:
        name, source = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
    except ValueError:
        return "The request's Host or Origin is malformed."
    if origin is not None and source.lower() != host.lower():
        return "The live view takes connections from its own page only."
    # Any site can point its own name at this machine, and would then pass the check above.
    if _is_loopback(viewer_host) and not _is_loopback(name):
        return "The live view listens on this machine only: open it as localhost."
    return ""


@contextmanager
def own_page_only(viewer_host: str) -> Iterator[None]:
    """Make servers that start in this block apply `refusal`. viser has no setting for it."""
    serve = server.serve

    def guarded(*args: Any, process_request: Any, **options: Any) -> Any:
        def screen(connection: Any, request: Any) -> Any:
            headers = request.headers
            if reason := refusal(headers.get("Host", ""), headers.get("Origin"), viewer_host):
                return connection.respond(HTTPStatus.FORBIDDEN, f"{reason}\n")
            return process_request(connection, request)

        return serve(*args, process_request=screen, **options)

    server.serve = guarded  # type: ignore[assignment, misc]
    try:
        yield
    finally:
        server.serve = serve  # type: ignore[misc]


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"
