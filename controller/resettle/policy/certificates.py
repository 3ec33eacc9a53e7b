"""CA certificates as a policy holds them: PEM text."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

CERTIFICATE = r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----"
# Tools write names and comments between certificates. With no two dashes in a row, those cannot hold a key.
_COMMENT = r"(-?[^-])*"
_CERTIFICATES = f"^({_COMMENT}{CERTIFICATE})+{_COMMENT}$"


def _only_certificates(text: str) -> str:
    if "PRIVATE KEY-----" in text:
        raise ValueError("it holds a private key, which does not belong in a policy. Give only the CA's certificate")
    if not re.fullmatch(_CERTIFICATES, text):
        raise ValueError(
            "it must be PEM text, with each certificate from -----BEGIN CERTIFICATE----- to -----END CERTIFICATE-----, "
            "and neither a file's name nor base64"
        )
    return text


Certificates = Annotated[
    str, Field(max_length=1 << 18, json_schema_extra={"pattern": _CERTIFICATES}), AfterValidator(_only_certificates)
]
