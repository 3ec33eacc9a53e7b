"""A proxy on loopback in front of the test API server, which injects faults.

    proxy.on("GET", "/api/v1/pods$", reset(), skip=1)            # The second page of pods, once.
    proxy.on("POST", "/eviction$", drop_answer())
    proxy.on("WATCH", "/api/v1/nodes", expire(), times=None)      # Every time.
    stage.run("plan", "--kubeconfig", proxy.kubeconfig)

A fault is a function of an Exchange; faults.py has the usual ones.
"""

import contextlib
import http.client
import json
import re
import socket
import ssl
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

HOP_HEADERS = {"connection", "content-length", "transfer-encoding", "host"}


@dataclass
class Request:
    method: str  # WATCH for a GET that watches.
    path: str
    query: dict
    headers: dict = field(repr=False)
    body: bytes


@dataclass
class Rule:
    method: str
    path: str
    fault: object
    skip: int
    times: int | None
    seen: int = 0
    fired: int = 0

    def takes(self, request):
        if self.method not in ("*", request.method) or not re.search(self.path, request.path):
            return False
        self.seen += 1
        if self.seen <= self.skip or self.fired == self.times:
            return False
        self.fired += 1
        return True


class Exchange(BaseHTTPRequestHandler):
    """One request, `asked`, and the means to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            super().handle()

    def serve(self):
        self.proxy, self.upstream, address = self.server, None, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        method = "WATCH" if query.get("watch") in ("1", "true") else self.command
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.asked = Request(method, address.path, query, dict(self.headers), body)
        fault = self.proxy.admit(self)
        try:
            fault(self)
        finally:
            self.proxy.open.discard(self)
            if self.upstream:
                self.upstream.close()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def forward(self):
        """Sends the request on, and returns the API server's response with its body unread."""
        asked = self.asked
        self.upstream = http.client.HTTPSConnection("127.0.0.1", self.proxy.plane.port, context=self.proxy.client_tls)
        headers = {name: value for name, value in asked.headers.items() if name.lower() not in HOP_HEADERS}
        target = f"{asked.path}?{urlencode(asked.query)}" if asked.query else asked.path
        try:
            self.upstream.request(self.command, target, asked.body or None, headers)
            return self.upstream.getresponse()
        except OSError:
            self.reset()
            raise

    def pass_on(self):
        self.relay(self.forward())

    def relay(self, response):
        self.begin(response.status, response.headers)
        while data := response.read1(65536):
            self.write(data)
        self.write(b"")

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in HOP_HEADERS:
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def write(self, data):
        """Sends a part of the body. An empty part ends it."""
        if self in self.proxy.silenced:
            self.proxy.closed.wait()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def reply(self, status, body=b"", headers=None):
        plain = isinstance(body, bytes | str)
        self.begin(status, {"Content-Type": "text/plain" if plain else "application/json"} | (headers or {}))
        if body:
            data = body if plain else json.dumps(body)
            self.write(data.encode() if isinstance(data, str) else data)
        self.write(b"")

    def reset(self):
        """Has the connection end with a TCP reset."""
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def cut(self):
        """Ends the exchange from another thread."""
        for connection in (self.connection, self.upstream and self.upstream.sock):
            with contextlib.suppress(OSError, TypeError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.plane, self.rules, self.requests = plane, [], []
        self.open, self.silenced = set(), set()
        self.closed, self._lock = threading.Event(), threading.Lock()
        self.client_tls = ssl.create_default_context(cafile=plane.certificate)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.certificate, plane.dir / "apiserver.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.kubeconfig = plane.kubeconfig(server=self.url)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
        for exchange in list(self.open):
            exchange.cut()

    def shutdown_request(self, request):
        request.close()  # With no FIN first, so that a reset is seen as one.

    def on(self, method, path, fault, *, times=1, skip=0):
        """Has the fault answer matching requests. `method` may be WATCH or "*", and `path` is a regular expression.

        The first `skip` are left alone, and so are those after `times` more. The Rule's `fired` counts them.
        """
        self.rules.append(Rule(method, path, fault, skip, times))
        return self.rules[-1]

    def admit(self, exchange):
        with self._lock:
            self.requests.append(exchange.asked)
            self.open.add(exchange)
            return next((rule.fault for rule in list(self.rules) if rule.takes(exchange.asked)), Exchange.pass_on)

    def seen(self, method, path=""):
        return [each for each in list(self.requests) if method in ("*", each.method) and re.search(path, each.path)]

    def watches(self, path=""):
        """The watches that are open now."""
        return [each for each in list(self.open) if each.asked.method == "WATCH" and re.search(path, each.asked.path)]

    def cut_watches(self, path=""):
        for exchange in self.watches(path):
            exchange.cut()

    def silence_watches(self, path=""):
        """The watches that are open now stay open, but pass nothing more on."""
        self.silenced.update(self.watches(path))
