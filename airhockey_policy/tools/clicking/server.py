"""Serving the page to this machine, until its points are accepted."""

from __future__ import annotations

import base64
import json
import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.tracking.camera import drawing
from airhockey_policy.tracking.camera.clicks import LANDMARKS
from airhockey_policy.tracking.camera.images import Pixels
from airhockey_policy.tracking.camera.survey import Findings

MAX_POINTS = 60
_MAX_REQUEST_BYTES = 10_000
_HOST = "127.0.0.1"
_PATIENCE = 30.0  # s
_FILES = {"": ("page.html", "text/html"), "page.js": ("page.js", "text/javascript")}
_POLICY = "default-src 'self'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Verdict(NamedTuple):
    """`fault` says why the points cannot be accepted, if they cannot."""

    findings: Findings
    fault: str


class ClickingPage(ThreadingHTTPServer):
    """Shows `picture`, a shrunken image of `size`. `judge` says what follows from clicks on it."""

    def __init__(
        self, picture: Pixels, size: tuple[int, int], judge: Callable[[Floats], Verdict]
    ) -> None:
        super().__init__((_HOST, 0), _Request)
        # Other pages in the browser can reach this port, but cannot guess this.
        self.root = f"/{secrets.token_urlsafe(12)}/"
        self.address = f"http://{_HOST}:{self.server_port}{self.root}"
        self.opening = {"picture": _inline(picture), "size": size, "most": MAX_POINTS}
        self._judge, self._turn, self.done = judge, threading.Lock(), threading.Event()
        self._last: tuple[Floats, Verdict] | None = None

    def wait(self) -> tuple[Floats, Findings]:
        """Return the clicks that were accepted, in the image's own pixels, and what they gave."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            self.done.wait()
        finally:
            self.shutdown()
            self.server_close()
        assert self._last is not None
        return self._last[0], self._last[1].findings

    def answer(self, clicks: Floats, accept: bool) -> dict[str, Any]:
        with self._turn:
            try:
                if self.done.is_set():
                    raise AirHockeyError("the points have been accepted already")
                if self._last is None or not np.array_equal(self._last[0], clicks):
                    self._last = clicks, self._judge(clicks)
            except AirHockeyError as error:
                return {"fault": str(error)}
            findings, fault = self._last[1]
        view, puck, fit = findings.view, findings.puck, findings.calibration.fit
        return {
            "fault": fault,
            "accepted": accept and not fault,
            "summary": f"The points fit to {fit['rms_mm']:.1f} mm rms. {findings.summary}",
            "picture": _inline(findings.shown),
            "outline": [line.round(2).tolist() for line in drawing.outline(view)],
            "puck": puck and drawing.ring(view, puck).round(2).tolist(),
        }


class _Request(BaseHTTPRequestHandler):
    server: ClickingPage
    timeout = _PATIENCE

    def do_GET(self) -> None:
        if self._name in _FILES:
            name, kind = _FILES[self._name]
            self._send(resources.files(__package__).joinpath(name).read_bytes(), kind)
        elif self._name == "opening":
            self._send(json.dumps(self.server.opening).encode())
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if self._name not in ("fit", "accept"):
            self.send_error(HTTPStatus.NOT_FOUND)
        elif (clicks := self._clicks()) is None:
            self.send_error(HTTPStatus.BAD_REQUEST, f"Expected {LANDMARKS} to {MAX_POINTS} points")
        else:
            answer = self.server.answer(clicks, self._name == "accept")
            self._send(json.dumps(answer).encode())
            if answer.get("accepted"):
                self.server.done.set()

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is the calibration's."""

    @property
    def _name(self) -> str:
        root = self.server.root
        return self.path.removeprefix(root) if self.path.startswith(root) else "?"

    def _clicks(self) -> Floats | None:
        try:
            length = min(max(int(self.headers["Content-Length"]), 0), _MAX_REQUEST_BYTES)
            clicks = np.array(json.loads(self.rfile.read(length)), float)
        except (TypeError, ValueError, RecursionError):
            return None
        shaped = clicks.shape[1:] == (2,) and LANDMARKS <= len(clicks) <= MAX_POINTS
        return clicks if shaped and np.isfinite(clicks).all() else None

    def _send(self, content: bytes, kind: str = "application/json") -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(content)


def _inline(picture: Pixels) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(drawing.jpeg(picture)).decode()}"
