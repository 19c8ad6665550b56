"""The live page's HTTP server. Its threads hand out what the node gave, and queue what is asked.

A browser asks for each frame once it has drawn the last, so a slow one skips frames and never lags.
"""

from __future__ import annotations

import contextlib
import errno
import ipaddress
import json
import secrets
import socket
import sys
import threading
import time
from collections import deque
from concurrent import futures
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.tools.live_view.origins import is_loopback, refusal

_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{
        f"/{name}.js": (f"{name}.js", "text/javascript")
        for name in ("page", "link", "controls", "stage", "lens", "paint", "capsules")
    },
}
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_PORTS_TRIED = 100
_MAX_REQUEST_BYTES = 2000
# Times, in seconds.
_FRAME_PATIENCE = 1.0
_ANSWER_PATIENCE = 10.0
_LAST_DELIVERY = 0.3


class Request(NamedTuple):
    """What a browser asks for. Set `answer` to the reason for a refusal, or to an empty text."""

    name: str
    value: Any
    answer: futures.Future[str]


class Server(ThreadingTCPServer):
    """Listens on `port`, or on the next free one.

    Attributes:
        run: is new with each server. A request names the run that it is meant for.
        token: is empty on this machine's loopback. Elsewhere, every request needs it.
        browsers: how many wait for the next frame.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int, scene: dict[str, Any]) -> None:
        self._listen(host, port)
        self.host, self.run = self.server_address[0], secrets.token_hex(8)
        self.token = "" if is_loopback(str(self.host)) else secrets.token_urlsafe(12)
        self.scene = scene | {"run": self.run, "needs_token": bool(self.token)}
        self.requests: deque[Request] = deque()
        self.browsers, self.picture, self.closed = 0, b"", False
        self._frame, self._watched, self._shown = b"", False, threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    @property
    def address(self) -> str:
        """Without the token."""
        host = str(self.host)
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        return f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"

    def show(self, frame: dict[str, Any]) -> None:
        with self._shown:
            self._frame = json.dumps(frame | {"run": self.run}).encode()
            self._shown.notify_all()

    def close(self, last_frame: dict[str, Any]) -> None:
        """A browser that is between two requests still gets the last frame."""
        with self._shown:
            self.closed = True
            self.show(last_frame)
        time.sleep(_LAST_DELIVERY * self._watched)
        self.shutdown()
        self.server_close()

    def next_frame(self) -> bytes:
        """Empty if the node gives none, so that an old frame never passes for live."""
        with self._shown:
            self.browsers, self._watched = self.browsers + 1, True
            fresh = self.closed or self._shown.wait(_FRAME_PATIENCE)
            self.browsers -= 1
            return self._frame if fresh else b""

    def ask(self, fields: dict[str, Any]) -> str:
        """Return why it is refused, or nothing once it has been done."""
        if fields.get("run") != self.run:
            return "another run has this address now"
        if self.token and not secrets.compare_digest(ascii(fields.get("token")), ascii(self.token)):
            return "the controls need the whole address that the run printed, with its token"
        if fields.get("name") is None:  # The page tries its token.
            return ""
        request = Request(str(fields["name"]), fields.get("value"), futures.Future())
        self.requests.append(request)
        try:
            return request.answer.result(_ANSWER_PATIENCE)
        except futures.TimeoutError:
            return "the node has not answered"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # A browser may go at any time.
            super().handle_error(request, client_address)

    def _listen(self, host: str, first: int) -> None:
        try:
            found = socket.getaddrinfo(host, first, type=socket.SOCK_STREAM)
            self.address_family, _, _, _, address = found[0]
            for port in range(first, first + _PORTS_TRIED):
                try:
                    return super().__init__((str(address[0]), port), _Handler)
                except OSError as error:
                    if error.errno != errno.EADDRINUSE:
                        raise
        except (OSError, UnicodeError) as error:
            raise AirHockeyError(f"cannot listen on viewer_host {host!r}: {error}") from None
        raise AirHockeyError(f"viewer_port {first} and the {_PORTS_TRIED - 1} after it are in use")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self._is_ours():
            return
        if path in _FILES:
            name, kind = _FILES[path]
            self._send(resources.files(__package__).joinpath(name).read_bytes(), kind)
        elif path == "/scene":
            self._send(json.dumps(self.server.scene).encode())
        elif path == "/camera":
            self._send(self.server.picture, "image/jpeg")
        elif path != "/frame":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif frame := self.server.next_frame():
            self._send(frame)
        else:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, "The viewer node is held up")

    def do_POST(self) -> None:
        if not self._is_ours():
            return
        if self.path == "/ask" and isinstance(fields := self._body(), dict):
            self._send(json.dumps({"refusal": self.server.ask(fields)}).encode())
        else:
            self.send_error(HTTPStatus.BAD_REQUEST, "Expected a JSON object at /ask")

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is the run's."""

    def _is_ours(self) -> bool:
        host, origin = self.headers.get("Host", ""), self.headers.get("Origin")
        if reason := refusal(host, origin, str(self.server.host)):
            self.send_error(HTTPStatus.FORBIDDEN, reason)
        return not reason

    def _body(self) -> object:
        with contextlib.suppress(TypeError, ValueError, RecursionError):
            if 0 <= (length := int(self.headers["Content-Length"])) <= _MAX_REQUEST_BYTES:
                return json.loads(self.rfile.read(length))
        return None

    def _send(self, content: bytes, kind: str = "application/json") -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("Cache-Control", "no-store")
        if self.server.closed:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)
