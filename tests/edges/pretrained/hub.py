"""A stand-in for Hugging Face on this computer."""

import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
from huggingface_hub import constants, file_download

from napari_sketchedges.edges.pretrained import network, weights

CONTENT = np.random.default_rng(0).bytes(40_000)


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.command)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", weights.REVISION)
        self.send_header("ETag", f'"{weights.SHA256}"')
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        if "Range" in self.headers:  # Once the connection has broken, it stays so.
            return
        self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(self.server.content[:20_000])
            self.server.may_finish.wait()
            self.wfile.write(self.server.content[20_000:])

    def log_message(self, *details):
        pass


@contextmanager
def serving(home, monkeypatch):
    """Yield the server. Set its `status` or `content` for a fault, and clear `may_finish` to stall it half way."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.requests, server.status, server.content, server.may_finish = [], 200, CONTENT, threading.Event()
    server.may_finish.set()
    address = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_ASSETS_CACHE": str(home / "assets"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "DOWNLOAD_CHUNK_SIZE": 10_000,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(file_download, "time", SimpleNamespace(sleep=lambda seconds: None))  # Between its retries.
    monkeypatch.setattr(weights, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(weights, "BYTES", len(CONTENT))
    monkeypatch.setattr(network, "_loaded", {})
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    try:
        yield server
    finally:
        server.may_finish.set()
        join_downloads()
        server.shutdown()
        server.server_close()


def join_downloads():
    for thread in threading.enumerate():
        if thread.name == "sketchedges-download":
            thread.join()
