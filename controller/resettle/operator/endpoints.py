"""Serves /healthz, /readyz and /metrics."""

import contextlib
import socket
import socketserver
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from resettle.errors import ClusterError, InputError

Probe = Callable[[], str | None]  # Says what is wrong, if anything.


def parse_address(listen: str) -> tuple[str, int]:
    """An empty host stands for every address."""
    host, colon, port = listen.rpartition(":")
    if not (colon and port.isascii() and port.isdigit() and len(port) <= 5 and int(port) < 2**16):
        raise InputError(f"--listen takes HOST:PORT, such as 127.0.0.1:8080, not {listen!r}.")
    return host.removeprefix("[").removesuffix("]"), int(port)


class Endpoints(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, address: tuple[str, int], probes: Mapping[str, Probe], registry: CollectorRegistry) -> None:
        self.probes = probes
        self.registry = registry
        host, port = address
        self._both_families = not host and socket.has_dualstack_ipv6()
        if self._both_families or ":" in host:
            self.address_family = socket.AF_INET6
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            raise ClusterError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None

    def server_bind(self) -> None:
        if self._both_families:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        super().server_bind()


class _Handler(BaseHTTPRequestHandler):
    server: Endpoints
    timeout = 10

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            encode, content_type = choose_encoder(self.headers.get("Accept", ""))
            self._answer(200, encode(self.server.registry), content_type)
        elif probe := self.server.probes.get(path):
            problem = probe()
            self._answer(503 if problem else 200, f"{problem or 'ok'}\n".encode())
        else:
            self._answer(404, b"Try /healthz, /readyz or /metrics.\n")

    def _answer(self, status: int, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes and scrapes are not worth a line each."""
