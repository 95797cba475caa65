"""Serves the page and its data, to that page only."""

from __future__ import annotations

import ipaddress
import socket
import socketserver
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import parse_qsl, urlsplit

from bt_py.monitor.description import Description
from bt_py.monitor.state import State, to_json

_MAX_CONNECTIONS = 64
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Source(Protocol):
    """What the page shows: a live tree, a recording or a tree file."""

    def tree_json(self) -> bytes:
        """Return what stays the same throughout a run."""

    def state_json(self, query: Mapping[str, str], /) -> bytes:
        """Return what changes, or raise ValueError for a bad query."""


class Drawing:
    """A tree that does not run."""

    def __init__(self, tree: Description, file: str) -> None:
        self._tree, self._file = tree, file

    def tree_json(self) -> bytes:
        return to_json({"mode": "drawing", "file": self._file, "tree": self._tree})

    def state_json(self, _: Mapping[str, str]) -> bytes:
        return to_json({"state": vars(State.initial(len(self._tree["nodes"])))})


class Viewer(socketserver.ThreadingTCPServer):
    """A read-only web server on threads of its own, listening from the moment it is made."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = _MAX_CONNECTIONS

    def __init__(self, source: Source, host: str, port: int) -> None:
        self.source = source
        self.files = {
            f"/{path.name}": (_TYPES[path.suffix], path.read_bytes())
            for path in Path(__file__).with_name("web").iterdir()
            if path.suffix in _TYPES
        }
        self._connections: set[socket.socket] = set()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", None) or error
            raise OSError(f"the viewer cannot listen on {host}:{port}: {reason}") from None
        address = ipaddress.ip_address(self.socket.getsockname()[0])
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower()}
        if not address.is_loopback:
            self._names |= {machine, f"{machine}.local"}
        shown = machine if address.is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self.server_address[1]}/"
        threading.Thread(
            target=self.serve_forever, args=(0.1,), name="bt_py viewer", daemon=True
        ).start()

    def close(self) -> None:
        """Stop listening, and hang up on every client."""
        self.shutdown()
        self.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def goes_by(self, host_header: str) -> bool:
        """Tell whether a request is meant for this server.

        A site that points its own name at this address (DNS rebinding) still sends that name.
        """
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return len(self._connections) <= _MAX_CONNECTIONS

    def shutdown_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # a client that vanishes is no news
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    timeout = 10
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        file = self.server.files.get("/index.html" if path == "/" else path)
        if not self.server.goes_by(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open the viewer by its IP address")
        elif file is not None:
            self._send(*file)
        elif self.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Only the viewer's page may read this")
        elif path == "/tree":
            self._send("application/json", self.server.source.tree_json())
        elif path == "/state":
            try:
                body = self.server.source.state_json(dict(parse_qsl(query)))
            except ValueError:
                self.send_error(HTTPStatus.BAD_REQUEST)
            else:
                self._send("application/json", body)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, content_type: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def end_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the robot's log free of requests."""
