"""The drain guard's certificate. Each replica signs its own, and adds it to the webhook's caBundle.

So the replicas share no Secret, and no key leaves its pod.
"""

import base64
import ipaddress
import logging
import re
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from resettle.cluster.client.api import Api
from resettle.cluster.resources.common import JSON_PATCH, TIMEOUT, get_or_none, setting
from resettle.cluster.rights import prove_webhook_confined
from resettle.errors import ClusterError

_WEBHOOK = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/resettle-drain-guard"
_VALID_FOR = timedelta(days=90)
_RENEW_AFTER = timedelta(days=60)
_CLOCK_SKEW = timedelta(hours=1)
# Each start of a replica adds one. A replica whose certificate has been pushed out adds it again.
_MOST_IN_BUNDLE = 20
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n", re.DOTALL)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Issued:
    host: str
    at: datetime
    certificate: bytes
    key: bytes


class Certificate:
    """For one thread. kopf serves what is in `file`, and notices when that changes."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._folder = tempfile.TemporaryDirectory(prefix="resettle-")
        self.file = Path(self._folder.name) / "drain-guard.pem"
        self._served: _Issued | None = None
        self._next: _Issued | None = None

    def keep_current(self, now: datetime) -> bool:
        """Take one step, and return whether all is done. A new certificate is served one step after it is trusted."""
        configuration = self._read()
        client = configuration["webhooks"][0]["clientConfig"]
        host = _host(client)
        latest = self._next or self._served
        if latest is None or latest.host != host or now - latest.at > _RENEW_AFTER:
            self._next = _issue(host, now)
        trusted = _PEM.findall(base64.b64decode(client.get("caBundle", "")))
        own = [each.certificate for each in (self._served, self._next) if each]
        if not set(own) <= set(trusted):
            self._write(configuration, [*(each for each in trusted if each not in own), *own][-_MOST_IN_BUNDLE:])
            return False
        if self._next:
            new = self.file.with_suffix(".new")
            new.write_bytes(self._next.key + self._next.certificate)
            new.replace(self.file)
            self._served = self._next
            self._next = None
            log.info("The drain guard has a new certificate for %s.", host)
        return True

    def _read(self) -> dict[str, Any]:
        configuration: dict[str, Any] = get_or_none(self._api, _WEBHOOK) or {}
        if configuration.get("webhooks"):
            return configuration
        raise ClusterError(
            "The ValidatingWebhookConfiguration resettle-drain-guard is not installed. "
            "Set the chart's drainGuard.enabled, or apply the kustomize component drain-guard."
        )

    def _write(self, configuration: dict[str, Any], bundle: list[bytes]) -> None:
        prove_webhook_confined(self._api, _WEBHOOK)
        # With the version, the write cannot drop a certificate that another replica has just added.
        values = {
            "/metadata/resourceVersion": configuration["metadata"]["resourceVersion"],
            "/webhooks/0/clientConfig/caBundle": base64.b64encode(b"".join(bundle)).decode(),
        }
        self._api.request("PATCH", _WEBHOOK, body=setting(values), content_type=JSON_PATCH, timeout=TIMEOUT)


def _host(client: dict[str, Any]) -> str:
    if service := client.get("service"):
        return f"{service['name']}.{service['namespace']}.svc"
    return str(urlsplit(client["url"]).hostname)


def _issue(host: str, now: datetime) -> _Issued:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"resettle {now.astimezone(UTC).isoformat()}")])
    address: x509.GeneralName
    try:
        address = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        address = x509.DNSName(host)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + _VALID_FOR)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return _Issued(host, now, certificate.public_bytes(pem), private)
