"""Watches the policies with kopf, only to say when one has changed. kopf writes nothing, not even a finalizer."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable
from typing import Any

import kopf

from resettle.cluster.client.api import Api
from resettle.cluster.resources.policies import PLURAL, RUN_NOW
from resettle.policy.schema import API_VERSION

_RESTART_SECONDS = 2.0

log = logging.getLogger(__name__)


class PolicyWatch:
    def __init__(self, api: Api, changed: Callable[[], None]) -> None:
        self._api = api
        self._changed = changed
        self._seen: dict[str, tuple[object, ...]] = {}

    def run(self, stop: threading.Event, readable: Callable[[], bool]) -> None:
        """kopf gives up on a lasting error, and never looks again for a CRD that was missing. So it is started anew."""
        # Without it kopf looks up the user's name, which an arbitrary UID does not have.
        os.environ.setdefault("POD_ID", "resettle")
        while not stop.is_set():
            if not readable():
                stop.wait(0.1)
                continue
            try:
                asyncio.run(self._watch(lambda: stop.is_set() or not readable()))
            except (Exception, asyncio.CancelledError) as error:
                log.warning("The watch on policies broke, and starts again: %s: %s", type(error).__name__, error)
                stop.wait(_RESTART_SECONDS)

    async def _watch(self, done: Callable[[], bool]) -> None:
        self._seen.clear()
        registry = kopf.OperatorRegistry()
        group, version = API_VERSION.split("/")
        kopf.on.login(id="login", registry=registry, errors=kopf.ErrorsMode.PERMANENT)(self._login)
        kopf.on.event(group, version, PLURAL, id="changed", registry=registry)(self._on_event)
        stop_flag = asyncio.Event()

        async def raise_flag() -> None:
            while not done():
                await asyncio.sleep(0.25)
            stop_flag.set()

        # kopf leaves alone the tasks that are older than itself.
        flagger = asyncio.create_task(raise_flag())
        try:
            await kopf.operator(
                registry=registry, settings=_settings(), standalone=True, clusterwide=True, stop_flag=stop_flag
            )
        finally:
            flagger.cancel()

    async def _on_event(self, **given: Any) -> None:
        metadata = given["meta"]
        # Our own status writes change none of these.
        state = (
            metadata["uid"],
            metadata.get("generation"),
            metadata.get("annotations", {}).get(RUN_NOW),
            metadata.get("deletionTimestamp"),
        )
        if given["type"] == "DELETED":
            self._seen.pop(metadata["name"], None)
        elif self._seen.get(metadata["name"]) == state:
            return
        else:
            self._seen[metadata["name"]] = state
        self._changed()

    async def _login(self, **_: Any) -> kopf.ConnectionInfo:
        """The credentials that every other request uses. kopf asks again after a 401."""
        configuration = self._api.configuration
        header = configuration.auth_settings().get("BearerToken", {}).get("value") or ""
        scheme, _space, token = header.partition(" ")
        return kopf.ConnectionInfo(
            server=configuration.host,
            ca_path=configuration.ssl_ca_cert,
            insecure=not configuration.verify_ssl,
            certificate_path=configuration.cert_file,
            private_key_path=configuration.key_file,
            scheme=scheme or None,
            token=token or None,
            proxy_url=configuration.proxy,
        )


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # It would need the right to watch CRDs and namespaces.
    settings.posting.enabled = False
    settings.process.ultimate_exiting_timeout = None  # It would end the whole process with SIGKILL.
    settings.networking.request_timeout = 30
    settings.networking.connect_timeout = 10
    settings.networking.error_backoffs = (1, 2)
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    settings.watching.reconnect_backoff = 1
    return settings
