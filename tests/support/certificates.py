"""A CA and a server certificate, for test servers on loopback."""

import ssl
import subprocess

from tests.support import binaries


class Authority:
    """`certificate` is the CA's file, and `context` serves a certificate that it has signed for 127.0.0.1."""

    def __init__(self, folder, name="test"):
        self.certificate = folder / f"{name}-ca.crt"
        self.key = folder / f"{name}-ca.key"
        self.server_certificate = folder / f"{name}.crt"
        self.server_key = folder / f"{name}.key"
        _issue(name, self.certificate, self.key)
        signed = ["-CA", self.certificate, "-CAkey", self.key, "-addext", "subjectAltName=IP:127.0.0.1"]
        _issue("server", self.server_certificate, self.server_key, *signed, "-addext", "basicConstraints=CA:FALSE")
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.server_certificate, self.server_key)


def _issue(name, certificate, key, *more):
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    command = [binaries.tool("openssl"), "req", "-x509", *new_key, "-subj", f"/CN={name}", "-out", certificate, *more]
    subprocess.run(command, check=True, capture_output=True)
