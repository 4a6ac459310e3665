import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest


class Handler(BaseHTTPRequestHandler):
    """Serves a folder, after playing one of the server's `faults` for each request."""

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        server.on_request()
        fault = server.faults.pop(0) if server.faults else None
        path = server.folder / unquote(self.path[1:])
        if isinstance(fault, int) or not (fault or path.is_file()):
            self.answer(fault or 404, b"", {"Retry-After": server.retry_after})
        elif fault:
            self.answer(200, fault[0], {"Content-Length": fault[1]})
        else:
            self.send_file(path.read_bytes())

    def send_file(self, content):
        etag = f'"{hashlib.md5(content).hexdigest()}"' if self.server.etags else None
        first, size = int(self.headers.get("Range", "bytes=0-")[6:-1]), len(content)
        first *= self.server.ranges and self.headers.get("If-Range", etag) == etag
        self.server.offsets.append(first)
        headers = {"ETag": etag, "Content-Length": max(0, size - first)}
        headers["Content-Range"] = f"bytes {first}-{size - 1}/{size}" if first else None
        status = 416 if first >= size else 206 if first else 200
        self.answer(status, content[first:][: self.server.cut_after], headers)

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback. A fault is a status, or a body with the length that is promised.

    `offsets` holds the first byte of each answer that came from a file.
    """
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.url = tmp_path / "mirror", f"http://127.0.0.1:{server.server_port}"
        server.folder.mkdir()
        server.requests, server.offsets, server.faults = [], [], []
        server.ranges = server.etags = True
        server.cut_after = server.retry_after = None
        server.on_request = lambda: None
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
