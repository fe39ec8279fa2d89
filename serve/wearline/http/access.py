"""Who may call what."""

import hashlib
import hmac
import ipaddress
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr

from wearline.errors import BadInput, Unauthorized
from wearline.http.settings import Settings

OPEN_PATHS = frozenset(
    {"/", "/docs", "/openapi.json", "/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
)
STATIC_PREFIXES = ("/console/", "/docs/static/")
LINES_PATH = "/api/v2/write"
SCHEMES = (b"bearer", b"token")  # the second is that of InfluxDB's clients

Headers = Mapping[bytes, bytes]


class Access:
    def __init__(self, settings: Settings) -> None:
        self.keys = _digests(settings.api_key, settings.api_key_file)
        self.metrics_keys = _digests(settings.metrics_key, settings.metrics_key_file)
        if self.metrics_keys and not self.keys:
            raise BadInput(
                "invalid_setting", "A metrics key protects nothing alone. Set WEARLINE_API_KEY too."
            )
        if not (self.keys or settings.allow_anonymous or _is_loopback(settings.host)):
            raise BadInput(
                "key_required",
                f"Anyone who can reach {settings.host} could clear an alert. Set WEARLINE_API_KEY, or pass "
                "--allow-anonymous if something else guards the port.",
            )

    def require_key(self, path: str, headers: Headers) -> None:
        if not self.keys or path in OPEN_PATHS or path.startswith(STATIC_PREFIXES):
            return
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        # Digests are of one length, and every one is compared, so timing tells nothing about a key.
        offered = hashlib.sha256(key.strip()).digest()
        accepted = self.keys + self.metrics_keys if path == "/metrics" else self.keys
        if (
            not sum(hmac.compare_digest(offered, digest) for digest in accepted)
            or scheme.lower() not in SCHEMES
        ):
            raise Unauthorized("unauthorized", "Send a valid API key, as `Authorization: Bearer <key>`.")

    def may_record(self, headers: Headers) -> bool:
        """With no key, a web page may change alerts only if this service served it.

        A page under a DNS name may have had that name pointed here, so only an address or localhost counts.
        """
        origin = headers.get(b"origin")
        if self.keys or origin is None:
            return True
        try:
            page = urlsplit(origin.decode("latin-1"))
            if page.hostname != "localhost":
                ipaddress.ip_address(page.hostname or "")
        except ValueError:
            return False
        return page.netloc.encode("latin-1") == headers.get(b"host")


def _digests(value: SecretStr | None, file: Path | None) -> list[bytes]:
    """Keys are separated by commas or white space, which allows two during a rotation."""
    text = value.get_secret_value().encode() if value else b""
    if file:
        try:
            text += b" " + file.read_bytes()
        except OSError as error:
            raise BadInput("invalid_setting", f"Cannot read the key file {file}: {error.strerror}.") from None
    keys = text.replace(b",", b" ").split()
    if (value or file) and not keys:
        raise BadInput("invalid_setting", f"{file or 'The key setting'} holds no key.")
    return [hashlib.sha256(key).digest() for key in keys]


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
