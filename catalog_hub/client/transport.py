"""Makes one HTTP request. It uses the environment's proxy and certificates, and follows no redirect."""

from __future__ import annotations

import contextlib
import http.client
import ssl
import time
import urllib.request
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple


class Reply(NamedTuple):
    status: int
    body: bytes
    location: str
    retry_after: float


class NoAnswer(Exception):
    """The request got no HTTP reply. `lasting` says that trying again would not help."""

    def __init__(self, cause: object) -> None:
        self.lasting = isinstance(cause, ssl.SSLCertVerificationError)
        advice = ". If a private authority signed it, name its certificate in SSL_CERT_FILE" if self.lasting else ""
        super().__init__(f"{getattr(cause, 'strerror', None) or cause}{advice}")


def send(method: str, url: str, body: Any, headers: Mapping[str, str], timeout: float) -> Reply:
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(_Handler())
    try:
        with opener.open(urllib.request.Request(url, body, dict(headers), method=method), timeout=timeout) as response:
            header = response.headers.get
            return Reply(response.status, response.read(), header("Location", ""), _seconds(header("Retry-After", "")))
    except (OSError, http.client.HTTPException) as error:
        raise NoAnswer(getattr(error, "reason", error)) from None


def _seconds(retry_after: str) -> float:
    with contextlib.suppress(ValueError):
        return int(retry_after)
    with contextlib.suppress(ValueError, TypeError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


class _Connection(http.client.HTTPConnection):
    def request(self, *arguments: Any, **options: Any) -> None:
        """Send the request, and ignore a hang-up part-way: a server that refuses an upload has still answered."""
        self.connect()
        with contextlib.suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
            super().request(*arguments, **options)


class _SecureConnection(_Connection, http.client.HTTPSConnection):
    pass


class _Handler(urllib.request.AbstractHTTPHandler):
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_SecureConnection, request)
