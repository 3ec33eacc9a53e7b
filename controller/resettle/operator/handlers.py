"""All that kopf calls. Each handler gets the one Operator as its `memo`.

kopf's timers, daemons and create or update handlers are not used. They put a finalizer or annotations on a policy,
which then could not be deleted while the operator is down. Nor is its peering, which is no lock: see `election`.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import kopf

from resettle.cluster.client.aiohttp_session import open_session
from resettle.cluster.resources.policies import PLURAL, is_in_discovery
from resettle.errors import ClusterError
from resettle.moves import stores
from resettle.operator.guard import Guard
from resettle.operator.lifecycle import Operator
from resettle.policy.schema import API_VERSION

_LOGIN_RETRY_SECONDS = 1.0
_CERTIFICATE_POLL_SECONDS = 0.1
# A client certificate can be replaced with no 401 to say so.
_SESSION_LASTS = timedelta(minutes=10)

log = logging.getLogger(__name__)
registry = kopf.OperatorRegistry()


@kopf.on.startup(registry=registry, errors=kopf.ErrorsMode.PERMANENT)
async def start(settings: kopf.OperatorSettings, memo: Any, **_: Any) -> None:
    settings.scanning.disabled = True  # It would need the right to watch CRDs and namespaces.
    settings.posting.enabled = False  # It would post a new Event for each repeat.
    settings.process.ultimate_exiting_timeout = None  # It would end the process with SIGKILL after a broken watch.
    settings.networking.request_timeout = 30
    settings.networking.connect_timeout = 10
    settings.networking.error_backoffs = (1, 2)
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    settings.watching.reconnect_backoff = 1

    operator: Operator = memo
    if guard := operator.guard:
        settings.admission.server = partial(_serve_webhook, guard)
        settings.watching.label_selectors[API_VERSION, stores.PLURAL] = stores.watched_selector(datetime.now(UTC))
    # kopf also starts again after its watch has failed. The operator has gone on meanwhile.
    if not operator.has_started:
        await operator.start()


@kopf.on.login(registry=registry)
async def log_in(memo: Any, **_: Any) -> kopf.AiohttpSession:
    """With the credentials, TLS settings and proxy of every other request. kopf asks again after a 401."""
    operator: Operator = memo
    # kopf looks the CRD up once, just after this, and would sit idle for ever if it were missing.
    try:
        if not await asyncio.to_thread(is_in_discovery, operator.api):
            raise kopf.TemporaryError("The CRD is not installed.", delay=_LOGIN_RETRY_SECONDS)
        session = open_session(await asyncio.to_thread(operator.api.login))
    except (ClusterError, OSError, ValueError) as error:
        log.warning("Cannot watch the policies yet: %s", error)
        raise kopf.TemporaryError(str(error), delay=_LOGIN_RETRY_SECONDS) from None
    expiration = datetime.now(UTC) + _SESSION_LASTS
    return kopf.AiohttpSession(server=operator.api.url, aiohttp_session=session, expiration=expiration)


@kopf.on.event(API_VERSION, PLURAL, registry=registry)
async def keep_policy(event: kopf.RawEvent, memo: Any, **_: Any) -> None:
    """Updates our copy of the policy, which wakes the cron loop. kopf would store any return value in its status.

    It is async because kopf runs other handlers in threads, where a later policy could overtake an earlier one.
    """
    operator: Operator = memo
    body: dict[str, Any] = dict(event["object"])
    try:
        if event["type"] == "DELETED":
            operator.policies.forget(body["metadata"]["name"], body["metadata"]["uid"])
        else:
            operator.policies.observe(body)
    except ClusterError as error:
        log.warning("%s It is not run.", error)


def add_drain_guard() -> None:
    """kopf refuses to start with a webhook's handler and no server, so these two are added only on demand."""

    # With no id, it answers at the path /.
    @kopf.on.validate("v1", "pods", subresource="eviction", operations=["CREATE"], id="", registry=registry)
    async def review_eviction(body: kopf.Body, dryrun: bool, memo: Any, **_: Any) -> None:
        # kopf would turn any other exception into a denial with 500, which ends a drain.
        if why := await memo.guard.review(body, is_dry_run=dryrun):
            raise kopf.AdmissionError(why, code=429)

    @kopf.on.event(API_VERSION, stores.PLURAL, registry=registry)
    async def keep_move(event: kopf.RawEvent, memo: Any, **_: Any) -> None:
        memo.guard.observe(dict(event["object"]), is_deleted=event["type"] == "DELETED")


async def _serve_webhook(guard: Guard, fn: kopf.WebhookFn) -> AsyncIterator[kopf.WebhookClientConfig]:
    """Until the guard has a certificate nothing listens, and so the API server lets evictions through at once."""
    file = guard.certificate.file
    while not file.exists():
        await asyncio.sleep(_CERTIFICATE_POLL_SECONDS)
    host, port = guard.address
    server = kopf.WebhookServer(addr=host, port=port, certfile=file, pkeyfile=file, cadata=b"", file_check_interval=1)
    try:
        async for configuration in server(fn):
            guard.is_listening = True
            yield configuration
    finally:
        guard.is_listening = False


@kopf.on.cleanup(registry=registry, errors=kopf.ErrorsMode.PERMANENT)
async def shut_down(memo: Any, **_: Any) -> None:
    operator: Operator = memo
    # A watch that has failed stops kopf too. That is no reason to interrupt a run.
    if operator.stopping.is_set():
        await operator.shut_down()
