from typing import Any

from rest_framework.routers import SimpleRouter

UUID_PATTERN = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Router(SimpleRouter):
    """A path works with or without its last slash: a redirect would lose a POST's body."""

    def __init__(self) -> None:
        super().__init__()
        self.trailing_slash = "/?"


def without_optional_slash(endpoints: list[Any]) -> list[Any]:
    return [(path.removesuffix("?").rstrip("/"), *rest) for path, *rest in endpoints]
