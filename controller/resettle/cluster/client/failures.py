"""How a request can fail, in words for users."""

import http.client
import socket
import ssl
from contextlib import suppress

import msgspec
from urllib3 import exceptions

from resettle.errors import ClusterError

# ValueError comes from a socket that was shut down under its reader, and from a header that cannot be sent.
NETWORK_ERRORS = (exceptions.HTTPError, http.client.HTTPException, OSError, ValueError)
# OpenSSL's X509_V_ERR codes for a chain that leads to no trusted CA. 7 is for another CA of the same name.
_UNKNOWN_ISSUER = (2, 7, 18, 19, 20, 21)


class ApiError(ClusterError):
    """The server answered with a refusal. `message` is its own text, and `is_status` tells it from a gateway's."""

    def __init__(
        self,
        text: str,
        status: int,
        reason: str = "",
        causes: tuple[str, ...] = (),
        retry_after: float | None = None,
        message: str = "",
        is_status: bool = False,
    ) -> None:
        super().__init__(text)
        self.status = status
        self.reason = reason
        self.causes = causes
        self.retry_after = retry_after
        self.message = message
        self.is_status = is_status
        self.renewed = False  # After a 401: whether there are other credentials to try.


class Unreachable(ClusterError):
    """No whole answer came. Unless `sent` is false, the server may have acted on the request."""

    def __init__(self, text: str, sent: bool = True, lasting: bool = False) -> None:
        super().__init__(text)
        self.sent = sent
        self.lasting = lasting  # Whether trying again is pointless.


class Untrusted(Unreachable):
    """The server's certificate failed the check. Unless `lacks_ca`, no further CA would help: it has expired, say."""

    def __init__(self, text: str, lacks_ca: bool) -> None:
        super().__init__(text, sent=False, lasting=True)
        self.lacks_ca = lacks_ca


class _Cause(msgspec.Struct):
    reason: str = ""
    message: str = ""


class _Details(msgspec.Struct, rename="camel"):
    causes: list[_Cause] | None = None
    retry_after_seconds: float | None = None


class _Status(msgspec.Struct):
    kind: str = ""
    code: int = 0
    reason: str = ""
    message: str = ""
    details: _Details | None = None


def one_line(text: str, longest: int = 500) -> str:
    """A server's text, with nothing that a terminal would act on."""
    harmless = "".join(character if character.isprintable() else " " for character in text[: 4 * longest])
    line = " ".join(harmless.split())
    return line if len(line) <= longest else line[: longest - 3] + "..."


def refusal(request: str, status: int | None, body: bytes, retry_after: str | None = None) -> ApiError:
    """With no `status`, the body's own code counts, as in a watch's ERROR event."""
    found = _Status()
    with suppress(ValueError, msgspec.DecodeError):
        found = msgspec.json.decode(body, type=_Status)
    is_status = found.kind == "Status"
    details = found.details or _Details()
    causes = details.causes or []
    status = status or found.code or 500
    if is_status:
        additions = [cause.message for cause in causes if cause.message not in found.message]
        message = one_line(" ".join([found.message, *additions]))
    else:
        message = one_line(body[:2000].decode(errors="replace"))
    seconds = float(retry_after) if retry_after and retry_after.isdecimal() else details.retry_after_seconds
    ending = f": {message}" if message else "."
    return ApiError(
        f"The API server answered {request} with {status}{ending}",
        status,
        reason=found.reason,
        causes=tuple(cause.reason for cause in causes),
        retry_after=seconds,
        message=message,
        is_status=is_status,
    )


def unreachable(server: str, error: BaseException, seconds: float) -> Unreachable:
    """`server` is a phrase such as "the API server at URL"."""
    chain = _chain(error)
    for link in chain:
        if isinstance(link, ssl.SSLCertVerificationError):
            cause = link.verify_message.rstrip(".")
            lacks_ca = link.verify_code in _UNKNOWN_ISSUER
            return Untrusted(f"The certificate of {server} cannot be trusted: {cause}.", lacks_ca)
    if isinstance(error, exceptions.ConnectTimeoutError | exceptions.ProxyError):
        return Unreachable(f"Cannot connect to {server}: {_cause(chain, seconds)}.", sent=False)
    lasting = any(isinstance(link, ssl.SSLError) and "CERTIFICATE" in str(link) for link in chain)
    return Unreachable(f"No whole answer came from {server}: {_cause(chain, seconds)}.", lasting=lasting)


def _chain(error: BaseException) -> list[BaseException]:
    """The error and those that it wraps. urllib3's own types do not tell a bad certificate from a broken connection."""
    chain = [error]
    while len(chain) < 10:
        last = chain[-1]
        inner = next((each for each in last.args if isinstance(each, BaseException)), last.__cause__)
        if isinstance(last, exceptions.NewConnectionError):  # Through a SOCKS proxy it has no __cause__.
            inner = inner or getattr(last.__context__, "socket_err", None)
        if inner is None:
            break
        chain.append(inner)
    return chain


def _cause(chain: list[BaseException], seconds: float) -> str:
    """Never an exception's own text, which may quote a header."""
    for link in reversed(chain):
        if isinstance(link, TimeoutError | exceptions.ReadTimeoutError):
            return f"timed out after {seconds:g} s"
        if isinstance(link, socket.gaierror):
            return "its name cannot be resolved"
        if isinstance(link, ssl.SSLError) and not isinstance(link, ssl.SSLEOFError):
            reason = str(getattr(link, "reason", None) or "no reason given")
            return f"TLS failed ({reason.lower().replace('_', ' ')})"
        if isinstance(link, OSError) and link.strerror and not isinstance(link, ssl.SSLError):
            return link.strerror.lower()
    return "the connection ended early"
