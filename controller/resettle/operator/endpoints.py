"""Serves /healthz, /readyz and /metrics. kopf's own endpoint has only liveness, and proves only that kopf answers."""

import socket
from collections.abc import Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry
from prometheus_client.aiohttp import make_aiohttp_handler

from resettle.errors import ClusterError, InputError

Probe = Callable[[], str | None]  # Says what is wrong, if anything.


def parse_address(listen: str, option: str = "--listen") -> tuple[str, int]:
    """An empty host stands for every address."""
    host, colon, port = listen.rpartition(":")
    is_port = port.isascii() and port.isdigit() and len(port) <= 5 and int(port) < 2**16
    if not colon or not is_port:
        raise InputError(f"{option} takes HOST:PORT, such as 127.0.0.1:8080, not {listen!r}.")
    return host.removeprefix("[").removesuffix("]"), int(port)


def listen_on(address: tuple[str, int], *, reuse_port: bool = False) -> socket.socket:
    host, port = address
    both_families = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both_families or ":" in host else socket.AF_INET
    try:
        return socket.create_server(address, family=family, dualstack_ipv6=both_families, reuse_port=reuse_port)
    except OSError as error:
        cause = str(error.strerror).partition(" (while attempting")[0]
        raise ClusterError(f"Cannot listen on {host}:{port}: {cause}.") from None


class Endpoints:
    def __init__(self, listener: socket.socket, probes: Mapping[str, Probe], registry: CollectorRegistry) -> None:
        host, port = listener.getsockname()[:2]
        self.address = f"{host}:{port}"
        self._listener = listener
        self._probes = probes
        application = web.Application(middlewares=[_without_keep_alive])
        application.router.add_get("/metrics", make_aiohttp_handler(registry))
        application.router.add_get("/{path:.*}", self._probe)
        # Probes and scrapes are not worth a line of the log each.
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)

    async def start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener).start()

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _probe(self, request: web.Request) -> web.Response:
        if request.path not in self._probes:
            return web.Response(status=404, text="Try /healthz, /readyz or /metrics.\n")
        if problem := self._probes[request.path]():
            return web.Response(status=503, text=f"{problem}\n")
        return web.Response(text="ok\n")


@web.middleware
async def _without_keep_alive(request: web.Request, handler: Handler) -> web.StreamResponse:
    """When kopf starts again it cancels the task of each open connection, whose next request would then hang."""
    response = await handler(request)
    response.force_close()
    return response
