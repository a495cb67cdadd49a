"""Defines the errors that the client raises."""

from __future__ import annotations

from typing import Any


class HubError(Exception):
    """A call to the hub did not succeed."""


class Unreachable(HubError):
    """No hub gave an answer, so the same request may work later."""


class VersionMismatch(HubError):
    """The hub took the request, and answered in a form that this client does not know."""


class Refused(HubError):
    """The hub answered, and refused the request."""

    def __init__(self, status: int, body: Any, advice: str = "") -> None:
        super().__init__(status, body, advice)
        self.status, self.body, self.advice = status, body, advice

    def __str__(self) -> str:
        lines = _messages(self.body, "") or [f"The hub answered HTTP {self.status}."]
        return "\n".join([*lines, self.advice]).strip()


def _messages(body: Any, field: str) -> list[str]:
    """Flatten an error reply of the API to lines, each led by the field that it is about."""
    if isinstance(body, dict):
        return [line for key, each in body.items() for line in _messages(each, field if key == "detail" else key)]
    if isinstance(body, list):
        return [line for each in body for line in _messages(each, field)]
    return [f"{field}: {body}" if field else str(body)] if body else []
