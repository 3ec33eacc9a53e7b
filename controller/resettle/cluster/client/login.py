"""An API server's address, and one set of credentials for it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True)
class Login:
    configuration: Any = field(repr=False)  # A kubernetes.client.Configuration.
    source: str  # Where it came from, in words.
    context: str | None = None
    namespace: str | None = None
    proxy_url: str | None = field(default=None, repr=False)
    impersonation: tuple[tuple[str, str], ...] = ()
    expires: datetime | None = None
    runs_plugin: bool = False  # Loading it again may ask a person to log in.
    asks_provider: bool = False  # Loading it again may take a request to an OIDC provider.

    @property
    def headers(self) -> list[tuple[str, str]]:
        token = self.configuration.api_key.get("BearerToken", "").strip()
        return [*([("Authorization", token)] if token else []), *self.impersonation]
