"""Lists one kind, page by page: all of it at one version, or an error."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, Generic, TypeVar

import msgspec

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import has_expired, retry_read, retry_while
from resettle.cluster.client.threads import in_background
from resettle.errors import ClusterError
from resettle.model.builder import SnapshotBuilder
from resettle.model.kinds import Kind
from resettle.model.snapshot import Snapshot

T = TypeVar("T")

PAGE_SIZE = 500
FEW_PAGES = 15
PAGES_AHEAD = 2
MOST_PAGE_SIZE = 5000
MOST_PAGE_BYTES = 16 << 20
PAGE_SECONDS = 65.0  # The API server gives up after 60, and then says why.
OPTIONAL_SECONDS = 15.0
MOST_EMPTY_PAGES = 100


class Forbidden(ApiError):
    """RBAC does not grant `permission`, such as "list persistentvolumes"."""

    def __init__(self, verb: str, kind: Kind, error: ApiError) -> None:
        resource = f"{kind.plural}.{kind.group}" if kind.group else kind.plural
        self.permission = f"{verb} {resource}"
        text = f"resettle lacks the permission to {self.permission} in the whole cluster: {error.message}"
        super().__init__(text, 403, error.reason, message=error.message)


@dataclass(frozen=True)
class Listing:
    builder: SnapshotBuilder  # Its snapshot holds this kind alone.
    version: str


class _Position(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    token: str = msgspec.field(default="", name="continue")
    remaining_item_count: int | None = None


class _Page(msgspec.Struct, Generic[T]):
    kind: str
    metadata: _Position
    items: list[T] | None


class _Garbled(Exception):
    pass


def list_kind(api: Api, kind: Kind, stop: threading.Event, namespace: str = "", selector: str = "") -> Listing:
    """Starts over when the list expires: the token that the server offers then would mix two versions."""

    def may_pass(error: Exception) -> bool:
        return not kind.optional and (isinstance(error, _Garbled) or has_expired(error))

    try:
        return retry_while(may_pass, partial(_list, api, kind, stop, namespace, selector))
    except _Garbled:
        raise api.garbled(kind.path()) from None
    except ApiError as error:
        if error.status == 403:
            raise Forbidden("list", kind, error) from None
        raise


def add_raw(builder: SnapshotBuilder, kind: Kind, data: bytes | msgspec.Raw) -> str:
    """Adds one object, or as much of it as can be understood. Returns its key."""
    try:
        return builder.add(kind, _decoder(kind.type).decode(data))
    except msgspec.ValidationError:
        return builder.add_plain(kind, msgspec.json.decode(data, type=dict[str, Any]))


class _PageRequest:
    """One page on its way. Its token for the next comes at its start, long before its items."""

    def __init__(self, fetch: Callable[..., bytes], limit: int, token: str = "") -> None:
        self.token = token
        self.position: Future[_Position] = Future()  # Empty if the page has failed, or has its metadata last.
        self.data = in_background(partial(_fetch_with_position, partial(fetch, limit, token), self.position))


def _fetch_with_position(fetch: Callable[[Callable[[bytes], None]], bytes], position: Future[_Position]) -> bytes:
    def take_head(head: bytes) -> None:
        if not position.done():
            position.set_result(_peek(head))

    try:
        return fetch(take_head)
    finally:
        take_head(b"")


def _list(api: Api, kind: Kind, stop: threading.Event, namespace: str, selector: str) -> Listing:
    fetch = partial(_fetch_page, api, kind, stop, namespace, selector)
    first = _PageRequest(fetch, PAGE_SIZE)
    limit = page_size(first.position.result().remaining_item_count or 0, len(first.data.result()))
    # A token holds only for the query that gave it.
    requests = deque([first if limit == PAGE_SIZE else _PageRequest(fetch, limit)])
    del first
    builder = SnapshotBuilder(Snapshot(datetime.now(UTC)))
    table = builder.snapshot.table(kind.name)
    fruitless = 0
    while True:
        # The server encodes the next pages while this one is decoded.
        while len(requests) <= PAGES_AHEAD and (token := requests[-1].position.result().token):
            requests.append(_PageRequest(fetch, limit, token))
        before = len(table)
        position = _add_page(builder, kind, requests.popleft().data.result())
        if not position.token:
            return Listing(builder, position.resource_version)
        fruitless = 0 if len(table) > before else fruitless + 1
        if fruitless > MOST_EMPTY_PAGES:
            raise ClusterError(f"The list of {kind.plural} does not end: {fruitless} pages in a row held nothing new.")
        if stop.is_set():
            raise ClusterError(f"The list of {kind.plural} was stopped.")
        if not requests or requests[0].token != position.token:
            requests = deque([_PageRequest(fetch, limit, position.token)])


def _fetch_page(
    api: Api,
    kind: Kind,
    stop: threading.Event,
    namespace: str,
    selector: str,
    limit: int,
    token: str,
    on_head: Callable[[bytes], None],
) -> bytes:
    query = {"limit": str(limit)}
    if selector:
        query["labelSelector"] = selector
    if token:
        query["continue"] = token
    request = partial(api.request, "GET", kind.path(f"{namespace}/"), query=query, on_head=on_head)
    if kind.optional:  # A plan can do without it, so it is not waited for.
        return retry_read(partial(request, timeout=OPTIONAL_SECONDS), stop, patience=0.0)
    return retry_read(partial(request, timeout=PAGE_SECONDS), stop)


def page_size(remaining: int, first_page_bytes: int) -> int:
    """For every page, the API server's cache walks all the rest of the list. So a long list gets larger pages."""
    fitting = MOST_PAGE_BYTES * PAGE_SIZE // max(first_page_bytes, 1)
    size = min((PAGE_SIZE + remaining) // FEW_PAGES, fitting, MOST_PAGE_SIZE)
    return size if size >= 2 * PAGE_SIZE else PAGE_SIZE  # A smaller gain is not worth starting over.


def _peek(start: bytes) -> _Position:
    """The page's metadata, if it comes before the items as it does from the API server."""
    head, found, _ = start.partition(b'"items":')
    with suppress(msgspec.DecodeError, ValueError):
        if found:
            page: _Page[Any] = _decoder(_page_of(msgspec.Raw)).decode(head + found + b"null}")
            return page.metadata
    return _Position()


def _add_page(builder: SnapshotBuilder, kind: Kind, data: bytes) -> _Position:
    try:
        try:
            page: _Page[Any] = _decoder(_page_of(kind.type)).decode(data)
            for item in page.items or ():
                builder.add(kind, item)
        except msgspec.ValidationError:
            # One object that cannot be understood must not cost us the others.
            page = _decoder(_page_of(msgspec.Raw)).decode(data)
            for raw in page.items or ():
                add_raw(builder, kind, raw)
    except (msgspec.DecodeError, ValueError):
        raise _Garbled from None
    if page.kind != f"{kind.name}List":
        raise _Garbled
    return page.metadata


def _page_of(item: type) -> Any:
    return _Page[item]  # type: ignore[valid-type]


@cache
def _decoder(target: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(target)
