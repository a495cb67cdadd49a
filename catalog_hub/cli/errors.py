"""Defines the error with which a command stops by itself, and the exit status of each error."""

from catalog_hub.client import Unreachable, VersionMismatch

REFUSED, NO_ANSWER = 1, 2


class CommandError(Exception):
    """The command cannot do what it was asked."""


def exit_code_of(error: Exception) -> int:
    return NO_ANSWER if isinstance(error, (Unreachable, VersionMismatch)) else REFUSED
