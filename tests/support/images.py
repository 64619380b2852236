"""A loopback HTTP server of disk images."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Images:
    """Serves DEFAULT_CONTENT under any name, except that names starting with "missing" are 404 until added."""

    DEFAULT_CONTENT = b"a small disk image\n" * 64

    def __init__(self):
        self.requests = []  # the paths asked for, with their queries
        self._answers = {}
        images = self

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self):
                self.send_head()

            def do_GET(self):
                self.wfile.write(self.send_head())

            def send_head(self):
                images.requests.append(self.path)
                status, content = images._answer(unquote(urlsplit(self.path).path).lstrip("/"))
                self.send_response(status)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                return content

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.request_queue_size = 1024
        self._server.server_bind()
        self._server.server_activate()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, name="disk.img"):
        return f"http://127.0.0.1:{self._server.server_port}/{name}"

    def add(self, name, content=DEFAULT_CONTENT, status=200):
        """Serve this content under a name, and return its URL."""
        self._answers[name] = (status, content)
        return self.url(name)

    def _answer(self, name):
        default = (404, b"not found") if name.startswith("missing") else (200, self.DEFAULT_CONTENT)
        return self._answers.get(name, default)
