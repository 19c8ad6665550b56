"""The live page of a run that is only a `View`, and a network link that can be cut."""

import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

from airhockey_policy.arm.state import ArmStatus
from airhockey_policy.tools.live_view.controls import PARAMETERS
from airhockey_policy.tools.live_view.page import Page
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.world import CHALLENGE

# Apart from the default and from `OWN_PORT`, which other tests' runs take.
_PORT = 18180


class Run:
    """It grants what is not in `refusals`, and keeps that in `granted`."""

    def __init__(self, port=_PORT, host="127.0.0.1", setup=CHALLENGE, **fields):
        settings = {
            "simulator": {"arm": "sim", "puck": "sim", "serve": True},
            "tracker": {"blackout_ms": 600.0, "noise_mm": 0.0},
            "policy": {"model": "k0", "level": "hard", "play": "defend"},
        }
        usual = {"live": True, "model": "k0", "state": ArmStatus("active: following the policy")}
        pose = setup.kinematics.pose(setup.kinematics.home)
        self.view = View(setup, settings=settings, pose=pose, **usual | fields)
        self.page, self.granted, self.refusals = Page(host, port, setup, "/lab"), [], {}
        self.page.show(self.view)
        self.port = urlsplit(self.page.address).port
        self.url = f"http://127.0.0.1:{self.port}"
        self._ended, self._thread = threading.Event(), threading.Thread(target=self._run)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()
        self.page.close()

    def _run(self):
        while not self._ended.wait(0.1):
            for name, value, answer in self.page.take_requests():
                if name not in self.refusals:
                    self.granted.append((name, value))
                    if name in PARAMETERS:
                        self.view.settings[PARAMETERS[name]][name] = value
                answer.set_result(self.refusals.get(name, ""))
            self.page.show(self.view)


class Cable(socketserver.ThreadingTCPServer):
    """Leads to the local `port`. While that is None, all that is sent vanishes without a word."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Wire)
        self.port, self.url = port, f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Wire(socketserver.BaseRequestHandler):
    def handle(self):
        near, port = self.request, self.server.port
        with contextlib.suppress(OSError), socket.socket() as far:
            if port:
                far.connect(("127.0.0.1", port))
            while port and port == self.server.port:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if port == self.server.port:
                    (far if source is near else near).sendall(data)
            while near.recv(65536):
                pass
