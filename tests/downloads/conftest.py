import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest


class Handler(BaseHTTPRequestHandler):
    """Serves a folder, after playing one of the server's `faults` for each request."""

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        server.agents.add(self.headers["User-Agent"])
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
        first, size = int(self.headers.get("Range", "bytes=0-")[6:-1]), len(content)
        first *= self.server.ranges
        self.server.offsets.append(first)
        body, framing = content[first:][: self.server.cut_after], self.server.framing
        headers = {"Content-Length": None if framing else max(0, size - first)}
        total = size if self.server.totals else "*"
        headers["Content-Range"] = f"bytes {first}-{size - 1}/{total}" if first else None
        if framing == "chunks":
            headers["Transfer-Encoding"] = "chunked"
            body = b"%x\r\n%s\r\n" % (len(body), body) * bool(body) + b"0\r\n\r\n"
        self.answer(416 if first >= size else 206 if first else 200, body, headers)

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

    `offsets` holds the first byte of each answer that came from a file. With a `framing`,
    "close" or "chunks", answers state no length, and without `totals` nor do those to a range.
    """
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.url = tmp_path / "mirror", f"http://127.0.0.1:{server.server_port}"
        server.folder.mkdir()
        server.requests, server.offsets, server.faults = [], [], []
        server.agents = set()
        server.ranges = server.totals = True
        server.cut_after = server.retry_after = server.framing = None
        server.on_request = lambda: None
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
