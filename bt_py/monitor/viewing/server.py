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

from bt_py.monitor.state import to_json

_WEB = Path(__file__).parent.with_name("web")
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
    """What the page shows: a live tree, recordings or a tree file."""

    def identity(self, query: Mapping[str, str], /) -> str:
        """Return a text that changes whenever the page must ask for the tree again."""

    def tree_json(self, query: Mapping[str, str], /) -> bytes:
        """Return what stays the same throughout a run, with the identity as `id`."""

    def state_json(self, query: Mapping[str, str], /) -> bytes:
        """Return what changes, with the identity as `id`. Raise ValueError for a bad query."""


class Viewer(socketserver.ThreadingTCPServer):
    """A web server on threads of its own, listening at once. By default it is read-only."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = _MAX_CONNECTIONS

    def __init__(
        self, source: Source, host: str, port: int, handler: type[Handler] | None = None
    ) -> None:
        self.source = source
        self.files = {
            f"/{path.relative_to(_WEB).as_posix()}": (_TYPES[path.suffix], path.read_bytes())
            for path in _WEB.rglob("*")
            if path.suffix in _TYPES
        }
        self._connections: set[socket.socket] = set()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), handler or Handler)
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


class Handler(BaseHTTPRequestHandler):
    """Answers the page's requests for files and data."""

    server: Viewer
    protocol_version = "HTTP/1.1"
    timeout = 10
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, rest = self.path.partition("?")
        source, query = self.server.source, dict(parse_qsl(rest))
        file = self.server.files.get("/index.html" if path == "/" else path)
        if not self.server.goes_by(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open the viewer by its IP address")
        elif file is not None:
            self._send(*file)
        elif self.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Only the viewer's page may read this")
        elif path == "/id":
            self._send("application/json", to_json({"id": source.identity(query)}))
        elif path == "/tree":
            self._send("application/json", source.tree_json(query))
        elif path == "/state":
            try:
                body = source.state_json(query)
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
