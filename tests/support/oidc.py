"""An OIDC provider on loopback, whose ID tokens a real API server accepts."""

import base64
import json
import secrets
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from tests.support import binaries
from tests.support.certificates import Authority

CLIENT = "kubernetes"
SECRET = "s3cret client+/"


def _encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Provider:
    """It takes each refresh token once. The attributes that `reset` sets change how it behaves."""

    def __init__(self, folder):
        self.authority = Authority(folder, "provider")
        self._key = folder / "signing.key"
        self._openssl("genrsa", "-out", self._key, "2048")
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self._server.socket = self.authority.context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        self.reset()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reset(self):
        self.valid = set()  # Refresh tokens.
        self.presented = []  # Those that a known client has sent.
        self.rotates = True
        self.seconds = 3600  # How long an ID token lasts. With None it gives none.
        self.secret = SECRET
        self.takes_header = True  # Whether the client names itself there, or in the form.
        self.endpoint = f"{self.url}/token"
        self.on_discovery = lambda: None
        self.on_refresh = lambda: None  # It may return (status, body), to answer with that.

    @property
    def api_flags(self):
        issuer = [f"--oidc-issuer-url={self.url}", f"--oidc-ca-file={self.authority.certificate}"]
        return [*issuer, f"--oidc-client-id={CLIENT}", "--oidc-username-prefix=-", "--oidc-groups-claim=groups"]

    def log_in(self, seconds=-60):
        """The config of an auth-provider, whose ID token lasts that long."""
        return {
            "client-id": CLIENT,
            "client-secret": self.secret,
            "id-token": self.id_token(seconds),
            "idp-certificate-authority": str(self.authority.certificate),
            "idp-issuer-url": self.url,
            "refresh-token": self._refresh_token(),
        }

    def id_token(self, seconds):
        claims = {"iss": self.url, "aud": CLIENT, "sub": "jane", "groups": ["system:masters"]}
        claims |= {"exp": time.time() + seconds, "jti": secrets.token_hex(4)}
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
        return f"{signed}.{_encoded(self._openssl('dgst', '-sha256', '-sign', self._key, input=signed.encode()))}"

    def _refresh_token(self):
        token = f"s3cret+/{secrets.token_hex(8)}"
        self.valid.add(token)
        return token

    def _openssl(self, *arguments, **options):
        return subprocess.run([binaries.tool("openssl"), *arguments], check=True, capture_output=True, **options).stdout

    def get(self, path):
        if path == "/keys":
            modulus = self._openssl("rsa", "-in", self._key, "-noout", "-modulus").decode().partition("=")[2]
            return 200, {"keys": [{"kty": "RSA", "alg": "RS256", "n": _encoded(bytes.fromhex(modulus)), "e": "AQAB"}]}
        if path.startswith("/moved/"):
            return 302, {}, {"Location": path.removeprefix("/moved")}
        if path != "/.well-known/openid-configuration":
            return 404, {}
        self.on_discovery()
        return 200, {"issuer": self.url, "token_endpoint": self.endpoint, "jwks_uri": f"{self.url}/keys"}

    def post(self, authorization, form):
        client = [form.get("client_id"), form.get("client_secret", "")]
        if self.takes_header:
            pair = base64.b64decode(authorization.removeprefix("Basic ")).decode()
            client = [unquote_plus(part) for part in pair.split(":")]
        if client != [CLIENT, self.secret] or form["grant_type"] != "refresh_token":
            return 401, {"error": "invalid_client"}
        token = form["refresh_token"]
        self.presented.append(token)
        return self.on_refresh() or self._grant(token)

    def _grant(self, token):
        with self._lock:
            if token not in self.valid:
                return 400, {"error": "invalid_grant", "error_description": f"Unknown token {token}"}
            answer = {"access_token": "unused", "token_type": "Bearer"}
            if self.seconds is not None:
                answer["id_token"] = self.id_token(self.seconds)
            if self.rotates:
                self.valid.remove(token)
                answer["refresh_token"] = self._refresh_token()
            return 200, answer


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(OSError):  # The client may have been killed.
            super().handle()

    def do_GET(self):
        self._answer(*self.server.provider.get(self.path))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._answer(*self.server.provider.post(self.headers.get("Authorization", ""), form))

    def _answer(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
