"""A session for kopf that connects as `transport` does. kopf's own has no tls-server-name and no impersonation."""

import aiohttp
from aiohttp_socks import ProxyConnector

from resettle.cluster.client.credentials import Login
from resettle.cluster.client.transport import proxy_for, tls_context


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
        connector=connector, proxy=proxy, headers=login.headers, middlewares=[with_server_name]
    )
