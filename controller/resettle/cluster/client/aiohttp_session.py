"""A session for kopf that connects as `transport` does. kopf's own has no tls-server-name and no impersonation."""

import asyncio
import logging

import aiohttp
from aiohttp_socks import ProxyConnector

from resettle.cluster.client.transport import Login, proxy_for, tls_context

_PAUSE_AFTER_401 = 1.0

log = logging.getLogger(__name__)


def open_session(login: Login) -> aiohttp.ClientSession:
    configuration = login.configuration
    tls = tls_context(configuration) if configuration.host.startswith("https:") else False

    async def with_server_name(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        # aiohttp takes it only for each request, and kopf makes those.
        request.server_hostname = configuration.tls_server_name
        return await send(request)

    proxy = proxy_for(login)
    connector: aiohttp.TCPConnector
    if proxy and proxy.startswith("socks5"):
        connector = ProxyConnector.from_url(proxy.replace("socks5h:", "socks5:", 1), rdns=True, ssl=tls)
        proxy = None
    else:
        connector = aiohttp.TCPConnector(ssl=tls)
    return aiohttp.ClientSession(
        connector=connector, proxy=proxy, headers=login.headers, middlewares=[with_server_name, _pause_after_401]
    )


async def _pause_after_401(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """kopf logs in and tries again at once, and would flood a server that keeps refusing."""
    response = await send(request)
    if response.status == 401:
        log.warning("The API server does not accept the credentials of the watch on policies (401).")
        await asyncio.sleep(_PAUSE_AFTER_401)
    return response
