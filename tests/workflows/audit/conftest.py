import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest


class Pages(BaseHTTPRequestHandler):
    """Answers with `server.answer(doc)`: a status, or a status and headers."""

    def do_GET(self):
        doc = unquote(self.path.removeprefix("/article/"))
        self.server.paths.append(self.path)
        self.server.asked.append(doc)
        self.server.login = self.headers["Authorization"]
        answer = self.server.answer(doc)
        if answer == "hang":
            time.sleep(0.3)
        if isinstance(answer, str):
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as site:
        site.asked, site.paths = [], []
        site.url = f"http://127.0.0.1:{site.server_port}/article/{{doc}}"
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()
