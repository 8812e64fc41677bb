"""The live view: a page served to this computer alone, at an address that other pages cannot guess."""

import json
import math
import queue
import secrets
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any

import av
import cv2

from keepsight.types import Image

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class LiveView(AbstractContextManager["LiveView"]):
    """Serves the newest picture at `url`. If `draws`, the user can drag a box on it."""

    def __init__(self, draws: bool = False, is_down: Callable[[], bool] = lambda: False) -> None:
        self.draws, self.is_down = draws, is_down
        self.text = ""
        """Shown under the picture, also after the run has ended."""
        self.held = False
        """The user is dragging."""
        self._readers: set[threading.Thread] = set()
        self.boxes: queue.SimpleQueue[tuple[float, ...]] = queue.SimpleQueue()
        """Drawn boxes as x y width height, in shares of the picture's size."""
        self._picture: Image | av.VideoFrame | None = None
        self._changed = threading.Condition()
        self._closed = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"view": self}))
        self.host, self.root = f"127.0.0.1:{self._server.server_port}", f"/{secrets.token_urlsafe(16)}/"
        self.url = f"http://{self.host}{self.root}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name="keepsight-view", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._closed = True
        for reader in list(self._readers):  # open pages get the last text before the process can end
            reader.join(1)
        self._server.shutdown()
        self._server.server_close()

    def show(self, picture: Image | av.VideoFrame) -> None:
        """Replace the picture. It is only encoded if somebody is looking."""
        with self._changed:
            self._picture = picture
            self._changed.notify_all()

    def news(self) -> Generator[bytes, None, None]:
        """Server-sent events with the stream's state and the text, until the run has ended."""
        self._readers.add(threading.current_thread())
        try:
            while True:
                closed = self._closed
                yield f"data: {json.dumps({'down': self.is_down(), 'text': self.text})}\n\n".encode()
                if closed:
                    return
                time.sleep(0.2)
        finally:
            self._readers.discard(threading.current_thread())
            self.held = False  # the page is gone

    def jpegs(self) -> Iterator[bytes]:
        shown = None
        while not self._closed:
            with self._changed:
                if self._picture is shown:
                    self._changed.wait(0.5)
                shown = self._picture
                image = shown.to_ndarray(format="bgr24") if isinstance(shown, av.VideoFrame) else shown
            if image is not None:
                yield cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


class _Handler(BaseHTTPRequestHandler):
    view: LiveView
    timeout = 10

    def do_GET(self) -> None:
        if (page := self._page()) == "":
            text = resources.files("keepsight.runs").joinpath("templates/live.html").read_text("utf-8")
            self._start(200, "text/html; charset=utf-8")
            self.wfile.write(text.replace("DRAWS", json.dumps(self.view.draws)).encode())
        elif page == "video":
            self._start(200, "multipart/x-mixed-replace; boundary=frame")
            with suppress(OSError):  # the page was closed
                for jpeg in self.view.jpegs():
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
        elif page == "news":
            self._start(200, "text/event-stream")
            with suppress(OSError), closing(self.view.news()) as events:
                self.wfile.writelines(events)
        else:
            self._start(404)

    def do_POST(self) -> None:
        if (page := self._page()) not in ("box", "hold") or not self.view.draws:
            return self._start(404)
        try:
            sent = json.loads(self.rfile.read(min(200, abs(int(self.headers["Content-Length"])))))
            if page == "hold":
                self.view.held = sent is True
                return self._start(204)
            x, y, w, h = map(float, sent)
        except (ValueError, TypeError):
            return self._start(400)
        if not (math.isfinite(x + y + w + h) and 0 <= x < 1 and 0 <= y < 1 and 0 < w <= 1 and 0 < h <= 1):
            return self._start(400)
        self.view.boxes.put((x, y, w, h))
        return self._start(204)

    def _page(self) -> str | None:
        """What is asked for, or None if the request is from another site or lacks the secret."""
        own = f"http://{self.view.host}"
        if self.headers["Host"] != self.view.host or self.headers.get("Origin", own) != own:
            return None
        root = self.view.root
        return (
            self.path[len(root) :] if secrets.compare_digest(self.path[: len(root)].encode(), root.encode()) else None
        )

    def _start(self, status: int, content_type: str = "text/plain") -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": content_type}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
