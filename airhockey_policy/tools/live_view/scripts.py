"""Running our own JavaScript in the page, through viser's public interface."""

from __future__ import annotations

from html import escape

import viser

# Behind the camera and far from the table, so that its empty box is never in the picture.
_OUT_OF_SIGHT = (0.0, -1000.0, 1000.0)


class ScriptRunner:
    """Each browser runs the latest script once, also a browser that connects later.

    It lives in the scene, since a folded panel drops its content.
    """

    def __init__(self, server: viser.ViserServer) -> None:
        with server.scene.add_3d_gui_container("/script", position=_OUT_OF_SIGHT):
            self._html = server.gui.add_html("")

    def run(self, script: str) -> None:
        # A browser ignores an inserted script element, but runs the handler of a broken image.
        self._html.content = f'<img hidden src="data:," onerror="{escape(script)}">'
