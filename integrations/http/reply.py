"""Reads a server's reply, and turns its status into the error that it usually means."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from typing import Any

import msgspec

from integrations.http.errors import (
    CatalogError,
    Forbidden,
    NeedsPerson,
    Refused,
    ServerFault,
    StillUnderWay,
    Temporary,
)

DETAIL_LENGTH = 400
MESSAGE_KEYS = ("message", "errorMessage", "userMessage", "Message", "detail", "error_description", "error")
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def read_json(text: bytes, shape: Any = Any) -> Any:
    """Parse JSON, and replace the characters that PostgreSQL cannot store.

    A catalog may hold such text, and one description must not stop a full scan. `shape` is a type that msgspec
    knows. What it leaves out is skipped, which is much quicker than parsing it.
    """
    if b"\\u0000" not in text:
        with contextlib.suppress(ValueError):
            return _decoder(shape).decode(text)
    storable = _storable(json.loads(text, parse_constant=lambda _: None))
    return storable if shape is Any else _decoder(shape).decode(msgspec.json.encode(storable))


_decoder = cache(msgspec.json.Decoder)


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    return [_storable(item) for item in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class Reply:
    peer: str  # Messages name the server by this, as in "DataHub at gms:8080".
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self, shape: Any = Any) -> Any:
        """Return the parsed body. Raise NeedsPerson if it is a web page, and ServerFault if it is otherwise no JSON."""
        try:
            return read_json(self.body, shape)
        except msgspec.ValidationError as error:
            raise ServerFault(f"{self.peer} sent a reply of an unexpected form ({error}).") from None
        except (ValueError, RecursionError):
            if self.body.lstrip()[:1] == b"<":
                raise NeedsPerson(
                    f"{self.peer} answered with a web page where its API should be. Check the endpoint."
                ) from None
            raise ServerFault(f"{self.peer} sent a reply that is not JSON (HTTP {self.status}).") from None

    @property
    def detail(self) -> str:
        """Return the server's error message, shortened. Only JSON is quoted, as another body could be anyone's."""
        try:
            found = read_json(self.body)
        except (ValueError, RecursionError):
            return ""
        for _ in range(2):
            if isinstance(found, dict):
                found = next((found[key] for key in MESSAGE_KEYS if found.get(key)), None)
        return " ".join(found.split())[:DETAIL_LENGTH] if isinstance(found, str) else ""

    @property
    def retry_after(self) -> float | None:
        """Return the seconds that the Retry-After header asks for, whether it gives a number or a date."""
        text = self.headers.get("Retry-After", "").strip()
        try:
            return (
                float(text) if text.isdecimal() else (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
            )
        except (TypeError, ValueError):
            return None

    def raise_for_status(self) -> "Reply":
        """Return a successful reply, or raise the error that its status usually means.

        A connector handles its vendor's special cases before calling this.
        """
        if self.ok:
            return self
        error = self._error()
        error.status = self.status
        raise error

    def _error(self) -> CatalogError:
        answer = f"HTTP {self.status}" + (f": {self.detail}" if self.detail else "")
        if self.status == HTTPStatus.UNAUTHORIZED:
            return NeedsPerson(
                f"{self.peer} rejected the token or credentials (HTTP 401); they may be missing or expired. "
                "Save new ones on this integration. Waiting work is kept, and goes out once they work."
            )
        if self.status == HTTPStatus.FORBIDDEN:
            return Forbidden(
                f"{self.peer} denied permission ({answer}). Grant the account the privilege that it lacks."
            )
        if self.status < 400:
            return NeedsPerson(
                f"{self.peer} answered with a redirect (HTTP {self.status}), which the hub does not follow. "
                "Set the endpoint to the final address."
            )
        if self.status in (
            HTTPStatus.NOT_FOUND,
            HTTPStatus.METHOD_NOT_ALLOWED,
            HTTPStatus.PROXY_AUTHENTICATION_REQUIRED,
        ):
            return NeedsPerson(f"{self.peer} has no such API ({answer}). Check the endpoint and its path.")
        if self.status == HTTPStatus.INTERNAL_SERVER_ERROR:
            return ServerFault(f"{self.peer} failed ({answer}).", self.retry_after)
        if self.status > 500 or self.status in (408, 423, 425, 429):
            error = StillUnderWay if self.status == HTTPStatus.GATEWAY_TIMEOUT else Temporary
            return error(f"{self.peer} is busy or down ({answer}).", self.retry_after)
        return Refused(f"{self.peer} refused it ({answer}).")
