"""Reads request bodies, within the limits on size and nesting."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import IO, Any

from django.conf import settings
from rest_framework.exceptions import APIException, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from tenants.body_limits import exceeds, too_large
from tenants.inputs import check_storable

# This matches a whole string or a key's colon, or else captures the start of an object or a list.
TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|:|([{\[])')


class TooLarge(APIException):
    status_code = 413

    def __init__(self, limit: int) -> None:
        super().__init__(too_large(limit))


def limit_body(request: Request, limit: int) -> None:
    """Raise TooLarge for a body over the limit, before it is parsed."""
    if exceeds(request._request, limit):
        raise TooLarge(limit)


class JsonParser(BaseParser):
    """Parses JSON, and refuses a body that is too large, too deeply nested, or impossible to store."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        limit = settings.CATALOG_HUB_MAX_JSON_BYTES
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise TooLarge(limit)
        try:
            text = body.decode(json.detect_encoding(body), "surrogatepass")
            _limit_nodes(text)
            data = json.loads(text)
        except RecursionError:
            depth = settings.CATALOG_HUB_MAX_JSON_DEPTH
            raise ParseError(f"The body is nested deeper than the limit of {depth} levels.") from None
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}") from None
        check_storable(data)
        return data


def _limit_nodes(text: str) -> None:
    """Refuse JSON with too many objects, lists, keys and texts. Once parsed, each takes up to 25 times its bytes.

    A string counts half, and the colon after a key the other half.
    """
    limit = settings.CATALOG_HUB_MAX_JSON_NODES
    at_most = sum(map(text.count, "{[")) + text.count(":") / 2 + text.count('"') / 4  # It counts inside strings too.
    if at_most > limit and sum(1 if found[1] else 0.5 for found in TOKEN.finditer(text)) > limit:
        raise ParseError(
            f"The body has more than the limit of {limit:,} objects, lists and keys, with two texts counted as one. "
            "Send it in parts."
        )


class LenientNegotiation(DefaultContentNegotiation):
    """Reads a body as JSON even under curl's default form content type, and always replies in JSON."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser | None:
        json_parser = next((parser for parser in parsers if isinstance(parser, JsonParser)), None)
        return super().select_parser(request, parsers) or json_parser

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
